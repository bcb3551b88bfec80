"""What survives a restart, in SQLite. docs/storage.md describes the tables."""

import os
import sqlite3
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from awrad.errors import AwradError
from awrad.events import Flag, Verse
from awrad.state import Damaged, named_errors, opened

FILE = "awrad.sqlite"
FORMAT = 1
APPLICATION = int.from_bytes(b"Awrd")
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sittings (
    id INTEGER PRIMARY KEY, day TEXT NOT NULL, started REAL NOT NULL, seconds REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS counts (
    sitting INTEGER NOT NULL REFERENCES sittings ON DELETE CASCADE, phrase TEXT NOT NULL, reciter TEXT NOT NULL,
    source TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (sitting, phrase, reciter, source)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS verses (
    sitting INTEGER NOT NULL REFERENCES sittings ON DELETE CASCADE, after REAL NOT NULL, reciter TEXT NOT NULL,
    surah INTEGER NOT NULL, ayah INTEGER NOT NULL, confidence REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS flags (
    sitting INTEGER NOT NULL REFERENCES sittings ON DELETE CASCADE, after REAL NOT NULL, reciter TEXT NOT NULL,
    surah INTEGER NOT NULL, ayah INTEGER NOT NULL, word INTEGER NOT NULL, kind TEXT NOT NULL, slipped_to TEXT,
    cleared INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS verses_by_sitting ON verses (sitting);
CREATE INDEX IF NOT EXISTS flags_by_sitting ON flags (sitting);
CREATE TABLE IF NOT EXISTS items (
    kind TEXT NOT NULL, name TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (kind, name)
);
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
HAND = "hand"  # the source of a correction
BOOKMARK, KHATMA = "bookmark", "khatma"  # the kinds of item that have no bearing on listening
# A rollback journal, since a store in WAL mode cannot even be read on a full or read-only disk.
SETTINGS = "journal_mode = TRUNCATE", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"


class Sitting(NamedTuple):
    id: int
    day: date
    started: float
    seconds: float


class Counted(NamedTuple):
    sitting: int
    phrase: str
    reciter: str
    source: str = "heard"


class Read(NamedTuple):
    sitting: int
    after: float
    """Seconds since the sitting started."""
    reciter: str
    event: Verse | Flag


@dataclass
class Changes:
    """`sittings` holds every sitting that the others name."""

    sittings: dict[int, Sitting] = field(default_factory=dict)
    counts: Counter[Counted] = field(default_factory=Counter)
    reading: list[Read] = field(default_factory=list)


class Store:
    """Any thread may use it, one at a time. With no folder it is empty, and in memory."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / FILE if folder else Path(":memory:")
        with named_errors(self._path):
            if folder:
                with opened(folder), suppress(FileExistsError):
                    _create(self._path, 0o660)  # the folder decides who comes in: the service's admits its group
            self._db = sqlite3.connect(self._path, check_same_thread=False)
            try:
                found = _format(self._db, self._path)
                for setting in SETTINGS:
                    self._db.execute(f"PRAGMA {setting}")
                if found < FORMAT:
                    self._db.executescript(SCHEMA)
            except BaseException:
                self._db.close()
                raise

    @staticmethod
    def if_any(folder: Path) -> "Store":
        """For reading: it creates nothing."""
        with named_errors(folder):
            return Store(folder if (folder / FILE).exists() else None)

    def rows(self, query: str, *values: object) -> list[Any]:
        with named_errors(self._path):
            return self._db.execute(query, values).fetchall()

    def counts(self, day: date | None = None) -> Counter[str]:
        """Of one day, or of all."""
        query = "SELECT phrase, sum(count) FROM counts JOIN sittings ON id = sitting WHERE day LIKE ? GROUP BY phrase"
        return Counter(dict(self.rows(query, str(day or "%"))))

    def save(self, changes: Changes) -> None:
        """All or nothing."""
        with named_errors(self._path), self._db as db:
            db.executemany(
                "INSERT INTO sittings VALUES (?, ?, ?, ?) ON CONFLICT (id)"
                " DO UPDATE SET day = excluded.day, started = excluded.started, seconds = excluded.seconds",
                [(s.id, str(s.day), s.started, s.seconds) for s in changes.sittings.values()],
            )
            db.executemany(
                "INSERT INTO counts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
                [(*key, n) for key, n in changes.counts.items() if n],
            )
            for sitting, after, reciter, event in changes.reading:
                place = (sitting, after, reciter, event.surah, event.ayah)
                if isinstance(event, Verse):
                    db.execute("INSERT INTO verses VALUES (?, ?, ?, ?, ?, ?)", (*place, event.confidence))
                else:
                    flag = (event.word, event.kind, event.to, event.cleared)
                    db.execute("INSERT INTO flags VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*place, *flag))

    def discard(self, sitting: int) -> bool:
        """With its counts, verses and flags. False if there is none."""
        with named_errors(self._path), self._db:
            return self._db.execute("DELETE FROM sittings WHERE id = ?", (sitting,)).rowcount > 0

    def erase_history(self) -> None:
        with named_errors(self._path), self._db:
            self._db.execute("DELETE FROM sittings")
        self._begin_epoch()

    def items(self, kind: str) -> dict[str, bytes]:
        """Things kept by name, such as voices and own phrases. Each kind's owner defines its bytes."""
        return dict(self.rows("SELECT name, value FROM items WHERE kind = ? ORDER BY rowid", kind))

    def change_items(self, kind: str, changes: Mapping[str, bytes | None]) -> None:
        """All or nothing. None removes an item."""
        with named_errors(self._path), self._db:
            for name, value in changes.items():
                if value is None:
                    self._db.execute("DELETE FROM items WHERE kind = ? AND name = ?", (kind, name))
                else:
                    self._db.execute("REPLACE INTO items VALUES (?, ?, ?)", (kind, name, value))

    def version(self) -> int:
        """Differs from the last answer if another connection has written since."""
        return int(self.rows("PRAGMA data_version")[0][0])

    def check(self) -> None:
        _check(self._db, self._path)

    def back_up(self, path: Path) -> None:
        self.check()
        with named_errors(path):
            _create(path, 0o600)
            try:
                with closing(sqlite3.connect(path)) as copy:
                    self._db.backup(copy)
            except BaseException:
                path.unlink()
                raise

    def restore(self, path: Path) -> Path:
        """In one transaction, which a running daemon notices. Returns where the present contents were set aside."""
        with named_errors(path):
            path.open("rb").close()  # SQLite does not say why a file cannot be opened
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as backup:
                if not _format(backup, path) or path.samefile(self._path):
                    raise AwradError(f"{path}: not a backup of Awrad")
                _check(backup, path)
                self.back_up(aside := _unused(self._path.parent, "replaced"))
                with named_errors(self._path):
                    backup.backup(self._db)
        self._begin_epoch()
        return aside

    def epoch(self) -> bytes | None:
        """Changes when the history is erased or restored, so that a running daemon drops what it remembers of it."""
        return self.items("history").get("epoch")

    def _begin_epoch(self) -> None:
        self.change_items("history", {"epoch": os.urandom(8)})

    def close(self) -> None:
        self._db.close()


def set_aside(folder: Path) -> Path:
    """Moves a damaged store and its journal out of the way. Only for the holder of the folder."""
    with named_errors(folder):
        aside = _unused(folder, "damaged")
        with suppress(FileNotFoundError):
            (folder / f"{FILE}-journal").rename(f"{aside}-journal")
        return (folder / FILE).rename(aside)


def copies(folder: Path, why: str = "*") -> list[Path]:
    """The stores that were set aside."""
    return sorted(folder.glob(f"{why}-*.sqlite"))


def _unused(folder: Path, why: str) -> Path:
    return next(path for n in count(1) if not (path := folder / f"{why}-{n}.sqlite").exists())


def _create(path: Path, mode: int) -> None:
    os.close(os.open(path, os.O_CREAT | os.O_EXCL, mode))
    with suppress(PermissionError):  # a FAT stick has no modes
        path.chmod(mode)


def _format(db: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file."""
    query = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id"
    found, application, tables = db.execute(query).fetchone()
    if found > FORMAT and application == APPLICATION:
        raise AwradError(f"{path}: written by a later release of Awrad (format {found}); upgrade")
    if (found or tables) and application != APPLICATION:
        raise Damaged(f"{path}: not a store of Awrad")
    return int(found)


def _check(db: sqlite3.Connection, path: Path) -> None:
    with named_errors(path):
        if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise Damaged(f"{path}: damaged: {verdict.splitlines()[-1]}")
