"""What the pipeline reports. docs/events.md is the contract."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class Event:
    type: ClassVar[str]
    at: float
    """The end, in seconds from the start of the stream, of the last audio that the decision used."""

    def as_json(self) -> dict[str, Any]:
        return {"type": self.type, **asdict(self)}


def band(confidence: float) -> str:
    """How clearly the words were heard, which says nothing of how well they were recited."""
    return "green" if confidence >= 0.8 else "yellow" if confidence >= 0.6 else "red"


@dataclass(frozen=True)
class Place(Event):
    surah: int
    ayah: int
    confidence: float

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"band": band(self.confidence)}


@dataclass(frozen=True)
class Word(Place):
    type = "word"
    word: int
    start: float


@dataclass(frozen=True)
class Verse(Place):
    type = "verse"


@dataclass(frozen=True)
class Lost(Event):
    """Speech goes on, but it is no longer the text at the last word shown."""

    type = "lost"


@dataclass(frozen=True)
class Idle(Event):
    """The reciter has stopped."""

    type = "idle"


@dataclass(frozen=True)
class Flag(Event):
    """The reciter left the order of the text. It says nothing of tajweed."""

    type = "flag"
    kind: str
    """`skipped_word`, `skipped_verse`, `repeat` or `slip`."""
    surah: int
    ayah: int
    word: int
    to: str | None = None
    """For a slip, the look-alike verse."""
    cleared: bool = False
    """The reciter has since corrected this."""


@dataclass(frozen=True)
class Formula(Event):
    type = "formula"
    name: str


@dataclass(frozen=True)
class Count(Event):
    type = "count"
    phrase: str
    delta: int
    total: int


@dataclass(frozen=True)
class Target(Event):
    """A phrase has reached its target in a routine."""

    type = "target"
    routine: str
    phrase: str
    target: int
    complete: bool
    """So has every other phrase of the routine."""


@dataclass(frozen=True)
class Reciter(Event):
    """Who is speaking from now on."""

    type = "reciter"
    name: str | None
    """None for a stranger."""
    score: float
