"""Reports the words and verses in the search's best reading once the evidence for them is enough.

Evidence and margins are in nats.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import Levenshtein

from awrad.audio.samples import RATE
from awrad.events import Event, Idle, Lost, Verse, Word
from awrad.quran.anchor import REACH, Anchor
from awrad.quran.places import Places
from awrad.search.beam import Search
from awrad.search.trace import Mark, Run

LOCK = 9.0  # evidence for a run before its words are shown
RELOCK = 3.0  # the same, close to the last word shown
CLUTTER = 1.0  # more, for each sound of other speech just before the run
MAX_CLUTTER = 22.0
WORD_MARGIN = 3.0  # over readings in other places
VERSE_MARGIN = 5.0
WHOLE_VERSE = 2.0  # evidence for a verse said from end to end
COVERAGE = 0.6  # of a verse's sounds, with its last word among them
LONG_STRETCH = 60  # sounds: enough of any verse
DOUBT = 4.0  # lost by the best reading on the latest sounds, against a perfect one: look elsewhere
DOUBT_SOUNDS = 10
LOST_SOUNDS = 20  # of other speech


@dataclass(slots=True)
class Visit:
    """The words heard of one verse in one recital of it, through any breaths and restarts."""

    verse: int
    spans: list[tuple[Mark, int]]
    """Each word, and the sound at which it ended."""
    runs: list[Run]
    finished: bool = False

    @property
    def start(self) -> int:
        return self.spans[0][0].at

    @property
    def end(self) -> int:
        return self.spans[-1][1]


class Follower:
    def __init__(self, search: Search, anchor: Anchor, delay: int) -> None:
        self._search, self._anchor, self._delay = search, anchor, delay
        self._lexicon = search.graph.lexicon
        self.places = Places(self._lexicon)
        self._shown: Mark | None = None
        self._following = False
        self._confirmed: Visit | None = None
        self._basmala_end: int | None = None
        self._trusted: tuple[int, int, float] | None = None
        self.explained = 0
        """The sound up to which speech has been recognised, or ended in silence."""
        self.settled = 0

    def look_around(self) -> None:
        search = self._search
        recent = range(max(self.settled, search.now - DOUBT_SOUNDS), search.now)
        if not recent:
            return
        perfect = search.step(recent.start).best + sum(search.step(at).gain for at in recent)
        if not self._following or perfect - search.best > DOUBT:
            self._anchor.propose(search, self.settled, self.places.expected, self.places.cost)

    def basmala_said(self, end: int) -> None:
        self._basmala_end = end
        self.places.basmala_said()

    def confirm(self, runs: list[Run], at: float) -> Iterator[tuple[Visit, Verse]]:
        for visit in self._visits(runs):
            last = self._confirmed
            if last and visit.start < last.end - (last.end - last.start) // 2 * (visit.verse != last.verse):
                if visit.verse == last.verse and (visit.start <= last.start or 2 * visit.start < last.start + last.end):
                    self._confirmed = visit
                    continue
                if visit.verse != last.verse:
                    continue
            if self._is_certain(visit):
                if visit.verse == 1 and self._basmala_end is not None and visit.start - self._basmala_end < LOST_SOUNDS:
                    yield visit, Verse(at, 1, 1, self._clarity(visit.spans))
                self._confirmed, self._basmala_end = visit, None
                if self._shown is None or self._shown.at < visit.start:
                    self.places.move_to(visit.spans[-1][0].word + 1)
                self.explained = max(self.explained, visit.end)
                yield visit, Verse(at, *self._lexicon.ref(visit.verse), self._clarity(visit.spans))

    def show(self, runs: list[Run], at: float) -> Iterator[Event]:
        search, shown = self._search, self._shown
        run = runs[-1] if runs and runs[-1].open else None
        if run and self._is_locked(run):
            self.explained = search.now
            marks = run.marks[-1:]
            if shown and any(mark.word == shown.word and abs(mark.at - shown.at) <= 3 for mark in run.marks):
                marks = [mark for mark in run.marks if mark.word > shown.word]
            elif shown and marks[0].word <= shown.word and run.start <= shown.at and shown.word - marks[0].word < 3:
                marks = []
            for mark in marks:
                if mark is run.marks[-1] and run.score < mark.score - 1:
                    break
                self._shown, self._following = mark, True
                self.places.move_to(mark.word + 1)
                start = max(0, search.step(mark.at).sample - self._delay) / RATE
                surah, ayah, word = self._lexicon.locate(mark.word)
                yield Word(at, surah, ayah, self._clarity(_spans(run)[-4:]), word, start)
        elif self._following and search.now - self.explained > LOST_SOUNDS:
            self._following = False
            yield Lost(at)

    def stop(self, at: float) -> Iterator[Idle]:
        self.explained = self.settled = self._search.now
        if self._following:
            self._following = False
            yield Idle(at)

    def _needs(self, run: Run, least: float) -> float:
        word, start, _ = run.marks[0].entry
        clutter = min(MAX_CLUTTER, CLUTTER * max(0, start - self.explained))
        if self._shown and self.places.cost(word) < 7 and start - self.explained < LOST_SOUNDS and self._following:
            return min(least, RELOCK)
        return least + clutter

    def _is_locked(self, run: Run) -> bool:
        entry, word = run.marks[0].entry, run.marks[-1].word
        if entry == self._trusted:
            return True
        if run.evidence < self._needs(run, LOCK):
            return False

        def here(runs: list[Run]) -> bool:
            return bool(runs) and abs(runs[-1].marks[-1].word - word) <= 1

        if self._search.agreed(WORD_MARGIN, run.marks[-1].at, here):
            self._trusted = entry
        return entry == self._trusted

    def _visits(self, runs: list[Run]) -> list[Visit]:
        lexicon = self._lexicon
        visits: list[Visit] = []
        for run in runs:
            for verse, group in groupby(_spans(run), lambda span: lexicon.verse_of(span[0].word)):
                spans, words = list(group), lexicon.words_of(verse)
                visit = visits[-1] if visits else None
                if not visit or visit.verse != verse or (visit.finished and spans[0][0].word == words.start):
                    visits.append(visit := Visit(verse, [], []))
                visit.spans += spans
                visit.runs.append(run)
                last = spans[-1][0]
                visit.finished |= last.word == words[-1] and (last is not run.marks[-1] or run.finished)
        return visits

    def _is_certain(self, visit: Visit) -> bool:
        lexicon, search = self._lexicon, self._search
        offsets, words = lexicon.word_offsets, lexicon.words_of(visit.verse)
        heard = sum(offsets[word + 1] - offsets[word] for word in {mark.word for mark, _ in visit.spans})
        share = heard / (offsets[words.stop] - offsets[words.start])
        if heard < LONG_STRETCH and not (visit.finished and share >= COVERAGE):
            return False
        least = WHOLE_VERSE if visit.finished and share == 1 else LOCK
        evidence = sum(max(0, run.evidence) for run in visit.runs)
        if evidence < self._needs(visit.runs[0], least):
            return False
        if (
            not visit.runs[-1].open
            and visit.runs[-1].marks[0].entry != self._trusted
            and search.now - visit.end < REACH // 2
            and search.readings
        ):
            return False

        def has(runs: list[Run]) -> bool:
            return any(mark.word in words for run in runs for mark in run.marks)

        return search.agreed(VERSE_MARGIN, visit.start, has)

    def _clarity(self, spans: list[tuple[Mark, int]]) -> float:
        """1 less the normalised edit distance between what was heard and these words."""
        errors = length = 0
        for mark, end in spans:
            heard, ways = self._search.sounds(mark.at, end), self._search.graph.word(mark.word).spellings
            cut = len(heard) if end == self._search.now else None  # the word is still being said
            errors += min(Levenshtein.distance(heard, way[:cut]) for way in ways)
            length += max(len(heard), min(len(way[:cut]) for way in ways))
        return round(1 - errors / max(1, length), 2)


def _spans(run: Run) -> list[tuple[Mark, int]]:
    return list(zip(run.marks, [*(mark.at for mark in run.marks[1:]), run.end], strict=True))
