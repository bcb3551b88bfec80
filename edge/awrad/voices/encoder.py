"""Turns speech into embeddings, which lie close together for one voice."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from awrad.acoustic.model import described, open_session
from awrad.audio.samples import RATE, Samples

CROP_S = 20  # the longest that an ECAPA encoder hears at once, as in the 362-reciter model's training
SHORTEST_S = 0.6  # of speech: less says nothing of a voice

Embeddings = NDArray[np.float32]
"""The last axis is the embedding."""


def unit(embeddings: Embeddings) -> Embeddings:
    scaled: Embeddings = embeddings / np.maximum(np.linalg.norm(embeddings, axis=-1, keepdims=True), 1e-9)
    return scaled


class Encoder:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        keys = ("fingerprint", "size", "threshold", "whitening")
        fingerprint, size, threshold, whitening = described(self._session, path, "a voice encoder", *keys)
        self.fingerprint: str = fingerprint
        self.size: int = size
        self.threshold: float = threshold
        """The least score at which a voice is named."""
        self._whitening = None if whitening is None else np.array(whitening, np.float32)

    def embed(self, speech: Samples) -> Embeddings:
        embedding: Embeddings = self._session.run(None, {"audio": speech})[0]
        return embedding

    def embed_crops(self, speech: Samples, least: int = 1) -> Embeddings:
        """A row for each of `least` or more equal crops."""
        crops = np.array_split(speech, max(least, -(-len(speech) // (CROP_S * RATE))))
        return np.stack([self.embed(crop) for crop in crops])

    def comparable(self, embeddings: Embeddings) -> Embeddings:
        """Plays down what all of a cohort's voices share, where the export had one. Compare only these."""
        if self._whitening is None:
            return embeddings
        return unit((embeddings - self._whitening[0]) @ self._whitening[1:])


def average(embeddings: Iterable[Embeddings]) -> Embeddings:
    return unit(np.sum(list(embeddings), axis=0))
