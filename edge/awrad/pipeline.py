"""Samples in, events out. Synchronous, with no I/O and no clock: time is a count of samples."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from awrad import shipped
from awrad.acoustic.choice import open_model
from awrad.acoustic.hearing import Heard, Hearing
from awrad.acoustic.model import AcousticModel
from awrad.audio.samples import RATE, Samples
from awrad.dhikr.head_counter import HeadCounter
from awrad.dhikr.heads import Heads
from awrad.dhikr.phrases import built_in
from awrad.errors import AwradError
from awrad.events import Count, Event, Reciter
from awrad.interpreter import Interpreter, Language
from awrad.quran.lexicon import Lexicon
from awrad.voices.gallery import Gallery
from awrad.voices.watcher import Watcher


@dataclass(frozen=True)
class Models:
    acoustic: AcousticModel
    language: Language
    heads: Heads | None = None
    """Keyword heads, to count in place of the search."""

    @staticmethod
    def load(acoustic: Path | None = None) -> "Models":
        lexicon = Lexicon(shipped.LEXICON)
        return Models(open_model(acoustic or shipped.PHONEME_MODEL, lexicon.tokens), Language(lexicon, built_in()))


class Pipeline:
    """One stream. Its events do not depend on how the samples are cut into blocks."""

    def __init__(
        self, models: Models, gallery: Gallery | None = None, only_voice: str | None = None, flags: bool = True
    ) -> None:
        """With `only_voice`, a name in the gallery, nobody else is followed or counted."""
        if only_voice is not None and (gallery is None or only_voice not in gallery.names):
            raise AwradError(f"only the voice {only_voice!r} is to be heard, but it is not enrolled")
        self.hearing = Hearing(models.acoustic)
        self.watcher = Watcher(gallery, only_voice) if gallery else None
        self.interpreter = Interpreter(models.language, models.acoustic.delay, flags)
        self.heads = HeadCounter(models.heads) if models.heads else None
        self.thrifty = True
        """Whether a recitation that is well under way may be heard lightly."""
        self._gallery, self._only_voice, self._shedding = gallery, only_voice, False

    def expect(self, verse: int, word: int = 0) -> None:
        """A hint of where the reciter will begin, by `Lexicon.verse` and a word from 0. Call it between feeds."""
        self.interpreter.expect(verse, word)

    def feed(self, samples: Samples) -> list[Event]:
        return self._shed_or_resume() + self._interpret(self._watch(self.hearing.feed(samples)))

    def economise(self, level: int) -> None:
        """For a processor that is falling behind: 1 sheds optional work, 2 also takes larger chunks, 0 undoes both."""
        self._shedding = level >= 1 and self._only_voice is None
        self.hearing.stride = 2 if level >= 2 else 1

    def finish(self) -> list[Event]:
        """Ends the stream, and settles what is pending."""
        events = self._interpret(self._watch(self.hearing.finish()))
        if self.watcher:
            events += self._interpret(self.watcher.finish(self._now))
        events += self._unless_by_heads(self.interpreter.settle(self._now))
        return [*events, *self.heads.settle(self._now)] if self.heads else events

    @property
    def _now(self) -> float:
        return self.hearing.position / RATE

    def _shed_or_resume(self) -> list[Event]:
        wanted, old = None if self._shedding else self._gallery, self.watcher
        if wanted is (old.gallery if old else None):
            return []
        self.watcher = Watcher(wanted, self._only_voice) if wanted else None
        return self._interpret([*old.finish(self._now), *old.lose_track(self._now)]) if old else []

    def _watch(self, chunks: Iterable[Heard]) -> Iterator[Heard | Reciter]:
        for heard in chunks:
            yield from self.watcher.hear(heard, self._now) if self.watcher else [heard]

    def _interpret(self, items: Iterable[Heard | Reciter]) -> list[Event]:
        events: list[Event] = []
        for item in items:
            if isinstance(item, Reciter):
                events.append(item)
            else:
                events += self._unless_by_heads(self.interpreter.hear(item, self._now))
                self.hearing.light = self.thrifty and self.interpreter.follower.at_ease
                events += self.heads.hear(item, self._now) if self.heads else []
        return events

    def _unless_by_heads(self, events: Iterable[Event]) -> Iterator[Event]:
        return (event for event in events if not (self.heads and isinstance(event, Count)))
