"""The running totals and the present sitting, kept in memory and saved behind the counting."""

import asyncio
import math
import secrets
from collections import Counter, defaultdict, deque

from awrad.clock import Clock
from awrad.events import Flag, Verse
from awrad.keeper import Keeper
from awrad.store import HAND, Changes, Counted, Read, Sitting

SITTING_GAP_S = 300.0  # without a count or a verse: longer than the silent part of a prayer
SETTLING_S = 3600.0  # a clock that is set this soon after the start was wrong from the start
WITHDRAWABLE = 64  # counts of each phrase: more than the pipeline can take back
MAX_UNSAVED = 20_000  # verses and flags held for a failing disk: three khatmas, in about 6 MiB


class Tally:
    def __init__(self, keeper: Keeper, clock: Clock) -> None:
        self._keeper, self._clock = keeper, clock
        self.day = clock.day(clock.now())
        self.sitting: Counter[str] = Counter()
        self.today: Counter[str] = Counter()
        self.all_time: Counter[str] = Counter()
        self.reciter = ""
        """Empty for a stranger."""
        self._unsaved = Changes()
        self._sittings: dict[int, Sitting] = {}  # of this run; the last is the present one
        self._counted: defaultdict[str, deque[Counted | None]] = defaultdict(lambda: deque(maxlen=WITHDRAWABLE))
        self._started = self._began = self._active = clock.uptime()
        self._redated = False

    def add(self, phrase: str, delta: int) -> None:
        """A withdrawn count leaves the sitting, day and reciter that it was given to."""
        if delta > 0:
            self._counted[phrase].append(key := Counted(self._sit().id, phrase, self.reciter))
            self._count(key, delta)
        elif self._counted[phrase] and (latest := self._counted[phrase].pop()):
            self._count(latest, delta)

    def add_by_hand(self, phrase: str, count: int) -> None:
        self._count(Counted(self._sit().id, phrase, self.reciter, HAND), count)

    def corrected(self, corrections: Counter[Counted]) -> None:
        """These are in the store already. What a person took away, the pipeline may not withdraw again."""
        for key, delta in corrections.items():
            if self._is_present(key.sitting):
                self.sitting[key.phrase] += delta
            counted = self._counted[key.phrase]
            for index in [index for index, standing in enumerate(counted) if standing][::-1][: max(0, -delta)]:
                counted[index] = None  # its place is kept, or a withdrawal would take an earlier count instead

    def start_over(self) -> None:
        """The store has been erased or restored. What is still unsaved came after that, and stays."""
        self.sitting, self._active = Counter(), -math.inf
        self._counted.clear()
        self._sittings = dict(self._unsaved.sittings)

    def forget(self, sitting: int) -> Counter[str]:
        """It has left the store. Gives its counts if it was the present one."""
        counts = Counter[str]()
        if self._is_present(sitting):
            counts, self.sitting, self._active = self.sitting, Counter(), -math.inf
        self._sittings.pop(sitting, None)
        self._counted.clear()
        unsaved = self._unsaved
        unsaved.sittings.pop(sitting, None)
        unsaved.counts = Counter({key: n for key, n in unsaved.counts.items() if key.sitting != sitting})
        unsaved.reading = [read for read in unsaved.reading if read.sitting != sitting]
        return counts

    def _is_present(self, sitting: int) -> bool:
        return sitting == next(reversed(self._sittings), None) and self._active > -math.inf

    def _count(self, key: Counted, delta: int) -> None:
        sitting = self._unsaved.sittings[key.sitting] = self._sittings[key.sitting]
        self._unsaved.counts[key] += delta
        if self._is_present(key.sitting):
            self.sitting[key.phrase] += delta
        self._total(sitting, key.phrase, delta)

    def read(self, event: Verse | Flag) -> None:
        sitting = self._sit()
        if len(self._unsaved.reading) < MAX_UNSAVED:
            self._unsaved.reading.append(Read(sitting.id, sitting.seconds, self.reciter, event))

    async def sync(self) -> bool:
        """Saves what has changed, turns the day, and takes up other programs' changes. One call at a time.

        True if the totals were read again.
        """
        self._follow_clock()
        if self._unsaved.sittings:
            saving, self._unsaved = self._unsaved, Changes()
            if not await asyncio.to_thread(self._keeper.save, saving):
                saving.sittings.update(self._unsaved.sittings)
                saving.counts.update(self._unsaved.counts)
                saving.reading.extend(self._unsaved.reading[: MAX_UNSAVED - len(saving.reading)])
                self._unsaved = saving
        day, redated, self._redated = self.day, self._redated, False
        if (totals := await asyncio.to_thread(self._keeper.totals, day, redated)) and day == self.day:
            self.today, self.all_time = totals
            for key, n in self._unsaved.counts.items():
                self._total(self._sittings[key.sitting], key.phrase, n)
        return totals is not None

    def _total(self, sitting: Sitting, phrase: str, delta: int) -> None:
        self.all_time[phrase] += delta
        if sitting.day == self.day:
            self.today[phrase] += delta

    def _follow_clock(self) -> None:
        clock = self._clock
        if (jump := clock.jump()) and clock.uptime() - self._started < SETTLING_S:
            for sitting in list(self._sittings.values()):
                self._keep(sitting._replace(day=clock.day(sitting.started + jump), started=sitting.started + jump))
            self._redated = True
        if (day := clock.day(clock.now())) != self.day:
            self.day, self.today = day, Counter()

    def _sit(self) -> Sitting:
        """The present sitting, extended to now."""
        self._follow_clock()
        uptime, sitting = self._clock.uptime(), next(reversed(self._sittings.values()), None)
        if not sitting or sitting.day != self.day or uptime - self._active > SITTING_GAP_S:
            # Random, since the store may be unreadable or the clock repeat itself; small enough for JavaScript.
            sitting, self._began = Sitting(secrets.randbits(53), self.day, self._clock.now(), 0.0), uptime
            self.sitting = Counter()
        self._active = uptime
        return self._keep(sitting._replace(seconds=uptime - self._began))

    def _keep(self, sitting: Sitting) -> Sitting:
        self._sittings[sitting.id] = self._unsaved.sittings[sitting.id] = sitting
        return sitting
