"""Decides which phrases count. Those of a prayer, the adhan and the iqama do not."""

from collections import Counter as Totals
from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum

from awrad.dhikr.spotter import Said
from awrad.events import Count, Event, Formula

TAKBIR, TAHLIL = "allahuakbar", "la_ilaha_illa_allah"
APART_S = 6.0  # from the count before: a takbir closer than this belongs to a tasbeeh
OPENING_S = 60.0  # from the opening takbir, through the opening supplication, to al-Fatiha
RAKAH_S = 240.0  # from the opening takbir of a silent prayer to its first "sami'allahu liman hamidah"
ADHAN_TAKBIRS, ADHAN_S = 4, 75.0  # before the shahada of a slow adhan
PRAYER_SILENCE_S = 300.0  # without a verse or formula: the prayer ended unheard
ADHAN_SILENCE_S = 90.0
RUN, RUN_GAP_S = 4, 2.5  # this many phrases this close together are tasbeeh, wherever they come


class Rite(Enum):
    PRAYER = PRAYER_SILENCE_S
    ADHAN = ADHAN_SILENCE_S


class Counter:
    def __init__(self) -> None:
        self._totals: Totals[str] = Totals()
        self._counted: deque[Said] = deque(maxlen=64)
        self._rite: Rite | None = None
        self._rite_s = 0.0  # when something last showed it to be under way
        self._held: list[Said] = []

    def hear(self, said: Said, at: float) -> Iterator[Event]:
        rite = self._under_way(at)
        if said.kind == "dhikr":
            yield from self._hold(said, at) if rite else [self._count(said, at)]
            return
        self._held = []
        if said.kind == "formula":
            if said.phrase == "tahmid":
                yield from self._begin(Rite.PRAYER, self._lone_takbirs(2, at - RAKAH_S), at)
            elif said.phrase == "taslim":
                self._rite = None
            yield Formula(at, said.phrase)
        elif rite is not Rite.PRAYER and said.phrase in ("shahada", "call"):
            takbirs = self._lone_takbirs(ADHAN_TAKBIRS, at - ADHAN_S)
            if len(takbirs) > 1 or said.phrase == "call" or rite:
                yield from self._begin(Rite.ADHAN, takbirs, at)

    def recited(self, fatiha: bool, at: float) -> Iterator[Event]:
        self._held = []
        if self._under_way(at) is Rite.PRAYER:
            self._rite_s = at
        elif fatiha and (takbirs := self._lone_takbirs(1, at - OPENING_S)):
            yield from self._begin(Rite.PRAYER, takbirs, at)

    def withdraw(self, sayings: Iterable[Said], at: float) -> Iterator[Count]:
        for said in sayings:
            if said in self._held:
                self._held.remove(said)
            elif said in self._counted:
                self._counted.remove(said)
                self._totals[said.phrase] -= 1
                yield Count(at, said.phrase, -1, self._totals[said.phrase])

    def _under_way(self, at: float) -> Rite | None:
        if self._rite and at - self._rite_s > self._rite.value:
            self._rite, self._held = None, []
        return self._rite

    def _begin(self, rite: Rite, takbirs: list[Said], at: float) -> Iterator[Event]:
        if self._rite is not rite:
            yield from self.withdraw(takbirs, at)
            yield from (Formula(at, "takbir") for _ in takbirs if rite is Rite.PRAYER)
        self._rite, self._rite_s = rite, at

    def _hold(self, said: Said, at: float) -> Iterator[Event]:
        if self._held and said.start_s - self._held[-1].end_s > RUN_GAP_S:
            self._held = []
        self._held.append(said)
        if len(self._held) >= RUN:
            yield from [self._count(held, at) for held in self._held]
            self._rite, self._held = None, []
        elif self._rite is Rite.ADHAN and said.phrase == TAHLIL:  # its last words
            self._rite, self._held = None, []
        elif self._rite is Rite.PRAYER and said.phrase == TAKBIR:
            self._rite_s = at
            yield Formula(at, "takbir")

    def _lone_takbirs(self, most: int, since_s: float) -> list[Said]:
        """The latest counts, if they are a few takbirs and not the end of a tasbeeh."""
        takbirs: list[Said] = []
        lone = 0
        for said in reversed(self._counted):
            if takbirs and takbirs[-1].start_s - said.end_s > APART_S:
                lone = len(takbirs)
            if said.phrase != TAKBIR or said.start_s < since_s or len(takbirs) == most:
                return takbirs[:lone]
            takbirs.append(said)
        return takbirs

    def _count(self, said: Said, at: float) -> Count:
        self._counted.append(said)
        self._totals[said.phrase] += 1
        return Count(at, said.phrase, 1, self._totals[said.phrase])
