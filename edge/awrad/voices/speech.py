"""Picks the speech out of a stream, so that a voice is never judged by its room's silence."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from awrad.acoustic.hearing import Heard, Hearing
from awrad.acoustic.model import AcousticModel
from awrad.acoustic.phonemes import BLANK
from awrad.audio.gate import MADD_DROP_DB
from awrad.audio.samples import RATE, Samples

HELD_S = 2.0  # after a phoneme, a level that holds is still the voice; later it may be the room


class SpeechPicker:
    """Is told the samples, then what was heard in them, which comes later."""

    def __init__(self, position: int = 0) -> None:
        self._blocks: deque[Samples] = deque()
        self._start = position  # of the first block
        self._held_until, self._level = 0, 0.0

    def keep(self, samples: Samples) -> None:
        self._blocks.append(samples.astype(np.float32))  # a copy: the caller may reuse its buffer

    def pick(self, heard: Heard) -> Samples:
        """The chunk's samples if they are speech, or else none."""
        samples = self._take(heard.end)
        if heard.posteriors is None:
            return samples[:0]
        if heard.posteriors[:, BLANK].min() < 0.5:
            self._held_until, self._level = heard.end + round(HELD_S * RATE), float(heard.levels.max())
            return samples
        held = heard.start < self._held_until and np.median(heard.levels) > self._level - MADD_DROP_DB
        return samples if held else samples[:0]

    def _take(self, end: int) -> Samples:
        parts = [np.zeros(0, np.float32)]
        while self._blocks and self._start < end:
            block = self._blocks.popleft()
            parts.append(block[: end - self._start])
            self._start += len(parts[-1])
            if len(rest := block[len(parts[-1]) :]):
                self._blocks.appendleft(rest)
        return np.concatenate(parts)


def speech_in(blocks: Iterable[Samples], model: AcousticModel) -> Iterator[Samples]:
    hearing, picker = Hearing(model), SpeechPicker()
    for block in blocks:
        picker.keep(block)
        yield from map(picker.pick, hearing.feed(block))
    yield from map(picker.pick, hearing.finish())
