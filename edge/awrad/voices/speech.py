"""Picks the speech out of a stream, so that a voice is never judged by its room's silence."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from awrad.acoustic.hearing import Heard, Hearing
from awrad.acoustic.model import AcousticModel
from awrad.acoustic.phonemes import BLANK
from awrad.audio.gate import MADD_DROP_DB
from awrad.audio.samples import RATE, Samples

HELD_S = 2.0  # after a phoneme, a level that holds is still the voice; later it may be the room


class SpeechPicker:
    def __init__(self) -> None:
        self._held_until, self._level = 0, 0.0

    def is_speech(self, heard: Heard) -> bool:
        if heard.posteriors is None:
            return False
        if heard.posteriors[:, BLANK].min() < 0.5:
            self._held_until, self._level = heard.end + round(HELD_S * RATE), float(heard.levels.max())
            return True
        return heard.start < self._held_until and float(np.median(heard.levels)) > self._level - MADD_DROP_DB


def speech_in(blocks: Iterable[Samples], model: AcousticModel) -> Iterator[Samples]:
    hearing, picker = Hearing(model), SpeechPicker()
    for chunks in chain(map(hearing.feed, blocks), [hearing.finish()]):
        yield from (heard.samples for heard in chunks if picker.is_speech(heard))
