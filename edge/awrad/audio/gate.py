"""Decides, a chunk at a time, whether the model needs to listen."""

from collections import deque

import numpy as np
import webrtcvad
from numpy.typing import NDArray

from awrad.audio.samples import RATE, Samples

FRAME = 320  # samples: 20 ms, one of the three lengths that WebRTC's detector takes
BAND = slice(4, 80)  # 50 Hz bins from 200 Hz to 4 kHz: speech, without hum and rumble
SILENCE_DB = -100.0  # given to digital silence
FLOOR_S = 3.0  # the room's level is the quietest moment of this long
RISE_DB = 5.0  # above the room; steady noise wavers by less
RISEN_FRAMES = 2  # a click is shorter
VAD_PEAK = 16_000  # WebRTC's detector drops quiet speech, so it hears every chunk at this peak
HANGOVER_S = 1.0  # covers the model's delay, and the gap before a late last phoneme
MADD_S = 10.0  # a held vowel gives no phoneme for up to this long
MADD_DROP_DB = 12.0  # a held vowel stays this close to the level at which it began

Levels = NDArray[np.float32]
"""dBFS in the speech band, one for each `FRAME`."""


def measure(chunk: Samples) -> Levels:
    band = np.fft.rfft(chunk.reshape(-1, FRAME) * _WINDOW)[:, BAND].view(np.float32)
    levels: Levels = 10 * np.log10(np.vecdot(band, band) + 10 ** (SILENCE_DB / 10))
    return levels


_WINDOW = (np.hanning(FRAME) * np.sqrt(16 / 3) / FRAME).astype(np.float32)


class Gate:
    """Opens on a rise in level that sounds like a voice; closes when the model has stopped hearing phonemes."""

    def __init__(self, chunk: int) -> None:
        self._seconds = chunk / RATE
        # Until the room has been heard, anything may be speech.
        self._lows = deque([SILENCE_DB], maxlen=round(FLOOR_S / self._seconds))
        self._vad = webrtcvad.Vad(0)
        self._since_voice = self._since_phoneme = MADD_S
        self._phoneme_level = 0.0

    @property
    def floor(self) -> float:
        return min(self._lows)

    def admits(self, chunk: Samples, levels: Levels) -> bool:
        self._since_voice += self._seconds
        self._since_phoneme += self._seconds
        ordered: list[float] = sorted(levels.tolist())
        loud, floor = ordered[-RISEN_FRAMES], self.floor
        self._lows.append(ordered[len(ordered) // 4])
        madd = self._since_phoneme < MADD_S and loud > self._phoneme_level - MADD_DROP_DB
        if madd or (loud > floor + RISE_DB and self._voiced(chunk)):
            self._since_voice = 0
        return min(self._since_voice, self._since_phoneme) <= HANGOVER_S

    def heard_phoneme(self, levels: Levels) -> None:
        self._since_phoneme, self._phoneme_level = 0, max(*levels.tolist(), self.floor + RISE_DB)

    def _voiced(self, chunk: Samples) -> bool:
        centred = chunk - chunk.mean()
        pcm = (centred * (VAD_PEAK / max(np.abs(centred).max(), 1e-9))).astype(np.int16)
        return any(self._vad.is_speech(frame.tobytes(), RATE) for frame in pcm.reshape(-1, FRAME))
