"""What the daemon needs of a microphone, or of a recording that stands in for one."""

from collections.abc import Generator
from typing import Protocol

from awrad.audio.samples import Samples


class Source(Protocol):
    name: str
    lag: float
    """Seconds for which the last block waited to be taken."""
    dropped: float
    """Seconds of audio lost so far."""

    def blocks(self) -> Generator[Samples, None, None]:
        """Closing the result closes the source. A source that fails raises `AwradError`."""

    def stop(self) -> None:
        """From any thread: hear no more. `blocks` ends after what was already heard."""
