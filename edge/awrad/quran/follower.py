"""Reports the words and verses in the search's best reading once the evidence for them is enough.

Evidence and margins are in nats.
"""

from collections import deque
from collections.abc import Iterator

from awrad.audio.samples import RATE
from awrad.events import Event, Idle, Lost, Verse, Word
from awrad.quran.anchor import REACH, Anchor
from awrad.quran.places import NEARBY, Places
from awrad.quran.visits import Visit, clarity, visits
from awrad.search.beam import Search
from awrad.search.trace import Mark, Run, Span

LOCK = 9.0  # evidence for a run before its words are shown
RELOCK = 3.0  # the same, close to the last word shown
WHOLE_VERSE = 2.0  # evidence for a verse said from end to end
CLUTTER = 1.0  # more, for each sound of other speech just before the run
MAX_CLUTTER, MAX_CLUTTER_WHOLE = 18.0, 12.0
QUOTED, QUOTED_SOUNDS = 12.0, 12  # more again if it follows that much in one breath, as a supplication quotes
NEXT_WORD, NEXT_VERSE = -1.0, 3.5  # evidence of its own to show a word; more for a verse, which may not be begun
WORD_MARGIN = 3.0  # over readings in other places
VERSE_MARGIN = 5.0
COVERAGE = 0.6  # of a verse's sounds
COVERAGE_WHEN_DUE = 0.4  # for the verse after the last one confirmed, if its end was heard
STRETCH, LONG_STRETCH = 28, 50  # sounds: with that coverage, enough without the last word; enough of any verse
LOOK_EVERY = 10  # sounds, amid other speech
DOUBT, DOUBT_SOUNDS = 7.0, 10  # lost on the latest sounds against a perfect reading: look elsewhere too
EASY_DOUBT, EASY_MURK = 14.0, 0.5  # below both, a rough hearing is enough to keep to the text
LOST_SOUNDS = 20  # of other speech
JITTER = 4  # sounds by which two readings of the same words may differ


class Follower:
    def __init__(self, search: Search, anchor: Anchor, delay: int) -> None:
        self._search, self._anchor, self._delay = search, anchor, delay
        self._lexicon = search.graph.lexicon
        self.places = Places(self._lexicon)
        self._shown: Mark | None = None
        self._following = False
        self._doubt = 0.0
        self._confirmed: Visit | None = None
        self._basmala: Run | None = None
        self._locked: deque[tuple[int, int, float]] = deque(maxlen=16)  # the entries of runs
        self._settled = self._looked = self._absent = 0  # sounds

    @property
    def at_ease(self) -> bool:
        """Whether a recitation is well under way, and its latest sounds were clearly the words that were due."""
        search, verse = self._search, self._confirmed
        under_way = self._following and verse is not None and verse.end > self._settled
        on_the_text = not search.paused and search.recognised == search.now and self._doubt < EASY_DOUBT
        return under_way and on_the_text and search.steps[-1].murk < EASY_MURK

    def look_around(self, counting: bool) -> None:
        """Tries the rest of the Quran, unless the best reading already explains the latest sounds well."""
        search, unseen = self._search, self._search.now - self._looked
        if not unseen:
            return
        recent = range(max(self._settled, search.now - DOUBT_SOUNDS), search.now)
        self._doubt = search.step(recent.start).best + sum(search.step(at).gain for at in recent) - search.best
        clutter = search.now - search.recognised
        if (self._following or counting) and clutter < LOST_SOUNDS and self._doubt < DOUBT:
            return
        runs = search.path(search.now - 1)
        run = runs[-1] if runs and runs[-1].open and runs[-1].marks[0].word < self._lexicon.words else None
        # Before a new place is believed, its rivals must have been found.
        promising = (
            run and run.marks[0].entry not in self._locked and run.evidence >= self._needs(run, 0, MAX_CLUTTER_WHOLE)
        )
        if promising or search.paused or unseen >= (LOOK_EVERY if clutter > LOST_SOUNDS else 2):
            self._looked = search.now
            worth = VERSE_MARGIN if promising or search.paused or clutter <= LOST_SOUNDS else 0
            self._anchor.propose(search, self._settled, self.places, worth)

    def basmala_said(self, run: Run) -> None:
        self._basmala = run
        self.places.basmala_said()

    def is_locked(self, run: Run) -> bool:
        """Whether the run's words are surely Quran, and from no other place."""
        entry = run.marks[0].entry
        if entry in self._locked:
            return True
        if not run.open or run.evidence < self._needs(run, LOCK, MAX_CLUTTER) or not self._search.readings:
            return False
        if locked := self._is_only_place(run, WORD_MARGIN, or_none=False):
            self._locked.append(entry)
        return locked

    def is_torn(self) -> bool:
        """Whether what was last said fits more than one place, as 3:2 does, which also opens 2:255."""
        runs = self._search.path(self._search.now - 1)
        if self._following or not runs or not runs[-1].open or runs[-1].marks[0].word >= self._lexicon.words:
            return False
        return not self._is_only_place(runs[-1], VERSE_MARGIN, or_none=True)

    def show(self, runs: list[Run], at: float) -> Iterator[Event]:
        search = self._search
        if runs and runs[-1].open and self.is_locked(run := runs[-1]):
            search.recognised = search.now
            for mark in self._unshown(run):
                yield self._move(mark, run.spans, at)
        elif self._following and self._shown and search.now - self._shown.at > LOST_SOUNDS:
            self._following = False
            yield Lost(at)

    def confirm(self, runs: list[Run], at: float) -> Iterator[tuple[Visit, Verse]]:
        search = self._search
        for visit in visits([run for run in runs if run.end > self._absent], self._lexicon):
            if visit.end <= self._settled or self._is_reported(visit) or not self._is_certain(visit):
                continue
            basmala, self._basmala, self._confirmed = self._basmala, None, visit
            if basmala and visit.words.start == self.places.fatiha.start and visit.start - basmala.end < LOST_SOUNDS:
                yield visit, Verse(at, 1, 1, clarity(basmala.spans, search))
            search.recognised = max(search.recognised, visit.end)
            yield visit, Verse(at, *self._lexicon.ref(visit.verse), clarity(visit.spans, search))

    def catch_up(self, visit: Visit, at: float) -> Iterator[Word]:
        """A verse can be confirmed although none of its words was certain while it was being said."""
        if self._shown is None or self._shown.at < visit.start:
            yield self._move(visit.spans[-1][0], visit.spans, at)

    def begin_afresh(self) -> None:
        """After this long, going back to the start of a verse is another recital of it."""
        self._absent = self._search.now
        if self._confirmed:
            self._confirmed.finished = True

    def stop(self, at: float) -> Iterator[Idle]:
        self._settled = self._looked = self._search.now
        if self._following:
            self._following = False
            yield Idle(at)

    def _move(self, mark: Mark, spans: list[Span], at: float) -> Word:
        self._shown, self._following = mark, True
        self.places.move_to(mark.word + 1)
        surah, ayah, word = self._lexicon.locate(mark.word)
        start = max(0, self._search.step(mark.at).sample - self._delay) / RATE
        return Word(at, surah, ayah, clarity(spans[-4:], self._search), word, start)

    def _is_only_place(self, run: Run, margin: float, or_none: bool) -> bool:
        def here(runs: list[Run]) -> bool:
            return abs(runs[-1].marks[-1].word - run.marks[-1].word) <= 1 if runs else or_none

        return self._search.agreed(margin, run.marks[-1].at, here)

    def _unshown(self, run: Run) -> list[Mark]:
        shown, marks = self._shown, run.marks
        if shown and any(mark.word == shown.word and abs(mark.at - shown.at) <= JITTER for mark in marks):
            marks = [mark for mark in marks if mark.word > shown.word]
        elif shown and run.start <= shown.at and 0 <= shown.word - marks[-1].word < 3:
            return []  # the highlight ran a word ahead: let the reciter catch up
        else:
            marks = marks[-1:]
        last = run.marks[-1]
        opens = last.word == self._lexicon.verse_starts[self._lexicon.verse_of(last.word)]
        return marks[:-1] if run.score - last.score < (NEXT_VERSE if opens else NEXT_WORD) else marks

    def _needs(self, run: Run, least: float, max_clutter: float) -> float:
        word, start, _ = run.marks[0].entry
        clutter = self._search.step(start).clutter
        if self._following and clutter < LOST_SOUNDS and self.places.cost(word) < NEARBY:
            return min(least, RELOCK)
        quoted = clutter >= QUOTED_SOUNDS and not self._search.step(start).paused
        return least + min(max_clutter, CLUTTER * clutter) + QUOTED * quoted

    def _is_reported(self, visit: Visit) -> bool:
        if (last := self._confirmed) is None:
            return False
        if visit.end <= last.start + JITTER or (visit.verse != last.verse and visit.end <= last.end + JITTER):
            return True
        same = visit.verse == last.verse and (
            visit.start < last.end - JITTER or last.goes_on_with(visit.spans[0][0].word)
        )
        if same:
            visit.finished |= last.finished
            self._confirmed = visit
        return same

    def _is_certain(self, visit: Visit) -> bool:
        search, run = self._search, visit.runs[-1]
        heard, share = self._coverage(visit.spans, visit.words)
        # A run that has broken off may yet be explained better by another place, as long as the anchor can reach it.
        waiting = not run.open and search.now - visit.end < REACH // 2 and bool(search.readings)
        if any(map(self.is_locked, visit.runs)):
            due = visit.finished and self._confirmed is not None and visit.verse == self._confirmed.verse + 1
            over = visit.finished or (
                heard >= STRETCH and not waiting and (visit.end < search.now or not search.readings)
            )
            enough = heard >= LONG_STRETCH or (over and share >= (COVERAGE_WHEN_DUE if due else COVERAGE))
        else:  # twins cannot lock, nor can a verse of a few sounds
            needs = self._needs(
                visit.runs[0], *((WHOLE_VERSE, MAX_CLUTTER_WHOLE) if share == 1 else (LOCK, MAX_CLUTTER))
            )
            evidence = sum(max(0, run.evidence) for run in visit.runs)
            enough = visit.finished and share >= COVERAGE and evidence >= needs and not waiting

        def has(runs: list[Run]) -> bool:
            return any(mark.word in visit.words for run in runs for mark in run.marks)

        return enough and search.agreed(VERSE_MARGIN, visit.start, has)

    def _coverage(self, spans: list[Span], words: range) -> tuple[int, float]:
        offsets = self._lexicon.word_offsets
        heard = sum(offsets[word + 1] - offsets[word] for word in {mark.word for mark, _ in spans})
        return heard, heard / (offsets[words.stop] - offsets[words.start])
