import json
import re
from collections import Counter
from datetime import date

import pytest

from awrad import reading
from awrad.events import Flag, Verse
from awrad.juz import juz_of
from awrad.link.site import FOLDER, Site
from awrad.store import Changes, Counted, Read, Sitting, Store

TODAY = date(2027, 3, 2)


@pytest.fixture
def store():
    return Store(None)


def sit(store, id, events, day=TODAY, counts=0):
    """Its id is also its time, in hours."""
    read = [Read(id, after, "", event) for after, event in enumerate(events)]
    store.save(Changes({id: Sitting(id, day, 3600 * id, 60)}, Counter({Counted(id, "salawat", ""): counts}), read))


def passage(surah, first, last):
    return [Verse(0, surah, ayah, 1) for ayah in range(first, last + 1)]


def marks(store, lexicon):
    return {mark["name"]: (mark["surah"], mark["ayah"], mark["juz"]) for mark in reading.bookmarks(store, lexicon)}


def test_a_bookmark_moves_only_with_reading_that_goes_on_from_it(store, lexicon):
    sit(store, 1, passage(2, 140, 150))
    for name, place in {"revision": (2, 140), "tarawih": (1, 1), "end": (114, 5)}.items():
        reading.set_bookmark(store, name, *place, now=2 * 3600)
    sit(store, 3, passage(1, 1, 7) + passage(2, 255, 255) + passage(112, 1, 4))
    assert marks(store, lexicon) == {"revision": (2, 140, 1), "tarawih": (1, 1, 1), "end": (114, 5, 30)}
    sit(store, 4, passage(2, 138, 141) + passage(1, 1, 7) + passage(2, 143, 145) + passage(2, 1, 5))
    sit(store, 5, passage(114, 1, 6))
    assert marks(store, lexicon) == {"revision": (2, 146, 2), "tarawih": (2, 6, 1), "end": (1, 1, 1)}
    store.discard(4)
    assert marks(store, lexicon)["revision"] == (2, 140, 1)


def test_a_khatma_counts_each_verse_once_since_it_began(store, lexicon):
    sit(store, 1, passage(1, 1, 7) * 2 + passage(2, 141, 142))
    ajza = reading.khatma(store, lexicon)
    assert ajza[:2] == [{"juz": 1, "read": 8, "of": 148}, {"juz": 2, "read": 1, "of": 111}]
    assert (len(ajza), ajza[-1]["of"], sum(juz["of"] for juz in ajza)) == (30, 564, 6236)
    reading.begin_khatma(store, 2 * 3600)
    sit(store, 3, passage(1, 1, 2))
    assert sum(juz["read"] for juz in reading.khatma(store, lexicon)) == 2


def test_days_and_stumbles(store):
    skip, cleared = (Flag(0, "skipped_word", 2, 9, 3, cleared=cleared) for cleared in (False, True))
    sit(store, 1, [skip, cleared, Flag(0, "repeat", 2, 1, 1), Flag(0, "slip", 2, 5, 1, "31:5")], date(2027, 3, 1), 10)
    sit(store, 2, [skip, *passage(2, 1, 3)])
    sit(store, 3, [], date(2026, 3, 1), 5)
    days = reading.days(store, TODAY)
    assert [(day["counts"], day["verses"]) for day in days] == [({}, 0)] * 12 + [({"salawat": 10}, 0), ({}, 3)]
    assert reading.stumbles(store) == [{"surah": 2, "ayah": 9, "times": 2}, {"surah": 2, "ayah": 5, "times": 1}]
    assert [sitting["id"] for sitting in reading.sittings(store, 1)] == [2, 1]


def test_the_page_is_given_every_verse_unaltered_and_numbered_as_we_do(lexicon):
    site, rows = Site(lexicon), re.findall(r'^  \[".*, (\d+)\],$', (FOLDER / "vendor/surahs.js").read_text(), re.M)
    surahs = [json.loads(site.get(f"/quran/{surah}.json").body) for surah in range(1, 115)]
    assert [len(surah["verses"]) for surah in surahs] == list(map(int, rows))
    assert [number for number, surah in enumerate(surahs, 1) if not surah["basmala"]] == [1, 9]
    for number, verse in enumerate(verse for surah in surahs for verse in surah["verses"]):
        assert (verse["text"], verse["juz"]) == (lexicon.text(number), juz_of(lexicon.ref(number)))
        assert len(verse["spans"]) == len(lexicon.words_of(number))
