"""The running totals, kept in memory and saved behind the counting."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from datetime import date

from awrad.errors import AwradError
from awrad.store import Store

log = logging.getLogger(__name__)


class Tally:
    def __init__(self, store: Store, clock: Callable[[], date] = date.today) -> None:
        self._store, self._clock = store, clock
        self.day = clock()
        self.today, self.all_time = store.counts(self.day), store.counts()
        self._unsaved: Counter[tuple[date, str]] = Counter()
        self._counted_on: dict[str, date] = {}
        self._failing = False

    def add(self, phrase: str, delta: int) -> None:
        if delta > 0:
            self._counted_on[phrase] = self.day
        day = self._counted_on.get(phrase, self.day)  # a count withdrawn after midnight leaves its own day
        self._unsaved[day, phrase] += delta
        self.all_time[phrase] += delta
        if day == self.day:
            self.today[phrase] += delta

    async def sync(self) -> None:
        """Saves what has changed, and turns the day. A failing disk is tried again at the next call."""
        try:
            if changes := Counter({key: n for key, n in self._unsaved.items() if n}):
                await asyncio.to_thread(self._store.add, changes)
                self._unsaved.subtract(changes)
            self._failing = False
        except AwradError as error:
            if not self._failing:
                log.error("counts are not being saved: %s", error)
            self._failing = True
        if (day := self._clock()) != self.day:
            # The clock may have been set back to a day that already has counts.
            self.day, self.today = day, await asyncio.to_thread(self._store.counts, day)
            self.today.update({phrase: n for (on, phrase), n in self._unsaved.items() if on == day})
