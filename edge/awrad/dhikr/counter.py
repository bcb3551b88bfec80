"""Decides which phrases count. Those of a prayer, the adhan and the iqama do not."""

from collections import Counter as Totals
from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import pairwise

from awrad.dhikr.spotter import Said
from awrad.events import Count, Event, Formula

TAKBIR, TAHLIL, ISTIGHFAR = "allahuakbar", "la_ilaha_illa_allah", "astaghfirullah"
BEFORE_TAKBIR = ("subhanallah", "alhamdulillah", TAHLIL)  # in a tasbeeh
APART_S = 6.0  # from one of those: a takbir any closer belongs to their tasbeeh
STANDING_S, SLOWER = 10.0, 2.5  # a run of takbirs ends at a gap this long, and this many times its own pace

# The most takbirs that open each, and how long they can come before what gives it away:
OPENING = (2, 60.0)  # the imam's and a repeater's, before al-Fatiha
SILENT_RAKAH = (6, 240.0)  # before "sami'allahu liman hamidah"
ADHAN = (8, 150.0)  # the muezzin's and the answers, before "hayya 'ala"

ANSWER_S = 10.0  # after the adhan's last words, for them to be answered
HELD_GAP_S = 12.0  # between sayings that may prove to be one tasbeeh
TOO_MANY, TOO_MANY_TAKBIRS = 7, 10  # of one phrase for any prayer: two prostrations hold six, and a repeater doubles


class Rite(Enum):
    """Each is over after so many seconds without a sign of it."""

    PRAYER = 300.0
    ADHAN = 90.0


class Counter:
    def __init__(self) -> None:
        self._totals: Totals[str] = Totals()
        self._counted: deque[Said] = deque(maxlen=64)
        self._rite: Rite | None = None
        self._until_s = 0.0
        self._held: deque[Said] = deque(maxlen=64)

    def hear(self, said: Said, at: float) -> Iterator[Event]:
        rite = self._under_way(at)
        if said.kind == "dhikr":
            yield from self._hold(said, at) if rite else [self._count(said, at)]
        elif said.kind == "formula":
            if said.phrase == "tahmid":
                yield from self._begin(Rite.PRAYER, self._lone_takbirs(*SILENT_RAKAH, at), at)
            elif said.phrase == "taslim" and rite is Rite.PRAYER:
                self._end()
            yield Formula(at, said.phrase)
        elif said.phrase == "call" and rite is not Rite.PRAYER:
            yield from self._begin(Rite.ADHAN, self._lone_takbirs(*ADHAN, at), at)

    def recited(self, fatiha: bool, at: float) -> Iterator[Event]:
        """`fatiha` is for a verse far enough into it to be nothing else."""
        if self._under_way(at) is Rite.PRAYER:
            yield from self._begin(Rite.PRAYER, [], at)
        elif fatiha and (takbirs := self._lone_takbirs(*OPENING, at)):
            yield from self._begin(Rite.PRAYER, takbirs, at)
        elif fatiha and any(said.phrase == TAKBIR for said in self._held):  # straight after the iqama
            yield from self._begin(Rite.PRAYER, [], at)

    def withdraw(self, sayings: Iterable[Said], at: float) -> Iterator[Count]:
        for said in sayings:
            if said in self._held:
                self._held.remove(said)
            elif said in self._counted:
                self._counted.remove(said)
                self._totals[said.phrase] -= 1
                yield Count(at, said.phrase, -1, self._totals[said.phrase])

    def _under_way(self, at: float) -> Rite | None:
        if self._rite and at > self._until_s:
            self._end()
        return self._rite

    def _begin(self, rite: Rite, takbirs: list[Said], at: float) -> Iterator[Event]:
        if self._rite is not rite:
            yield from self.withdraw(takbirs, at)
            yield from (Formula(at, "takbir") for _ in takbirs if rite is Rite.PRAYER)
        self._rite, self._until_s = rite, at + rite.value
        self._held.clear()

    def _end(self) -> None:
        self._rite = None
        self._held.clear()

    def _hold(self, said: Said, at: float) -> Iterator[Event]:
        """Keeps a saying back, and counts them all once they are too many to be part of the rite."""
        if self._held and said.start_s - self._held[-1].end_s > HELD_GAP_S:
            self._held.clear()
        self._held.append(said)
        phrases = [held.phrase for held in self._held]
        if phrases.count(said.phrase) >= (TOO_MANY_TAKBIRS if said.phrase == TAKBIR else TOO_MANY):
            first = next(index for index, phrase in enumerate(phrases) if phrase in (said.phrase, ISTIGHFAR))
            yield from [self._count(held, at) for held in list(self._held)[first:]]
            self._end()
        elif self._rite is Rite.PRAYER and said.phrase == TAKBIR:
            self._until_s = at + Rite.PRAYER.value
            yield Formula(at, "takbir")
        elif self._rite is Rite.ADHAN and TAHLIL in phrases:  # its last words
            first = phrases.index(TAHLIL)
            self._held = deque(list(self._held)[first:], self._held.maxlen)
            if said.phrase == TAHLIL:
                self._until_s = min(self._until_s, at + ANSWER_S)
            elif said.phrase == TAKBIR:  # it was the iqama, and this may open the prayer
                self._until_s = at + OPENING[1]
            else:
                self._end()
                yield self._count(said, at)

    def _lone_takbirs(self, most: int, within_s: float, at: float) -> list[Said]:
        """The latest counts, if they are a few takbirs and not the end of a tasbeeh."""
        counted, lone = list(reversed(self._counted)), 0
        for taken, said in enumerate(counted[:most], 1):
            if said.phrase != TAKBIR or said.start_s < at - within_s:
                break
            if _opens_a_run(counted[taken - 1 : taken + 2]):
                lone = taken
        return counted[:lone]

    def _count(self, said: Said, at: float) -> Count:
        self._counted.append(said)
        self._totals[said.phrase] += 1
        return Count(at, said.phrase, 1, self._totals[said.phrase])


def _opens_a_run(sayings: list[Said]) -> bool:
    """Whether a takbir stands apart from the two counts before it, which follow it in this list."""
    gaps = [later.start_s - earlier.end_s for later, earlier in pairwise(sayings)]
    if gaps and sayings[1].phrase == TAKBIR:
        return gaps[0] > max(STANDING_S, SLOWER * min(gaps[1:], default=0))
    return not gaps or sayings[1].phrase not in BEFORE_TAKBIR or gaps[0] > APART_S
