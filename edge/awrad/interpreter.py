"""From what the model heard to events: the one owner of what each stretch of speech was."""

from collections.abc import Iterator, Sequence

from awrad.acoustic.hearing import Heard
from awrad.acoustic.sounds import Pause, SoundFinder
from awrad.audio.samples import RATE
from awrad.dhikr.counter import Counter
from awrad.dhikr.phrases import Phrase
from awrad.events import Event, Formula
from awrad.quran.anchor import Anchor
from awrad.quran.follower import Follower
from awrad.quran.lexicon import Lexicon
from awrad.search.beam import MEMORY, Search
from awrad.search.evidence import Weigher
from awrad.search.graph import Graph


class Language:
    """What can be said. It is slow to load, holds nothing about any stream, and serves them all."""

    def __init__(self, lexicon: Lexicon, phrases: Sequence[Phrase]) -> None:
        self.lexicon, self.phrases = lexicon, phrases
        self.wordings = [wording for phrase in phrases for wording in phrase.wordings()]
        self.weigher, self.anchor = Weigher(lexicon), Anchor(lexicon)


class Interpreter:
    def __init__(self, language: Language, delay: int) -> None:
        self._finder = SoundFinder()
        self._search = Search(Graph(language.lexicon, language.wordings), language.weigher)
        self._follower = Follower(self._search, language.anchor, delay)
        self._counter = Counter(self._search, language.phrases)

    def hear(self, heard: Heard, at: float) -> Iterator[Event]:
        search, places = self._search, self._follower.places
        before = (search.now, search.paused)
        for sound in self._finder.find(heard):
            if sound is Pause.BREATH:
                search.pause()
            elif sound is Pause.SILENCE:
                yield from self.settle(at)
            else:
                phrases = self._counter.entries(sound.sample / RATE, places.expected == places.fatiha.stop)
                search.hear(sound, [*phrases, *places.entries()])
        if search.now != before[0]:
            self._follower.look_around()
        if (search.now, search.paused) != before:
            yield from self._report(at)

    def settle(self, at: float) -> Iterator[Event]:
        self._search.settle()
        yield from self._report(at)
        yield from self._follower.stop(at)

    def _report(self, at: float) -> Iterator[Event]:
        search, follower, counter = self._search, self._follower, self._counter
        quran = []
        for run in search.path(max(follower.settled, search.now - MEMORY)):
            if run.end <= follower.settled:
                continue
            if run.marks[0].word < search.graph.lexicon.words:
                quran.append(run)
                continue
            for event in counter.review(run, at):
                if event == Formula(at, "basmala"):
                    follower.basmala_said(run.end)
                yield event
        follower.explained = max(follower.explained, counter.explained)
        for visit, verse in follower.confirm(quran, at):
            yield from counter.withdraw(visit.start, visit.end, at)
            yield verse
        yield from follower.show(quran, at)
