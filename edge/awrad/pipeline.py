"""Samples in, events out. Synchronous, with no I/O and no clock: time is a count of samples."""

from collections.abc import Iterable
from dataclasses import dataclass

from awrad import shipped
from awrad.acoustic.hearing import Heard, Hearing
from awrad.acoustic.model import AcousticModel, StreamingModel
from awrad.audio.samples import RATE, Samples
from awrad.dhikr.phrases import built_in
from awrad.events import Event
from awrad.interpreter import Interpreter, Language
from awrad.quran.lexicon import Lexicon


@dataclass(frozen=True)
class Models:
    acoustic: AcousticModel
    language: Language

    @staticmethod
    def load() -> "Models":
        return Models(StreamingModel(shipped.PHONEME_MODEL), Language(Lexicon(shipped.LEXICON), built_in()))


class Pipeline:
    """One stream. Its events do not depend on how the samples are cut into blocks."""

    def __init__(self, models: Models) -> None:
        self._hearing = Hearing(models.acoustic)
        self._interpreter = Interpreter(models.language, models.acoustic.delay)

    def feed(self, samples: Samples) -> list[Event]:
        return self._interpret(self._hearing.feed(samples))

    def economise(self, level: int) -> None:
        """For a processor that is falling behind: 1 sheds optional work, 2 also takes larger chunks, 0 undoes both."""
        self._hearing.stride = 2 if level >= 2 else 1

    def finish(self) -> list[Event]:
        """Ends the stream, and settles what is pending."""
        return [*self._interpret(self._hearing.finish()), *self._interpreter.settle(self._hearing.position / RATE)]

    def _interpret(self, chunks: Iterable[Heard]) -> list[Event]:
        return [event for heard in chunks for event in self._interpreter.hear(heard, self._hearing.position / RATE)]
