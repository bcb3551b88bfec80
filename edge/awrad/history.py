"""The history as tables, for people and their spreadsheets."""

import csv
import json
from collections.abc import Iterator
from typing import Any, TextIO

from awrad.store import Store

_LOCAL = "datetime({}, 'unixepoch', 'localtime')"
_WHEN = f"day, {_LOCAL.format('started + after')}, reciter, surah, ayah"
_IN_ORDER = "JOIN sittings ON id = sitting WHERE id = ? ORDER BY after"

# A verse is two columns, since a spreadsheet reads 2:25 as a time of day.
TABLES = {
    "counts": (
        "day phrase reciter count",
        "SELECT day, phrase, reciter, sum(count) AS n FROM counts JOIN sittings ON id = sitting"
        " GROUP BY day, phrase, reciter HAVING n",
    ),
    "verses": (
        "day time reciter surah ayah confidence_percent",
        f"SELECT {_WHEN}, CAST(round(100 * confidence) AS INTEGER) FROM verses {_IN_ORDER}, verses.rowid",
    ),
    "flags": (
        "day time reciter surah ayah word kind to_surah to_ayah cleared",
        f"SELECT {_WHEN}, word, kind, CAST(slipped_to AS INTEGER),"
        " CAST(substr(slipped_to, instr(slipped_to, ':') + 1) AS INTEGER), cleared"
        f" FROM flags {_IN_ORDER}, flags.rowid",
    ),
    "sittings": (
        "day started ended counts verses",
        f"SELECT day, {_LOCAL.format('started')}, {_LOCAL.format('started + seconds')},"
        " (SELECT coalesce(sum(count), 0) FROM counts WHERE sitting = id),"
        " (SELECT count(*) FROM verses WHERE sitting = id) FROM sittings ORDER BY sittings.started",
    ),
}
BY_SITTING = ("verses", "flags")  # they grow by thousands of rows a month
FORMULA_STARTS = ("=", "+", "-", "@")


def table(store: Store, name: str, since: str = "") -> Iterator[dict[str, Any]]:
    """From that day on."""
    columns = TABLES[name][0].split()
    return (dict(zip(columns, row, strict=True)) for row in _rows(store, name, since))


def days_in_use(store: Store) -> list[str]:
    read = store.rows("SELECT DISTINCT day FROM sittings WHERE EXISTS (SELECT * FROM verses WHERE sitting = id)")
    return sorted({day for day, *_ in [*read, *_rows(store, "counts")]})


def write_csv(store: Store, name: str, out: TextIO) -> None:
    writer = csv.writer(out)
    out.write("\ufeff")  # without it, Excel garbles Arabic
    writer.writerow(TABLES[name][0].split())
    writer.writerows(map(_inert, row) for row in _rows(store, name))


def write_json(store: Store, out: TextIO) -> None:
    """One object of all the tables, with a row on each line."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for number, name in enumerate(TABLES):
        out.write(f'{"," if number else "{"}\n "{name}": [')
        out.writelines(f"{',' * (index > 0)}\n  {encode(row)}" for index, row in enumerate(table(store, name)))
        out.write("\n ]")
    out.write("\n}\n")


def _rows(store: Store, name: str, since: str = "") -> Iterator[tuple[Any, ...]]:
    """In short queries: one left open while a slow reader takes its rows would keep the daemon from saving."""
    query = TABLES[name][1]
    if name in BY_SITTING:
        for (sitting,) in store.rows("SELECT id FROM sittings WHERE day >= ? ORDER BY started", since):
            yield from store.rows(query, sitting)
    else:
        yield from (row for row in store.rows(query) if row[0] >= since)


def _inert(cell: object) -> object:
    """A name must not run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
