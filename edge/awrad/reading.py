"""What the history says of someone's days, khatma, bookmarks and stumbles.

All of it is worked out from the sittings, so discarding one takes back all that it did.
"""

import json
from collections import Counter
from datetime import date, timedelta
from typing import Any

from awrad.errors import AwradError
from awrad.juz import juz_of
from awrad.quran.lexicon import Lexicon
from awrad.store import BOOKMARK, KHATMA, Store

DAYS, STUMBLES, SITTINGS = 14, 10, 30  # what a phone has room for
MAX_BOOKMARKS, MAX_NAME = 20, 48
UNHEARD = 2  # verses that may be missed or skipped without leaving a bookmark behind

_SINCE = "FROM verses JOIN sittings ON id = sitting WHERE started + after > ?"


def days(store: Store, today: date) -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {
        (day := str(today - timedelta(back))): {"day": day, "counts": {}, "verses": 0} for back in range(DAYS)[::-1]
    }
    within, span = "JOIN sittings ON id = sitting WHERE day BETWEEN ? AND ? GROUP BY day", (min(found), max(found))
    for day, phrase, count in store.rows(f"SELECT day, phrase, sum(count) FROM counts {within}, phrase", *span):
        if count > 0:
            found[day]["counts"][phrase] = count
    for day, verses in store.rows(f"SELECT day, count(*) FROM verses {within}", *span):
        found[day]["verses"] = verses
    return list(found.values())


def khatma(store: Store, lexicon: Lexicon) -> list[dict[str, int]]:
    """For each juz, how many different verses have been read since the khatma began."""
    began = float(store.items(KHATMA).get("began", b"0"))
    read = Counter(map(juz_of, store.rows(f"SELECT DISTINCT surah, ayah {_SINCE}", began)))
    sizes = Counter(juz_of(lexicon.ref(verse)) for verse in range(lexicon.verses))
    return [{"juz": juz, "read": read[juz], "of": size} for juz, size in sizes.items()]


def begin_khatma(store: Store, now: float) -> None:
    store.change_items(KHATMA, {"began": str(now).encode()})


def bookmarks(store: Store, lexicon: Lexicon) -> list[dict[str, Any]]:
    """Each is the next verse to read. It moves only when reading goes on from it, and al-Fatiha never moves it."""
    found, fatiha = [], lexicon.surah_starts[1]
    for name, stored in store.items(BOOKMARK).items():
        mark = json.loads(stored)
        due = lexicon.verse(mark["surah"], mark["ayah"])
        for ref in store.rows(f"SELECT surah, ayah {_SINCE} ORDER BY started, after, verses.rowid", mark["since"]):
            if 0 <= (verse := lexicon.verse(*ref)) - max(due, fatiha) <= UNHEARD:
                due = (verse + 1) % lexicon.verses
        found.append({"name": name, **lexicon.ref(due)._asdict(), "juz": juz_of(lexicon.ref(due))})
    return found


def set_bookmark(store: Store, name: str, surah: int, ayah: int, now: float) -> None:
    if not name.strip() or len(name) > MAX_NAME:
        raise AwradError(f"a bookmark's name must be 1 to {MAX_NAME} characters")
    if len(store.items(BOOKMARK).keys() | {name}) > MAX_BOOKMARKS:
        raise AwradError(f"at most {MAX_BOOKMARKS} bookmarks can be kept")
    store.change_items(BOOKMARK, {name: json.dumps({"surah": surah, "ayah": ayah, "since": now}).encode()})


def remove_bookmark(store: Store, name: str) -> None:
    if name not in store.items(BOOKMARK):
        raise AwradError(f"there is no bookmark {name!r}")
    store.change_items(BOOKMARK, {name: None})


def stumbles(store: Store) -> list[dict[str, int]]:
    """A corrected stumble was still one; going back to repeat is not."""
    query = (
        "SELECT surah, ayah, count(*) AS times FROM flags WHERE kind != 'repeat' AND NOT cleared"
        " GROUP BY surah, ayah ORDER BY times DESC, surah, ayah LIMIT ?"
    )
    return [{"surah": surah, "ayah": ayah, "times": times} for surah, ayah, times in store.rows(query, STUMBLES)]


def sittings(store: Store, skip: int) -> list[dict[str, Any]]:
    """The latest first."""
    query = (
        "SELECT id, day, started, seconds, (SELECT coalesce(sum(count), 0) FROM counts WHERE sitting = id),"
        " (SELECT count(*) FROM verses WHERE sitting = id) FROM sittings ORDER BY started DESC LIMIT ? OFFSET ?"
    )
    columns = ("id", "day", "started", "seconds", "counts", "verses")
    return [dict(zip(columns, row, strict=True)) for row in store.rows(query, SITTINGS, skip)]
