"""Turns frames of posteriors into the few things that happened in them: sounds and pauses."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from awrad.acoustic.hearing import Heard
from awrad.acoustic.phonemes import BLANK, SOUNDS
from awrad.audio.gate import FRAME, MADD_S, RISE_DB
from awrad.audio.samples import RATE

FAINT = 0.12  # posterior: a sound this unlikely still helps when the text expects it
QUIET_DROP_DB = 16.0  # below the voice: a breath, though the room may still ring
VOICE_DECAY_DB_S = 3.0  # how fast the remembered level of the voice sinks
BREATH_S = 0.34  # of quiet: longer than the closure of a doubled stop
LATE_SOUND_S = 0.16  # after a sound, the next may still be on its way
STOP_S = 1.6  # without a sound after one that cannot be held, however loud the room
CLEAR, MURKY = 0.9, 0.6  # mean posterior of the likeliest sound in a studio, and across a room
CLARITY_SOUNDS = 8  # over which that mean is taken
HOLDABLE = frozenset(map(SOUNDS.index, "aiumnwj"))


@dataclass(frozen=True, slots=True)
class Sound:
    sample: int
    """Where in the stream the model fired."""
    best: int
    posterior: NDArray[np.float32]
    """Over the sounds, and the blank."""
    murk: float
    """From 0, when the model has lately been sure of what it heard, to 1 when it has been guessing."""


def by_murk(ends: tuple[float, float], murk: float) -> float:
    """A value between that for clear speech and that for murky speech."""
    return ends[0] + murk * (ends[1] - ends[0])


class Pause(Enum):
    """Each lasts at least so many seconds longer than a breath."""

    BREATH = 0.0
    SILENCE = 6.0  # the speaker has stopped
    ABSENCE = 45.0  # and is not just trying to remember how the verse goes on


LONGER = {Pause.BREATH: Pause.SILENCE, Pause.SILENCE: Pause.ABSENCE}


class SoundFinder:
    def __init__(self) -> None:
        self._running = BLANK  # the sound on which the last chunk ended
        self._last = Sound(0, BLANK, np.zeros(0, np.float32), 0)
        self._clarity = (CLEAR + MURKY) / 2
        self._voice_db = -np.inf
        self._loud_until = self._paused_at = 0
        self._pause: Pause | None = Pause.ABSENCE
        self.voice_end = 0
        """The sample at which the voice died away before the latest pause."""

    @property
    def silent(self) -> bool:
        return self._pause in (Pause.SILENCE, Pause.ABSENCE)

    def find(self, heard: Heard) -> Iterator[Sound | Pause]:
        levels: list[float] = heard.levels.tolist()
        self._voice_db = max(*levels, self._voice_db - VOICE_DECAY_DB_S * (heard.end - heard.start) / RATE)
        quiet = max(self._voice_db - QUIET_DROP_DB, min(heard.floor + RISE_DB, self._voice_db - RISE_DB))
        loud = [heard.start + FRAME * (i + 1) for i, level in enumerate(levels) if level > quiet]
        for sound in self._sounds(heard):
            yield from self._pauses(sound.sample, loud)
            self._last, self._pause = sound, None
            yield sound
        yield from self._pauses(heard.end, loud)
        self._loud_until = loud[-1] if loud else self._loud_until

    def _sounds(self, heard: Heard) -> Iterator[Sound]:
        """One for each run of frames with the same likeliest sound, at the run's surest frame."""
        running, self._running = self._running, BLANK
        if (posteriors := heard.posteriors) is None:
            return
        blank: list[float] = posteriors[:, BLANK].tolist()
        bests: list[int] = posteriors[:, :BLANK].argmax(1).tolist()
        peaks: list[int] = []
        continued = True  # a run that began in the last chunk has been reported
        for frame, best in enumerate(bests):
            if blank[frame] > 1 - FAINT:
                best = BLANK
            elif best != running:
                peaks.append(frame)
                continued = False
            elif not continued and blank[frame] < blank[peaks[-1]]:
                peaks[-1] = frame
            running = best
        self._running = running
        step = (heard.end - heard.start) // len(bests)
        for frame in peaks:
            self._clarity += (posteriors.item(frame, bests[frame]) - self._clarity) / CLARITY_SOUNDS
            murk = min(1.0, max(0.0, (CLEAR - self._clarity) / (CLEAR - MURKY)))
            yield Sound(heard.start + frame * step, bests[frame], posteriors[frame], murk)

    def _pauses(self, now: int, loud: list[int]) -> Iterator[Pause]:
        if self._pause is None:
            gap = (now - self._last.sample) / RATE
            loud_until = max((end for end in loud if end <= now), default=self._loud_until)
            quiet = (now - loud_until) / RATE
            if gap >= (MADD_S if self._last.best in HOLDABLE else STOP_S) or (
                gap >= LATE_SOUND_S and quiet >= BREATH_S
            ):
                self._pause, self._paused_at = Pause.BREATH, now
                self.voice_end = loud_until if quiet >= BREATH_S else self._last.sample
                yield Pause.BREATH
        elif (longer := LONGER.get(self._pause)) and now - self._paused_at >= longer.value * RATE:
            self._pause = longer
            yield longer
