"""The daemon's hold on the store: it outlasts a full, read-only or damaged one."""

import logging
from collections import Counter
from datetime import date
from pathlib import Path

from awrad.errors import AwradError
from awrad.state import Damaged
from awrad.store import BOOKMARK, KHATMA, Changes, Store, copies, set_aside

log = logging.getLogger(__name__)


class Keeper:
    """Its methods wait for the disk, and never raise for it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._store: Store | None = None
        self._checked = False
        self._seen: tuple[int, date] | None = None
        self._unwritable: str | None = None
        self._unreadable: str | None = None
        self.set_aside = [path.name for path in copies(folder, "damaged")]
        self.items = 0
        """A fingerprint, which changes when a voice or phrase does."""
        self.epoch: bytes | None = None

    @property
    def problem(self) -> str | None:
        return self._unwritable or self._unreadable

    def save(self, changes: Changes) -> bool:
        if self._unwritable:
            self.close()  # a connection made while the disk was read-only would stay so
        try:
            self._open().save(changes)
        except AwradError as error:
            self._unwritable = self._failed(error)
            return False
        if self._unwritable:
            log.info("counts are being saved again")
        self._unwritable = None
        return True

    def totals(self, day: date, anyway: bool) -> tuple[Counter[str], Counter[str]] | None:
        """Of that day and of all time, if the day is new or another program has written."""
        try:
            store = self._open()
            if (now := (store.version(), day)) == self._seen and not anyway:
                return None
            self.items = hash(tuple(store.rows("SELECT * FROM items WHERE kind NOT IN (?, ?)", BOOKMARK, KHATMA)))
            self.epoch = store.epoch()
            totals = store.counts(day), store.counts()
        except AwradError as error:
            self._unreadable = self._failed(error)
            return None
        self._seen, self._unreadable = now, None
        return totals

    def close(self) -> None:
        if self._store:
            self._store.close()
        self._store = self._seen = None

    def _open(self) -> Store:
        if not self._store:
            try:
                self._store = Store(self._folder)
                if not self._checked:
                    self._store.check()
            except Damaged as error:
                self.close()
                self.set_aside.append(set_aside(self._folder).name)
                log.error("%s; it is set aside as %s, and a new store is begun", error, self.set_aside[-1])
                self._store = Store(self._folder)
            self._checked = True
        return self._store

    def _failed(self, error: AwradError) -> str:
        if not self.problem:
            log.error("counts are not being saved, but counting goes on: %s", error)
        self._checked &= not isinstance(error, Damaged)
        self.close()
        return str(error)
