"""A beam search over the graph, one sound at a time: substring alignment that never looks ahead.

A reading enters the text only at the start of a word and leaves only at the end of one. Between
runs it is other speech, which scores 0 a sound. Costs are in nats.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from operator import itemgetter

from awrad.acoustic.phonemes import BLANK
from awrad.acoustic.sounds import Sound, by_murk
from awrad.search.evidence import Weigher
from awrad.search.graph import TRAILING_OFF, Entries, Graph, Node
from awrad.search.trace import LEFT, Mark, Run, runs

BEAM = 11.0  # a reading this far behind the best is dropped
MAX_READINGS, TIE = 160, 1e-6  # those that tie with the last are kept too
ECHO = 2.0  # one sound of the text heard twice
PAUSE_IN_WORD = 4.5
DIGRESS = 2.0  # other speech straight after the text, with no pause
INTERJECT = 2.0  # the text straight after other speech, with no pause
STRICTNESS = (1.3, 0.8)  # scale on the graph's costs in clear and in murky speech, which loses more sounds
AGAIN = 1.0  # a phrase straight after itself
PLAUSIBLE = -1.0  # a run does not begin on a sound that scores less
MEMORY = 256  # sounds for which readings and what was heard are kept

Reading = tuple[float, Mark]
Readings = dict[Node, Reading]


@dataclass(slots=True)
class Step:
    """One heard sound, and what it takes to align other words to it later."""

    sample: int
    scores: list[float]
    gain: float
    """The most that any reading can gain on it."""
    plausible: list[int]
    """The sounds on which a run may begin here."""
    strictness: float
    paused: bool
    """A pause came before it."""
    free: Reading
    """The best reading that was free to enter the text here."""
    best: float
    """The best score before it."""
    murk: float
    clutter: int
    """Sounds of unrecognised speech just before it."""
    voice_end: int = 0
    """If a pause came after it, the sample at which that began."""


class Search:
    def __init__(self, graph: Graph, weigher: Weigher) -> None:
        self.graph, self._weigher = graph, weigher
        self.now = 0
        """Sounds heard so far."""
        self.paused = True
        self.steps: deque[Step] = deque(maxlen=MEMORY)
        self.heard = bytearray(2)
        """The likeliest sound of each of `steps`, and of two more before them."""
        self.readings: Readings = {}
        """Best first."""
        self._outside: Reading = (0.0, Mark(LEFT, 0, 0.0, None, (LEFT, 0, 0.0)))
        self.best = 0.0
        self.recognised = 0
        """The sound up to which speech has been reported as something, or has ended in silence."""

    def step(self, at: int) -> Step:
        """The oldest one kept stands for any before it."""
        return self.steps[max(at - self.now, -len(self.steps))]

    def paused_before(self, at: int) -> bool:
        return self.paused if at == self.now else self.step(at).paused

    def sounds(self, start: int, end: int) -> bytes:
        offset = len(self.heard) - self.now
        return bytes(self.heard[max(0, start + offset) : max(0, end + offset)])

    def hear(self, sound: Sound, *entries: Entries) -> None:
        scores = self._weigher.weigh(sound, self.heard)
        left, (score, mark) = self._leaving(), self._outside
        free = max(left, (score - (0 if self.paused else INTERJECT), mark), key=itemgetter(0))
        plausible = [meant for meant in range(BLANK) if scores[meant] > PLAUSIBLE]
        fit = (scores, max(scores), plausible, by_murk(STRICTNESS, sound.murk))
        step = Step(sound.sample, *fit, self.paused, free, self.best, sound.murk, self.now - self.recognised)
        self.steps.append(step)
        self.heard.append(sound.best)
        del self.heard[: -MEMORY - 2]
        if left[0] - DIGRESS > score:
            self._outside = (left[0] - DIGRESS, left[1])
        after, floor = self._advance(self.readings, step, self.now, self.best - BEAM)
        for some in entries:
            self._enter(after, step, self.now, free, some, floor)
        self._repeat(after, step, floor)
        self.now, self.paused = self.now + 1, False
        self._prune(after)
        if not self.now % MEMORY:
            self._forget()

    def pause(self, voice_end: int = 0) -> None:
        if not self.paused:
            self.steps[-1].voice_end, self.paused = voice_end, True
            self._prune(_pause(self.readings))

    def settle(self) -> None:
        """The speaker has stopped: only the best complete reading stands."""
        self.pause()
        self.readings, self.best, self.recognised = {}, self._outside[0], self.now

    def realign(self, start: int, entries_at: Callable[[int], Entries]) -> None:
        """Aligns the sounds from `start` again, with entries that were not tried at the time."""
        readings: Readings = {}
        for at in range(start, self.now):
            step = self.step(at)
            if step.paused:
                readings = _pause(readings)
            floor = max(readings.values(), key=itemgetter(0))[0] - BEAM / 2 if readings else -inf
            readings, floor = self._advance(readings, step, at, floor)
            self._enter(readings, step, at, step.free, entries_at(at), floor)
        for node, reading in (_pause(readings) if self.paused else readings).items():
            if node not in self.readings or reading[0] > self.readings[node][0]:
                self.readings[node] = reading
        self._prune(self.readings)

    def path(self, since: int = 0) -> list[Run]:
        """The best reading."""
        node, (score, mark) = next(self.contenders(0))
        return runs(mark, self.now, score, node is None or not node.unsaid, max(since, self.now - MEMORY))

    def agreed(self, margin: float, since: int, holds: Callable[[list[Run]], bool]) -> bool:
        """Whether something holds of every reading within `margin` of the best."""
        marks = {mark: score for _, (score, mark) in self.contenders(margin)}
        return all(holds(runs(mark, self.now, score, True, since)) for mark, score in marks.items())

    def contenders(self, margin: float) -> Iterator[tuple[Node | None, Reading]]:
        """The readings within `margin` of the best; with no node, that of other speech."""
        floor = self.best - margin
        for item in self.readings.items():
            if item[1][0] < floor:
                break
            yield item
        if self._outside[0] >= floor:
            yield None, self._outside

    def _leaving(self) -> Reading:
        """The best reading that leaves the text now."""
        best, last = -inf, self._outside[1]
        for node, (score, mark) in self.readings.items():
            if score <= best:
                break
            if score - node.leave > best:
                best, last = score - node.leave, mark
        return best, Mark(LEFT, self.now, best, last, last.entry)

    def _advance(self, readings: Readings, step: Step, at: int, floor: float) -> tuple[Readings, float]:
        """Gives the next readings, and the floor, which rises to stay within `BEAM` of them. This is the inner loop."""
        scores, gain, strictness, spurious = step.scores, step.gain, step.strictness, step.scores[BLANK]
        after: Readings = {}
        for node, (score, mark) in readings.items():
            echo = scores[node.sound] - ECHO
            total = score + (echo if echo > spurious else spurious)
            if total > floor and (node not in after or total > after[node][0]):
                after[node] = (total, mark)
            if (affordable := (score + gain - floor) / strictness) <= 0:
                continue
            for cost, sound, target in node.arcs or self.graph.arcs(node):
                if cost >= affordable:
                    break
                total = score + scores[sound] - cost * strictness
                if total > floor and (target not in after or total > after[target][0]):
                    word = target.word.number
                    after[target] = (total, mark if word == mark.word else Mark(word, at, score, mark, mark.entry))
                    if total - BEAM > floor:
                        floor = total - BEAM
        return after, floor

    def _enter(self, after: Readings, step: Step, at: int, free: Reading, entries: Entries, floor: float) -> None:
        (score, mark), strictness = free, step.strictness
        if not entries or score - entries[0][0] + step.gain <= floor:
            return
        doors = self.graph.doors(entries)
        for sound in step.plausible:
            heard = score + step.scores[sound]
            for entry_cost, word, cost, target in doors[sound]:
                if (total := heard - entry_cost) <= floor:
                    break
                total -= cost * strictness
                if total > floor and (target not in after or total > after[target][0]):
                    after[target] = (total, Mark(target.word.number, at, score, mark, (word, at, score)))

    def _repeat(self, after: Readings, step: Step, floor: float) -> None:
        """A phrase is likely to come again, so a chain of faint ones can win where no single one would."""
        ended = [(score - node.unsaid, mark) for node, (score, mark) in self.readings.items() if node.word.ends]
        if ended:
            score, mark = max(ended, key=itemgetter(0))
            left = (score, Mark(LEFT, self.now, score, mark, mark.entry))
            self._enter(after, step, self.now, left, self.graph.again(mark.word, AGAIN), floor)

    def _forget(self) -> None:
        """Or memory would grow with the recitation."""
        for _, mark in [self._outside, *self.readings.values()]:
            while mark.before and mark.at > self.now - MEMORY:
                mark = mark.before
            mark.before = None

    def _prune(self, readings: Readings) -> None:
        ranked = sorted(readings.items(), key=_score, reverse=True)
        self.best = max(self._outside[0], ranked[0][1][0] if ranked else -inf)
        floor = self.best - BEAM
        if len(ranked) > MAX_READINGS:
            floor = max(floor, ranked[MAX_READINGS][1][0] - TIE)
        self.readings = dict(ranked[: bisect_left(ranked, -floor, key=lambda item: -item[1][0])])
        if self.paused:
            self._outside = max(self._outside, self._leaving(), key=itemgetter(0))


def _score(item: tuple[Node, Reading]) -> float:
    return item[1][0]


def _pause(readings: Readings) -> Readings:
    """Either the word had ended, or the pause was only a quiet moment inside it."""
    after: Readings = {}
    for node, (score, mark) in readings.items():
        if node.unsaid:
            after[node] = (score - PAUSE_IN_WORD, mark)
        end, total = node.word.end, score - TRAILING_OFF * node.unsaid - node.word.pause
        if end not in after or total > after[end][0]:
            after[end] = (total, mark)
    return after
