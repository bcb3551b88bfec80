"""Keeps track of who is speaking in a stream, and can silence everyone but one person."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from awrad.acoustic.hearing import Heard
from awrad.audio.samples import RATE, Samples
from awrad.events import Reciter
from awrad.voices.encoder import SHORTEST_S, Embeddings, average
from awrad.voices.gallery import Gallery
from awrad.voices.speech import SpeechPicker

WINDOW_S = 2.8  # of speech in each embedding, about as in the encoder's training
EVERY_S = 6.0  # of speech between embeddings, which keeps their cost under a tenth of the pipeline's
GUARDED_EVERY_S = 3.0  # the same under "only my voice", where no phrase may fit between two windows
TURN_WINDOWS = 6  # the latest, about 20 s, are averaged
SAME_VOICE = 0.5  # of the encoder's threshold: 3 s of one voice are seldom less like the rest of its turn
PATIENCE = 4  # windows: a turn that has no name by then is a stranger's
PAUSE_S = 2.0  # without speech: what there is gets judged, since no more may come
GONE_S = 15.0  # without speech: the next to speak may be anyone
HOLD_S = 60.0  # the longest that a chunk waits for its voice to be known


class Watcher:
    """Takes chunks in order, and gives them back in order, with a `Reciter` wherever the voice changes.

    With `only`, a chunk of speech waits until its voice is known, and comes back silent if that is another's.
    """

    def __init__(self, gallery: Gallery, only: str | None) -> None:
        self.gallery, self._only = gallery, only
        self._picker = SpeechPicker()
        self._window: Samples = np.zeros(0, np.float32)
        self._turn: deque[Embeddings] = deque(maxlen=TURN_WINDOWS)
        self._unjudged, self._due = 0, WINDOW_S * RATE  # samples of speech
        self._spoke_at = 0
        self._doubtful: list[Heard] = []  # judged, in a turn that has no name yet
        self._waiting: list[Heard] = []
        self._said: Reciter | None = None

    def hear(self, heard: Heard, at: float) -> Iterator[Heard | Reciter]:
        if self._picker.is_speech(heard):
            self._window = np.concatenate([self._window, heard.samples])[-round(WINDOW_S * RATE) :]
            self._unjudged += len(heard.samples)
            self._spoke_at = heard.end
        if self._only is not None and (self._unjudged or self._doubtful):
            self._waiting.append(heard)
        else:
            yield heard
        quiet = (heard.end - self._spoke_at) / RATE
        if self._unjudged >= self._due:
            yield from self._judge(at)
        elif quiet >= PAUSE_S:
            yield from self._pause(at)
        if quiet >= GONE_S or (self._doubtful and heard.end - self._doubtful[0].start >= HOLD_S * RATE):
            yield from self._release(mine=False)
        if quiet >= GONE_S:
            yield from self.lose_track(at)

    def finish(self, at: float) -> Iterator[Heard | Reciter]:
        yield from self._pause(at)
        yield from self._release(mine=False)

    def lose_track(self, at: float) -> Iterator[Reciter]:
        if self._said and self._said.name is not None:
            yield from self._say(Reciter(at, None, 0.0))

    def _pause(self, at: float) -> Iterator[Heard | Reciter]:
        if self._unjudged and len(self._window) < SHORTEST_S * RATE:
            self._waiting = list(map(_silenced, self._waiting))
            if not self._doubtful:
                yield from self._release(mine=False)
        elif self._unjudged and (self._only is not None or self._due == WINDOW_S * RATE):
            yield from self._judge(at)
        self._window, self._unjudged, self._due = self._window[:0], 0, WINDOW_S * RATE

    def _judge(self, at: float) -> Iterator[Heard | Reciter]:
        latest = self.gallery.encoder.embed(self._window)
        self._unjudged, self._due = 0, (EVERY_S if self._only is None else GUARDED_EVERY_S) * RATE
        if self._turn and self._changed(latest):
            self._turn.clear()
            yield from map(_silenced, self._doubtful)
            self._doubtful = []
        self._turn.append(latest)
        (best,) = self.gallery.nearest(average(self._turn))
        reciter = Reciter(at, self.gallery.name_of(best), best.score)
        if reciter.name is not None and reciter.name == self._only:
            yield from self._say(reciter)
            yield from self._release(mine=True)
            return
        if reciter.name is None and len(self._turn) < PATIENCE:
            self._doubtful, self._waiting = self._doubtful + self._waiting, []
        else:
            yield from self._release(mine=False)
        yield from self._say(reciter)

    def _changed(self, latest: Embeddings) -> bool:
        encoder = self.gallery.encoder
        likeness = encoder.comparable(latest) @ encoder.comparable(average(self._turn))
        return float(likeness) < SAME_VOICE * encoder.threshold

    def _release(self, mine: bool) -> Iterator[Heard]:
        held, self._doubtful, self._waiting = self._doubtful + self._waiting, [], []
        yield from held if mine else map(_silenced, held)

    def _say(self, reciter: Reciter) -> Iterator[Reciter]:
        if self._said is None or self._said.name != reciter.name:
            self._said = reciter
            yield reciter


def _silenced(heard: Heard) -> Heard:
    levels = np.full_like(heard.levels, heard.floor)
    return replace(heard, levels=levels, posteriors=None, samples=np.zeros_like(heard.samples))
