"""What the history says of someone's days, khatma, bookmarks and stumbles.

All of it is worked out from the sittings, so discarding one takes back all that it did.
"""

import json
import math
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

_LATER = "started + seconds >= ?"  # a sitting that may hold a verse read after that moment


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
    # CROSS JOIN makes SQLite begin with the sittings, and so pass over the verses of earlier ones.
    query = f"SELECT DISTINCT surah, ayah FROM sittings CROSS JOIN verses ON id = sitting WHERE {_LATER}"
    read = Counter(map(juz_of, store.rows(f"{query} AND started + after > ?", began, began)))
    sizes = Counter(juz_of(lexicon.ref(verse)) for verse in range(lexicon.verses))
    return [{"juz": juz, "read": read[juz], "of": size} for juz, size in sizes.items()]


def begin_khatma(store: Store, now: float) -> None:
    store.change_items(KHATMA, {"began": str(now).encode()})


def bookmarks(store: Store, lexicon: Lexicon) -> list[dict[str, Any]]:
    """Each is the next verse to read. It moves only when reading goes on from it, and al-Fatiha never moves it."""
    marks = {name: json.loads(stored) for name, stored in store.items(BOOKMARK).items()}
    due = {name: lexicon.verse(mark["surah"], mark["ayah"]) for name, mark in marks.items()}
    starts, fatiha = lexicon.surah_starts, lexicon.surah_starts[1]
    earliest = min((mark["since"] for mark in marks.values()), default=math.inf)
    sittings = f"SELECT id, started FROM sittings WHERE {_LATER} AND EXISTS (SELECT * FROM verses WHERE sitting = id)"
    for sitting, started in store.rows(f"{sittings} ORDER BY started", earliest):  # one by one, in flat memory
        rows = store.rows("SELECT after, surah, ayah FROM verses WHERE sitting = ? ORDER BY after, rowid", sitting)
        verses = [starts[surah - 1] + ayah - 1 for _, surah, ayah in rows]
        heard = set(verses)
        for name, mark in marks.items():
            if heard.isdisjoint(range(wanted := max(due[name], fatiha), wanted + UNHEARD + 1)):
                continue
            for row, verse in zip(rows, verses, strict=True):
                if 0 <= verse - wanted <= UNHEARD and started + row[0] > mark["since"]:
                    due[name] = (verse + 1) % lexicon.verses
                    wanted = max(due[name], fatiha)
    places = {name: lexicon.ref(verse) for name, verse in due.items()}
    return [{"name": name, **place._asdict(), "juz": juz_of(place)} for name, place in places.items()]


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
