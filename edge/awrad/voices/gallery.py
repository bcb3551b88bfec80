"""The voices that one encoder can tell apart."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from awrad import shipped
from awrad.errors import AwradError
from awrad.voices.encoder import Embeddings, Encoder
from awrad.voices.voice import Voice

log = logging.getLogger(__name__)


class Match(NamedTuple):
    name: str
    score: float
    """The cosine to the nearest of that voice's centroids."""


class Gallery:
    def __init__(self, encoder: Encoder, voices: Mapping[str, Voice]) -> None:
        for name, voice in voices.items():
            check_encoder(name, voice, encoder)
        self.encoder, self.voices, self.names = encoder, voices, list(voices)
        self._centroids = encoder.comparable(np.stack([voice.centroids() for voice in voices.values()]))

    @staticmethod
    def load(items: Mapping[str, bytes], encoder: Path | None = None) -> "Gallery | None":
        """From the stored voices, leaving out with a warning any that cannot be used. None if there are none."""
        if not items:
            return None
        opened, voices, faults = Encoder(encoder or shipped.VOICE_ENCODER), {}, []
        for name, data in items.items():
            try:
                voices[name] = check_encoder(name, Voice.from_bytes(name, data), opened)
            except AwradError as error:
                faults.append(error)
        if faults:
            log.warning("%d of %d voices are left out: %s", len(faults), len(items), faults[0])
        return Gallery(opened, voices) if voices else None

    def nearest(self, embedding: Embeddings, few: int = 1) -> list[Match]:
        scores = (self._centroids @ self.encoder.comparable(embedding)).max(1)
        return [Match(self.names[i], round(float(scores[i]), 3)) for i in np.argsort(-scores, kind="stable")[:few]]

    def name_of(self, best: Match) -> str | None:
        """None for a stranger."""
        return best.name if best.score >= self.encoder.threshold else None


def check_encoder(name: str, voice: Voice, encoder: Encoder) -> Voice:
    if (voice.encoder, voice.crops.shape[1]) != (encoder.fingerprint, encoder.size):
        raise AwradError(f"the voice {name!r} belongs to the encoder {voice.encoder}, not to {encoder.fingerprint}")
    return voice
