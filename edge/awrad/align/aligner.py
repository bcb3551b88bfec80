"""Reads the search's best path well behind the live position, where hindsight has settled it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from awrad.align.timing import TimedWord, time_word
from awrad.audio.samples import RATE, Samples
from awrad.events import Verse
from awrad.pipeline import Models, Pipeline
from awrad.quran.lexicon import OPENING, PAUSAL
from awrad.quran.visits import clarity
from awrad.search.beam import MEMORY
from awrad.search.trace import Run, Span

HINDSIGHT = MEMORY // 2  # sounds
BATCH = MEMORY // 4
LAST_SOUND_S = 0.1  # the least that the last sound before a pause lasts
STRAY_SOUNDS = 5  # fewer between two words are noise, not speech to report
SPECIAL = {"basmala": "Basmala", "istiadha": "Isti'adha", "amin": "Amin", "allahuakbar": "Takbir",
           "tahmid": "Tahmeed", "taslim": "Tasleem", "sadaqa": "Sadaqa"}  # fmt: skip


@dataclass(frozen=True)
class Piece:
    """A word of the Quran, a phrase, or speech that is neither."""

    start: float
    end: float
    paused_before: bool
    word: TimedWord | None = None
    special: str | None = None
    text: str = ""
    confidence: float = 0.0


class Aligner:
    def __init__(self, models: Models) -> None:
        self._pipeline = Pipeline(replace(models, heads=None), flags=False)
        self._pipeline.hearing.stride = 2  # nobody is waiting, and larger chunks hear a little better
        self._pipeline.thrifty = False  # every phoneme gets a time
        self._interpreter = self._pipeline.interpreter
        self._search, self._lexicon = self._interpreter.search, models.language.lexicon
        self._texts = {phrase.id: phrase.text for phrase in models.language.phrases if phrase.kind != "other"}
        self._delay = models.acoustic.delay
        self._confirmed: deque[int] = deque(maxlen=MEMORY // 4)
        self._done = 0  # sounds

    def feed(self, samples: Samples) -> Iterator[Piece]:
        for start in range(0, len(samples), RATE):  # in a second, no unread sound can leave the search's memory
            self._note(self._pipeline.feed(samples[start : start + RATE]))
            if self._search.now - self._done >= HINDSIGHT + BATCH:
                yield from self._read(self._search.now - HINDSIGHT)

    def finish(self) -> Iterator[Piece]:
        self._note(self._pipeline.finish())
        yield from self._read(self._search.now)

    def _note(self, events: Iterable[object]) -> None:
        self._confirmed.extend(self._lexicon.verse(e.surah, e.ayah) for e in events if isinstance(e, Verse))

    def _read(self, until: int) -> Iterator[Piece]:
        """Everything that begins before that sound."""
        runs = self._search.path()
        for run, following in zip(runs, [*runs[1:], None], strict=False):
            for start, end, piece in self._pieces(run, following):
                if self._done < (start + end + 1) // 2 and start < until:
                    yield from self._unrecognised(start)
                    self._done = end
                    yield piece
        yield from self._unrecognised(until)

    def _pieces(self, run: Run, following: Run | None) -> Iterator[tuple[int, int, Piece]]:
        follower, search = self._interpreter.follower, self._search
        if run.end <= self._done:
            return
        if run.marks[0].word < self._lexicon.words:
            locked = follower.is_locked(run)
            for span in run.spans:
                if span[1] > self._done and (locked or self._lexicon.verse_of(span[0].word) in self._confirmed):
                    yield span[0].at, span[1], self._word(span[0].word, span)
        elif (phrase := self._interpreter.spotter.reported(run)) in self._texts:
            if phrase == "basmala" and following and following.marks[0].word == follower.places.fatiha.start:
                for span in run.spans:
                    yield span[0].at, span[1], self._word(span[0].word - run.marks[0].entry[0], span)
            else:
                times = (self._start(run.start), self._end(run.end), search.paused_before(run.start))
                special = SPECIAL.get(phrase, "Dhikr")
                yield run.start, run.end, Piece(*times, None, special, self._texts[phrase], clarity(run.spans, search))

    def _word(self, number: int, span: Span) -> Piece:
        search, start, end = self._search, span[0].at, span[1]
        form = OPENING * search.paused_before(start) + PAUSAL * search.paused_before(end)
        edges = [*map(self._start, range(start, end)), self._end(end)]
        word = time_word(self._lexicon, number, form, search.sounds(start, end), edges, clarity([span], search))
        return Piece(word.start, word.end, search.paused_before(start), word, confidence=word.confidence)

    def _unrecognised(self, until: int) -> Iterator[Piece]:
        if until - self._done >= STRAY_SOUNDS:
            for at in range(self._done, until):
                yield Piece(self._start(at), self._end(at + 1), self._search.paused_before(at))
        self._done = max(self._done, until)

    def _start(self, at: int) -> float:
        return max(0, self._search.step(at).sample - self._delay) / RATE

    def _end(self, at: int) -> float:
        """Of the sound before this one."""
        if not self._search.paused_before(at):
            return self._start(at)
        end = max(self._start(at - 1) + LAST_SOUND_S, self._search.step(at - 1).voice_end / RATE)
        return end if at == self._search.now else min(end, self._start(at))
