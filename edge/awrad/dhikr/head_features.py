"""openWakeWord's features: a speech embedding every 80 ms, as its version 0.6.0 streams them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from awrad.acoustic.model import open_session
from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError

FILES = ("melspectrogram.onnx", "embedding_model.onnx")
HOP = 1280  # samples for each frame
OVERLAP = 480  # earlier samples that the mel model needs, to go on from its last row
MEL_ROWS, MEL_BANDS, WIDTH = 76, 32, 96  # the embedding model takes rows by bands, and gives this many numbers
PCM_SCALE = 32_768  # the mel model takes floats at the scale of 16-bit samples
QUIET = 3e-4  # RMS, -70 dBFS: the room that a stream starts in, since heads are not trained on digital silence

Frames = NDArray[np.float32]
"""A row of `WIDTH` numbers for each `HOP`."""


class Network:
    """An ONNX model with one input."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        self.inputs = self._session.get_inputs()

    def __call__(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        output: NDArray[np.float32] = self._session.run(None, {self.inputs[0].name: batch})[0]
        return output


class Features:
    def __init__(self, folder: Path) -> None:
        for name in FILES:
            if not (folder / name).is_file():
                raise AwradError(f"{folder / name}: missing; awrad-export heads fetches it")
        self._mel, self._embedding = (Network(folder / name) for name in FILES)
        self._room = np.random.default_rng(0).normal(0, QUIET, RATE).astype(np.float32)
        try:
            self._room_rows = self._rows(self._room)[-MEL_ROWS:]
            self.quiet: Frames = self._embed(self._room_rows)
            """One frame of a quiet room."""
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise AwradError(f"{folder}: {' and '.join(FILES)} are not openWakeWord's feature models") from error

    def stream(self) -> Callable[[Samples], Frames]:
        """A fresh stream: call it with blocks of any length, for the frames that each completes."""
        rest, rows = self._room[-OVERLAP:], self._room_rows

        def step(samples: Samples) -> Frames:
            nonlocal rest, rows
            rest, frames = np.concatenate([rest, samples]), [self.quiet[:0]]
            # A hop at a time: the mel model floors its output 80 dB below the peak of whatever it is given.
            while len(rest) >= OVERLAP + HOP:
                rows = np.concatenate([rows, self._rows(rest[: OVERLAP + HOP])])[-MEL_ROWS:]
                rest = rest[HOP:]
                frames.append(self._embed(rows))
            return np.concatenate(frames)

        return step

    def _rows(self, samples: Samples) -> NDArray[np.float32]:
        decibels = self._mel(samples[None] * PCM_SCALE).reshape(-1, MEL_BANDS)
        return np.asarray(decibels / 10 + 2, np.float32)  # the scale that the embedding model was trained on

    def _embed(self, rows: NDArray[np.float32]) -> Frames:
        return self._embedding(rows[None, :, :, None]).reshape(1, WIDTH)
