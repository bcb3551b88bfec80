"""Draws rows of speech for the phoneme network: one voice's clips joined by pauses, at a pace from slow to rushed."""

import random
from collections import Counter
from typing import NamedTuple

import numpy as np

from awrad.audio.samples import RATE, Samples
from awrad_export.network import HOP
from awrad_export.training.shards import Clip

MIX = {"pro": 0.72, "amateur": 0.08, "words": 0.07, "tts": 0.11}  # of rows, by group
OTHER_GROUP, SILENT = 0.1, 0.02  # of rows
EVENNESS = 0.7  # a voice is drawn in proportion to its length to this power
FASTEST = 3.0  # times the recorded pace
TAIL = 40  # frames left free for the network's delay
TRIES = 24  # clips offered to a row
TRIM = RATE // 20  # samples cut from each end of a clip, in a row without pauses
SHORT = 4 * RATE  # samples: such a clip may be repeated, like dhikr


class Row(NamedTuple):
    audio: Samples
    pace: float
    label: list[str]


class Rows:
    def __init__(self, voices: dict[str, list[Clip]]) -> None:
        self._voices = list(voices.values())
        seconds = [sum(len(clip.pcm) for clip in clips) / RATE for clips in self._voices]
        groups, totals = [clips[0].group for clips in self._voices], Counter[str]()
        for group, length in zip(groups, seconds, strict=True):
            totals[group] += length**EVENNESS
        self._weights = [
            MIX.get(g, OTHER_GROUP) * s**EVENNESS / totals[g] for g, s in zip(groups, seconds, strict=True)
        ]
        self._phonemes_a_second = [sum(len(c.label) for c in v) / s for v, s in zip(self._voices, seconds, strict=True)]

    def draw(self, frames: int, natural: bool) -> Row:
        """A row that fits in `frames` once its pace is changed."""
        (voice,) = random.choices(range(len(self._voices)), self._weights)
        hurried = min(FASTEST, max(0.85, random.uniform(6, 19) / self._phonemes_a_second[voice]))
        pace = 1.0 if natural else random.uniform(0.75, 1.15) if random.random() < 0.4 else hurried
        audio, label = np.zeros(int((frames - TAIL) * pace) * HOP, np.float32), []
        at, clip = random.choice([0, random.randrange(3 * RATE // 2)]), None
        gapless, repeats = random.random() < 0.3, random.random() < 0.15
        for _ in range(0 if random.random() < SILENT else TRIES):
            if not (clip and repeats and len(clip.pcm) < SHORT and random.random() < 0.7):
                clip = random.choice(self._voices[voice])
            part = clip.audio[TRIM:-TRIM] if gapless else clip.audio
            if at + len(part) <= len(audio):
                audio[at : at + len(part)] = part
                at += len(part) + (0 if gapless else int(random.expovariate(1 / 0.44) * RATE * pace))
                label += clip.label
        return Row(audio[: at + RATE // 2], pace, label)
