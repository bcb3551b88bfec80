"""What survives a restart: the count of each phrase on each day, in SQLite."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from awrad.errors import AwradError

FORMAT = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS counts (
    day TEXT NOT NULL, phrase TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (day, phrase)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS items (
    kind TEXT NOT NULL, name TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (kind, name)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    """Any thread may use it, one at a time."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "awrad.sqlite"
        with self._named_errors():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(self._path, check_same_thread=False)
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise AwradError(f"{self._path}: written by a later release of Awrad (format {found}); upgrade")
            self._db.execute("PRAGMA journal_mode = WAL")
            if found < FORMAT:
                self._db.executescript(SCHEMA)

    def counts(self, day: date | None = None) -> Counter[str]:
        """Of one day, or of all."""
        query = "SELECT phrase, sum(count) FROM counts WHERE :day IS NULL OR day = :day GROUP BY phrase"
        with self._named_errors():
            return Counter(dict(self._db.execute(query, {"day": day and day.isoformat()})))

    def add(self, changes: Mapping[tuple[date, str], int]) -> None:
        query = "INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"
        with self._named_errors(), self._db:
            self._db.executemany(query, [(day.isoformat(), phrase, n) for (day, phrase), n in changes.items()])

    def items(self, kind: str) -> dict[str, bytes]:
        """Things kept by name, such as voices and own phrases. Each kind's owner defines its bytes."""
        with self._named_errors():
            return dict(self._db.execute("SELECT name, value FROM items WHERE kind = ? ORDER BY rowid", (kind,)))

    def change_items(self, kind: str, changes: Mapping[str, bytes | None]) -> None:
        """All or nothing. None removes an item."""
        with self._named_errors(), self._db:
            for name, value in changes.items():
                if value is None:
                    self._db.execute("DELETE FROM items WHERE kind = ? AND name = ?", (kind, name))
                else:
                    self._db.execute("REPLACE INTO items VALUES (?, ?, ?)", (kind, name, value))

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise AwradError(f"{self._path}: {getattr(error, 'strerror', None) or error}") from error
