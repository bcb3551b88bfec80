"""Counts with keyword heads: a threshold, a refractory period, and long phrases over their openings."""

import math
from collections import Counter as Totals
from collections.abc import Iterator

import numpy as np

from awrad.acoustic.hearing import Heard
from awrad.audio.samples import RATE, Samples
from awrad.dhikr.head_features import HOP
from awrad.dhikr.heads import Head, Heads
from awrad.events import Count

WINDOW_REST = 0.5  # of its window, the least that a head rests: one saying stays longer in a wider window
WORD_S = 0.6  # for each word, said slowly: a long phrase can begin before its head's window does


class HeadCounter:
    """One stream. What the gate keeps out is cut from it, so its times are samples that the heads have heard."""

    def __init__(self, heads: Heads) -> None:
        self._heads, self._step = heads, heads.features.stream()
        self._history = heads.features.quiet.repeat(max(head.frames for head in heads.heads), axis=0)
        self._now = 0
        self._resting: dict[Head, float] = {}  # until when
        self._latest: dict[Head, int] = {}  # counts that may yet turn out to open something longer
        self._totals: Totals[str] = Totals()

    def hear(self, heard: Heard, at: float) -> Iterator[Count]:
        if heard.posteriors is not None:
            yield from self._listen(heard.samples, at)

    def settle(self, at: float) -> Iterator[Count]:
        """Scores the last part of a frame, and makes every count final."""
        yield from self._listen(np.zeros(HOP - 1, np.float32), at)
        self._latest.clear()

    def _listen(self, samples: Samples, at: float) -> Iterator[Count]:
        for frame in self._step(samples):
            self._history = np.vstack([self._history[1:], frame])
            self._now += HOP
            for head in self._heads.heads:
                if self._now >= self._resting.get(head, 0) and head.score(self._history) >= head.threshold:
                    yield from self._fire(head, at)

    def _fire(self, head: Head, at: float) -> Iterator[Count]:
        until = self._now + self._heads.refractory_s * RATE
        began = self._now - len(head.words) * WORD_S * RATE
        for shorter in filter(head.suppresses, self._heads.heads):
            self._resting[shorter] = max(until, self._resting.get(shorter, 0))
            if self._latest.pop(shorter, -math.inf) >= began:
                yield self._count(shorter, -1, at)
        self._resting[head] = max(until, self._now + WINDOW_REST * head.frames * HOP)
        self._latest[head] = self._now
        yield self._count(head, 1, at)

    def _count(self, head: Head, delta: int, at: float) -> Count:
        self._totals[head.phrase] += delta
        return Count(at, head.phrase, delta, self._totals[head.phrase])
