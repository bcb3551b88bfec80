"""Reports the phrases in the search's best reading once their rivals have fallen behind."""

from collections import Counter as Tally
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from awrad.dhikr.phrases import Phrase
from awrad.events import Count, Event, Formula
from awrad.search.beam import MEMORY, Entries, Search
from awrad.search.trace import Run

# Costs of beginning a phrase, in nats.
COLD = 6.0
IN_TASBEEH = 4.0  # another phrase was just counted
AGAIN = 0.5  # this phrase was just counted
RARE = {"amin": 11.0, "sadaqa": 8.0}  # short, or close to common speech
AFTER_FATIHA = 2.0  # for amin
TASBEEH_S = 12.0  # since the last count
MARGIN = 2.5  # nats over every reading without the phrase
WITHDRAWAL_MARGIN = 5.0


@dataclass(frozen=True, slots=True)
class Said:
    phrase: str
    start: int
    end: int

    def overlaps(self, start: int, end: int) -> bool:
        """For more than half of the shorter of the two."""
        shared = min(self.end, end) - max(self.start, start)
        return 2 * shared > min(self.end - self.start, end - start)


class Counter:
    def __init__(self, search: Search, phrases: Sequence[Phrase]) -> None:
        self._search = search
        self._kinds = {phrase.id: phrase.kind for phrase in phrases}
        self._reported: deque[Said] = deque(maxlen=MEMORY)
        self._totals: Tally[str] = Tally()
        self._last: tuple[str, float] | None = None
        self.explained = 0
        """The sound at which the last phrase ended."""

    def entries(self, at: float, after_fatiha: bool) -> Entries:
        last = self._last[0] if self._last and at - self._last[1] < TASBEEH_S else None

        def cost(phrase: str) -> float:
            if self._kinds[phrase] == "dhikr":
                return AGAIN if phrase == last else IN_TASBEEH if last else COLD
            return AFTER_FATIHA if after_fatiha and phrase == "amin" else RARE.get(phrase, COLD)

        return [(word, cost(phrase)) for word, phrase in self._search.graph.openings.items()]

    def review(self, run: Run, at: float) -> Iterator[Event]:
        phrase = self._search.graph.phrase_ended_by(run.marks[-1].word)
        if phrase is None or not run.finished:
            return
        said = Said(phrase, run.start, run.end)
        rivals = self._overlapping(said.start, said.end)
        if any(rival.phrase == phrase for rival in rivals):
            return
        if self._search.agreed(WITHDRAWAL_MARGIN if rivals else MARGIN, said.start, lambda runs: self._has(runs, said)):
            yield from self.withdraw(said.start, said.end, at)
            self._reported.append(said)
            self.explained = max(self.explained, said.end)
            if self._kinds[phrase] == "dhikr":
                self._last = (phrase, at)
                yield self._count(phrase, 1, at)
            else:
                yield Formula(at, phrase)

    def withdraw(self, start: int, end: int, at: float) -> Iterator[Count]:
        """Those sounds have turned out to be part of something longer."""
        for said in self._overlapping(start, end):
            self._reported.remove(said)
            if self._kinds[said.phrase] == "dhikr":
                self._last = None
                yield self._count(said.phrase, -1, at)

    def _overlapping(self, start: int, end: int) -> list[Said]:
        return [said for said in self._reported if said.end > start and said.overlaps(start, end)]

    def _has(self, runs: list[Run], said: Said) -> bool:
        ended_by = self._search.graph.phrase_ended_by
        return any(ended_by(run.marks[-1].word) == said.phrase and said.overlaps(run.start, run.end) for run in runs)

    def _count(self, phrase: str, delta: int, at: float) -> Count:
        self._totals[phrase] += delta
        return Count(at, phrase, delta, self._totals[phrase])
