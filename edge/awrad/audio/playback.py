"""Delivers a recording in real time, as a microphone would."""

import time
from collections.abc import Generator
from itertools import chain
from pathlib import Path

import numpy as np

from awrad.audio import files
from awrad.audio.samples import RATE, Samples

BLOCK = RATE * 8 // 100


class Playback:
    """A `Source`. After a pause it goes on from where it was."""

    def __init__(self, path: Path) -> None:
        """A file that cannot be read at all fails here, before anything is started."""
        blocks = files.read(path)
        first = next((block for block in blocks if len(block)), np.zeros(0, np.float32))
        self._pieces = (
            block[start : start + BLOCK] for block in chain([first], blocks) for start in range(0, len(block), BLOCK)
        )
        self._stopped = False
        self.name = "recording"
        self.lag = self.dropped = 0.0

    def blocks(self) -> Generator[Samples, None, None]:
        due, self._stopped = time.monotonic(), False
        for piece in self._pieces:
            due += len(piece) / RATE
            time.sleep(max(0.0, due - time.monotonic()))
            self.lag = time.monotonic() - due
            yield piece
            if self._stopped:
                return

    def stop(self) -> None:
        self._stopped = True
