"""One enrolled voice, and the bytes in which it is kept. docs/voices.md describes them."""

import struct
import unicodedata
from dataclasses import dataclass

import numpy as np

from awrad.errors import AwradError
from awrad.voices.encoder import Embeddings, average

KIND = "voice"  # of item, in the store
FORMAT = 1
HEADER = struct.Struct("<B16sH")  # format, the encoder's fingerprint, the size of an embedding
CENTROIDS = 3  # for each voice: a person sounds different in another room, or another mood
MAX_CROPS = 90  # kept of a voice, the latest: up to half an hour of speech
MAX_NAME = 100  # characters
ROUNDS = 10  # of k-means: so few points settle sooner


@dataclass(frozen=True)
class Voice:
    encoder: str
    crops: Embeddings

    def to_bytes(self) -> bytes:
        return HEADER.pack(FORMAT, self.encoder.encode(), self.crops.shape[1]) + self.crops.astype("<f4").tobytes()

    @staticmethod
    def from_bytes(name: str, data: bytes) -> "Voice":
        if data[:1] > bytes([FORMAT]):
            raise AwradError(f"the voice {name!r} was enrolled by a later release of Awrad; upgrade")
        try:
            _, encoder, size = HEADER.unpack_from(data)
            voice = Voice(encoder.decode(), np.frombuffer(data, "<f4", offset=HEADER.size).reshape(-1, size))
            if not len(voice.crops) or not np.isfinite(voice.crops).all():
                raise ValueError
        except (struct.error, ValueError) as error:
            raise AwradError(f"the voice {name!r} is damaged: forget it, and enrol it again") from error
        return voice

    def with_more(self, crops: Embeddings) -> "Voice":
        return Voice(self.encoder, np.concatenate([self.crops, crops])[-MAX_CROPS:])

    def centroids(self) -> Embeddings:
        """Spherical k-means, from the crops furthest apart. A published gallery's own centroids stay as they are."""
        crops = self.crops
        if len(crops) <= CENTROIDS:
            return np.resize(crops, (CENTROIDS, crops.shape[1]))
        centres = mean = average(crops)[None]
        while len(centres) < CENTROIDS:
            centres = np.vstack([centres, crops[(crops @ centres.T).max(1).argmin()]])
        for _ in range(ROUNDS):
            nearest = (crops @ centres.T).argmax(1)
            # The mean counts as one more crop in each, which steadies a centroid that has few.
            centres = np.stack([average([*mean, *crops[nearest == index]]) for index in range(CENTROIDS)])
        return centres


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= MAX_NAME or any(
        unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name
    ):
        raise AwradError(f"the name {name[:MAX_NAME]!r} must be 1 to {MAX_NAME} characters of plain text on one line")
    return name
