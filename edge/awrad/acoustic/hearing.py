"""Cuts a stream into the model's chunks, and runs the model on those that the gate admits."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from awrad.acoustic.model import AcousticModel
from awrad.acoustic.phonemes import BLANK, sound_of
from awrad.audio.gate import Gate, Levels, measure
from awrad.audio.samples import RATE, Samples

PRE_ROLL = 3 * RATE // 10  # samples: a first phoneme can be too soft to open the gate
PADDING = RATE // 2  # samples of silence that bring out the last phonemes of a stream


@dataclass(frozen=True, slots=True)
class Heard:
    """One chunk of a stream."""

    start: int
    end: int
    levels: Levels
    floor: float
    """The room's level in dBFS."""
    posteriors: NDArray[np.float32] | None
    """A row for each frame, and a column for each sound and the blank. None while the model rests."""
    samples: Samples


class Hearing:
    def __init__(self, model: AcousticModel) -> None:
        self._chunk = model.chunk
        self._step = model.stream()  # its state carries across closed stretches: a cold start hears less
        self._merge = np.eye(BLANK + 1, dtype=np.float32)[[sound_of(token) for token in model.tokens]]
        self._gate = Gate(model.chunk)
        self._waiting: deque[tuple[int, Samples, Levels]] = deque()
        self._rest: Samples = np.zeros(0, np.float32)
        self._admitted = 0  # of those waiting
        self.stride = 1
        """Chunks in each step of the model. Two cost less, and answer later."""
        self.light = False
        """Whether a rough hearing will do for the next step. It lapses, since speech may be held back downstream."""
        self.position = 0
        """Samples taken so far, in whole chunks."""

    def feed(self, samples: Samples) -> Iterator[Heard]:
        samples = np.concatenate([self._rest, samples], dtype=np.float32)  # a copy, since chunks are kept
        whole = len(samples) - len(samples) % self._chunk
        self._rest = samples[whole:]
        for chunk in samples[:whole].reshape(-1, self._chunk):
            levels = measure(chunk)
            self._waiting.append((self.position, chunk, levels))
            self.position += self._chunk
            if self._gate.admits(chunk, levels):
                self._admitted = len(self._waiting)
            yield from self._release(self.stride)

    def finish(self) -> Iterator[Heard]:
        yield from self.feed(np.zeros(PADDING + -(len(self._rest) + PADDING) % self._chunk, np.float32))
        yield from self._release(1)

    def _release(self, stride: int) -> Iterator[Heard]:
        while self._admitted and len(self._waiting) >= stride:
            taken = [self._waiting.popleft() for _ in range(stride)]
            self._admitted = max(0, self._admitted - stride)
            log_probs = self._step(np.concatenate([chunk for _, chunk, _ in taken]), self.light)
            rows, self.light = np.exp(log_probs).dot(self._merge), False
            for (start, chunk, levels), posteriors in zip(taken, rows.reshape(stride, -1, BLANK + 1), strict=True):
                if min(posteriors[:, BLANK].tolist()) < 0.5:  # with cold caches, thrice as quick as NumPy
                    self._gate.heard_phoneme(levels)
                yield Heard(start, start + self._chunk, levels, self._gate.floor, posteriors, chunk)
        while not self._admitted and (len(self._waiting) - 1) * self._chunk >= PRE_ROLL:
            start, chunk, levels = self._waiting.popleft()
            yield Heard(start, start + self._chunk, levels, self._gate.floor, None, chunk)
