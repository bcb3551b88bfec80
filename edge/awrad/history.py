"""The history as tables, for people and their spreadsheets."""

import csv
from typing import Any, TextIO

from awrad.store import Store

_LOCAL = "datetime({}, 'unixepoch', 'localtime')"
_WHEN = f"day, {_LOCAL.format('started + after')}, reciter, surah, ayah"
_IN_ORDER = "JOIN sittings ON id = sitting ORDER BY started, after"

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
FORMULA_STARTS = ("=", "+", "-", "@")


def table(store: Store, name: str) -> list[dict[str, Any]]:
    columns, query = TABLES[name]
    return [dict(zip(columns.split(), row, strict=True)) for row in store.rows(query)]


def write_csv(store: Store, name: str, out: TextIO) -> None:
    writer = csv.writer(out)
    out.write("\ufeff")  # without it, Excel garbles Arabic
    writer.writerow(TABLES[name][0].split())
    writer.writerows(map(_inert, row.values()) for row in table(store, name))


def _inert(cell: object) -> object:
    """A name must not run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
