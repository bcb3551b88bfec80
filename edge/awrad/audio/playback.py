"""Delivers a recording in real time, as a microphone would."""

import time
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from awrad.audio import files
from awrad.audio.samples import RATE, Samples

BLOCK = RATE * 8 // 100


def play(path: Path) -> Generator[Samples, None, None]:
    """A file that cannot be read at all fails here, before anything is started."""
    blocks = files.read(path)
    first = next((block for block in blocks if len(block)), np.zeros(0, np.float32))
    return _paced(chain([first], blocks))


def _paced(blocks: Iterator[Samples]) -> Generator[Samples, None, None]:
    due = time.monotonic()
    for block in blocks:
        for start in range(0, len(block), BLOCK):
            piece = block[start : start + BLOCK]
            due += len(piece) / RATE
            time.sleep(max(0.0, due - time.monotonic()))
            yield piece
