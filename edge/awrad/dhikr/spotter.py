"""Picks out the phrases in the search's best reading once the evidence for them is enough.

Costs, evidence and margins are in nats.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from awrad.acoustic.sounds import by_murk
from awrad.audio.samples import RATE
from awrad.dhikr.phrases import Phrase
from awrad.search.beam import Search
from awrad.search.graph import Entries
from awrad.search.trace import Run

# Costs of beginning a phrase.
COLD = 6.0
IN_TASBEEH = 4.0  # another phrase was just counted
RECOUNT = 1.5  # this phrase was just counted
RARE = {"amin": 11.0, "sadaqa": 8.0}  # short, or close to common speech
AFTER_FATIHA = 2.0  # for amin
TASBEEH_S = 12.0  # since the last count
# Evidence needed.
ALONE = 3.0  # between two pauses
RUN_INTO = 7.0  # more, until a pause follows it
CLUTTER, MAX_CLUTTER = 1.0, 9.0  # more, for each sound of other speech just before it
REPEATED, CHANGED = 2.0, 7.0  # in tasbeeh: for the phrase being counted, and for another
BEFORE, BETWEEN = 1.0, -2.0  # in hindsight: just before a count of the same phrase, and between two
BEAT_S = 3.0  # how close that is
CHAIN_GAP = 6  # sounds between sayings of a phrase whose evidence adds up
FAINT_REPEAT = 4.0  # a near miss repeated is still a near miss, so only evidence above this adds up
MARGIN = 2.5  # over every reading without the phrase
WITHDRAWAL_MARGIN = 5.0  # the same, when it replaces one already reported
# Other words, said again and again, can beat other speech without being the phrase. In clear and in murky speech:
FIT = (0.45, 0.0)  # least share of the evidence that a perfect match would have
LAST_WORD = (-1.0, -2.0)  # least evidence for its last word
LONG_PHRASE = 30.0  # a quarter of any evidence above this stands in for the last word's
HINDSIGHT = 80  # sounds for which a phrase may still be reported
REMEMBERED = 40  # phrases: more than fit in the search's memory


@dataclass(frozen=True, slots=True)
class Said:
    phrase: str
    kind: str
    start: int
    end: int
    """In sounds."""
    start_s: float
    end_s: float

    def overlaps(self, start: int, end: int) -> bool:
        """For more than half of the shorter of the two."""
        return 2 * (min(self.end, end) - max(self.start, start)) > min(self.end - self.start, end - start)


class Spotter:
    def __init__(self, search: Search, phrases: Sequence[Phrase]) -> None:
        self._search = search
        self._kinds = {phrase.id: phrase.kind for phrase in phrases}
        self._reported: deque[Said] = deque(maxlen=REMEMBERED)
        self._last: Said | None = None  # of the dhikr
        self._entries: dict[tuple[str | None, bool], Entries] = {}

    def entries(self, at: float, after_fatiha: bool) -> Entries:
        last = self.counting(at)

        def cost(phrase: str) -> float:
            if self._kinds[phrase] == "dhikr":
                return RECOUNT if phrase == last else IN_TASBEEH if last else COLD
            return AFTER_FATIHA if after_fatiha and phrase == "amin" else RARE.get(phrase, COLD)

        if (last, after_fatiha) not in self._entries:
            openings = self._search.graph.openings
            self._entries[last, after_fatiha] = tuple(sorted((cost(id), word) for word, id in openings.items()))
        return self._entries[last, after_fatiha]

    def review(self, runs: list[Run]) -> Iterator[tuple[Said, list[Said]]]:
        """Each phrase that is now certain, with any reported before that turn out to be part of it."""
        search = self._search
        found = [(said, run) for run in runs if run.end > search.now - HINDSIGHT and (said := self._said(run))]
        for index, (said, run) in enumerate(found):
            rivals = self._overlapping(said.start, said.end)
            if any(rival.phrase == said.phrase for rival in rivals):
                continue
            support = _support(found[index:]) + _support(found[index::-1])
            margin = WITHDRAWAL_MARGIN if any(rival.kind == "dhikr" for rival in rivals) else MARGIN
            if self._is_convincing(said, run, support) and self._is_agreed(said, margin):
                replaced = self.disown(said.start, said.end)
                self._reported.append(said)
                if said.kind != "other":
                    search.recognised = max(search.recognised, said.end)
                if said.kind == "dhikr" and (self._last is None or said.end > self._last.end):
                    self._last = said
                yield said, replaced

    def reported(self, run: Run) -> str | None:
        """The phrase that this run was reported as."""
        phrase = self._search.graph.phrase_ended_by(run.marks[-1].word)
        return phrase if any(said.phrase == phrase for said in self._overlapping(run.start, run.end)) else None

    def disown(self, start: int, end: int) -> list[Said]:
        """Those sounds have turned out to be part of something longer."""
        replaced = self._overlapping(start, end)
        for said in replaced:
            self._reported.remove(said)
        if self._last in replaced:
            self._last = None
        return replaced

    def counting(self, at: float) -> str | None:
        return (
            self._last.phrase
            if self._last and at - self._last.start_s >= 0 and at - self._last.end_s < TASBEEH_S
            else None
        )

    def _said(self, run: Run) -> Said | None:
        search = self._search
        if not run.finished or (phrase := search.graph.phrase_ended_by(run.marks[-1].word)) is None:
            return None
        start_s, end_s = (search.step(at).sample / RATE for at in (run.start, run.end - 1))
        return Said(phrase, self._kinds[phrase], run.start, run.end, start_s, end_s)

    def _needs(self, said: Said, run: Run) -> float:
        if said.kind == "dhikr" and (counting := self.counting(said.start_s)):
            return REPEATED if said.phrase == counting else CHANGED
        clutter = min(MAX_CLUTTER, CLUTTER * self._search.step(run.start).clutter)
        return ALONE + clutter + RUN_INTO * (not self._search.paused_before(run.end))

    def _is_convincing(self, said: Said, run: Run, support: float) -> bool:
        if said.kind == "other" and run.evidence < ALONE + RUN_INTO:
            return False
        same = [other for other in self._reported if other.phrase == said.phrase and said.kind == "dhikr"]
        followed = any(0 <= other.start_s - said.end_s < BEAT_S for other in same)
        if followed and any(0 <= said.start_s - other.end_s < BEAT_S for other in same):
            return run.evidence >= BETWEEN
        steps = [self._search.step(at) for at in range(run.start, run.end)]
        murk = sum(step.murk for step in steps) / len(steps)
        last_word = run.score - run.marks[-1].score + max(0, run.evidence - LONG_PHRASE) / 4
        if last_word < by_murk(LAST_WORD, murk):
            return False
        if followed:
            return run.evidence >= BEFORE
        fits = run.evidence >= by_murk(FIT, murk) * sum(step.gain for step in steps)
        return fits and run.evidence + support >= self._needs(said, run)

    def _is_agreed(self, said: Said, margin: float) -> bool:
        ended_by = self._search.graph.phrase_ended_by

        def has(runs: list[Run]) -> bool:
            return any(
                ended_by(run.marks[-1].word) == said.phrase and said.overlaps(run.start, run.end) for run in runs
            )

        return self._search.agreed(margin, said.start, has)

    def _overlapping(self, start: int, end: int) -> list[Said]:
        return [said for said in self._reported if said.end > start and said.start < end and said.overlaps(start, end)]


def _support(found: list[tuple[Said, Run]]) -> float:
    """The evidence of the repetitions that adjoin the first of these."""
    total, (near, _) = 0.0, found[0]
    for said, run in found[1:]:
        if said.phrase != near.phrase or max(said.start - near.end, near.start - said.end) > CHAIN_GAP:
            break
        total, near = total + max(0, run.evidence - FAINT_REPEAT), said
    return total if found[0][1].evidence > -COLD / 2 else 0
