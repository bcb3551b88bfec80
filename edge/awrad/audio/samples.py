"""The one audio format inside Awrad, and conversion to it."""

import numpy as np
import soxr
from numpy.typing import NDArray

RATE = 16_000
LOUDEST = 2.0**32  # floats may be scaled as integers are; anything beyond is damage
Samples = NDArray[np.float32]
"""Mono audio at `RATE`, full scale being 1."""


class Converter:
    """Turns a stream of any rate and channel count into `Samples`."""

    def __init__(self, rate: float, channels: int) -> None:
        self._resampler = soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None
        self._agreement = np.zeros(channels)

    def convert(self, frames: NDArray[np.float32]) -> Samples:
        """`frames` has one column for each channel."""
        if not np.abs(frames).max(initial=0) <= LOUDEST:  # so written that NaN fails; looking is cheaper than curing
            frames = np.where(np.abs(frames) <= LOUDEST, frames, 0)
        if len(self._agreement) == 1:
            return self._resample(frames[:, 0], last=False)
        # A channel wired in opposite polarity would cancel the first in a plain mean.
        self._agreement += frames[:, 0] @ frames
        weights = np.copysign(1 / len(self._agreement), self._agreement, dtype=np.float32)
        return self._resample(frames @ weights, last=False)

    def flush(self) -> Samples:
        return self._resample(np.zeros(0, np.float32), last=True)

    def _resample(self, mono: Samples, last: bool) -> Samples:
        return self._resampler.resample_chunk(np.ascontiguousarray(mono), last) if self._resampler else mono
