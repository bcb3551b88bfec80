"""From what the model heard to events: the one owner of what each stretch of speech was."""

from collections.abc import Iterator, Sequence
from copy import copy

from awrad.acoustic.hearing import Heard
from awrad.acoustic.sounds import Pause, SoundFinder
from awrad.audio.samples import RATE
from awrad.dhikr.counter import Counter
from awrad.dhikr.phrases import Phrase
from awrad.dhikr.spotter import Spotter
from awrad.events import Event
from awrad.quran.anchor import Anchor
from awrad.quran.flags import Flagger
from awrad.quran.follower import Follower
from awrad.quran.lexicon import Lexicon
from awrad.search.beam import Search
from awrad.search.evidence import Weigher
from awrad.search.graph import Graph


class Language:
    """What can be said. It holds nothing about any stream, and serves them all."""

    def __init__(self, lexicon: Lexicon, phrases: Sequence[Phrase]) -> None:
        self.lexicon, self.weigher, self.anchor = lexicon, Weigher(lexicon), Anchor(lexicon)
        self._know(phrases)

    def with_phrases(self, phrases: Sequence[Phrase]) -> "Language":
        other = copy(self)
        other._know(phrases)
        return other

    def _know(self, phrases: Sequence[Phrase]) -> None:
        self.phrases = phrases
        self.wordings = [wording for phrase in phrases for wording in phrase.wordings()]


class Interpreter:
    def __init__(self, language: Language, delay: int, flags: bool = True) -> None:
        self._finder = SoundFinder()
        self.search = Search(Graph(language.lexicon, language.wordings), language.weigher)
        self.follower = Follower(self.search, language.anchor, delay)
        self._flagger = Flagger(self.search) if flags else None
        self.spotter = Spotter(self.search, language.phrases)
        self._counter = Counter()

    def expect(self, verse: int, word: int = 0) -> None:
        """The reciter will probably begin at this word of this verse. It is a hint, and proves nothing."""
        self.follower.places.move_to(self.search.graph.lexicon.words_of(verse)[word])

    def hear(self, heard: Heard, at: float) -> Iterator[Event]:
        search, places = self.search, self.follower.places
        before = (search.now, search.paused)
        for sound in self._finder.find(heard):
            if sound is Pause.BREATH:
                search.pause(self._finder.voice_end)
            elif isinstance(sound, Pause):
                if sound is Pause.ABSENCE or not self.follower.is_torn():
                    yield from self.settle(at)
                if sound is Pause.ABSENCE:
                    self.follower.begin_afresh()
            else:
                phrases = self.spotter.entries(sound.sample / RATE, places.expected == places.fatiha.stop)
                search.hear(sound, phrases, places.entries())
        if (search.now, search.paused) != before:
            self.follower.look_around(self.spotter.counting(at) is not None)
            yield from self._report(at)

    def settle(self, at: float) -> Iterator[Event]:
        self.search.settle()
        yield from self._report(at)
        yield from self.follower.stop(at)

    def _report(self, at: float) -> Iterator[Event]:
        follower, counter = self.follower, self._counter
        runs = self.search.path()
        quran = [run for run in runs if run.marks[0].word < self.search.graph.lexicon.words]
        for said, replaced in self.spotter.review(runs):
            if said.phrase == "basmala":
                follower.basmala_said(next(run for run in runs if run.start == said.start))
            yield from counter.withdraw(replaced, at)
            yield from counter.hear(said, at)
        yield from follower.show(quran, at)
        for visit, verse in follower.confirm(quran, at):
            yield from counter.withdraw(self.spotter.disown(visit.start, visit.end), at)
            yield from follower.catch_up(visit, at)
            yield from counter.recited(verse.surah == 1 and verse.ayah > 2, at)
            yield verse
        if self._flagger and quran and quran[-1].open and follower.is_locked(quran[-1]):
            before = quran[-2] if len(quran) > 1 else None
            yield from self._flagger.review(before if before and follower.is_locked(before) else None, quran[-1], at)
