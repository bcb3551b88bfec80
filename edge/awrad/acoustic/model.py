"""What the pipeline needs of an acoustic model, and the streaming ONNX model that ships."""

import json
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from awrad.audio.samples import Samples
from awrad.errors import AwradError

LogProbs = NDArray[np.float32]
"""A row for each frame and a column for each token."""

BLANK_TOKEN = "<blank>"
AUDIO, LIGHT = "audio", "light"  # a streaming model's inputs, besides its caches
ALL_FRAMES = 1 << 20


class Step(Protocol):
    def __call__(self, samples: Samples, light: bool = False) -> LogProbs:
        """With `light`, a model that has a cheaper and rougher way to hear uses it for these samples."""


class AcousticModel(Protocol):
    tokens: list[str]
    chunk: int
    """Samples in each step."""
    frame: int
    """Samples for each row of output."""
    delay: int
    """Samples from the start of a word until its first phoneme fires."""

    def stream(self) -> Step:
        """A fresh stream: call it with one chunk after another, or with two at a time."""


def _has_vnni() -> bool:
    processor = Path("/proc/cpuinfo")
    return processor.exists() and "_vnni" in processor.read_text()


def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # more threads cost more CPU than they save in time
    # Without this, int8 products saturate on x86 processors that lack VNNI. With VNNI it only costs time.
    options.add_session_config_entry("session.x64quantprecision", "0" if _has_vnni() else "1")
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise AwradError(f"{path}: cannot load the model: {str(error).splitlines()[0]}") from error


def described(session: onnxruntime.InferenceSession, path: Path, kind: str, *keys: str) -> list[Any]:
    """What an export says of itself under each key."""
    metadata = session.get_modelmeta().custom_metadata_map
    try:
        return [json.loads(metadata[key]) for key in keys]
    except (KeyError, ValueError) as error:
        raise AwradError(f"{path}: not {kind} made by awrad-export") from error


class StreamingModel:
    """Takes a chunk and its caches; gives log-probabilities, then arrays whose last rows are the next caches."""

    def __init__(self, path: Path, session: onnxruntime.InferenceSession | None = None) -> None:
        self._session = session or open_session(path)
        keys = ("tokens", "chunk_samples", "frame_samples", "delay_samples")
        self.tokens, self.chunk, self.frame, self.delay = described(self._session, path, "an acoustic model", *keys)

    def stream(self) -> Step:
        inputs = {node.name: node.shape for node in self._session.get_inputs()}
        outputs = [node.name for node in self._session.get_outputs()]
        modes = [{LIGHT: np.array(frames)} if LIGHT in inputs else {} for frames in (0, ALL_FRAMES)]
        caches = {name: np.zeros(shape, np.float32) for name, shape in inputs.items() if name not in (AUDIO, LIGHT)}
        tails = [(name, slice(-len(cache), None)) for name, cache in caches.items()]

        def step(samples: Samples, light: bool = False) -> LogProbs:
            log_probs: LogProbs
            log_probs, *grown = self._session.run(outputs, {AUDIO: samples, **modes[light], **caches})
            caches.update((cache, rows[tail]) for (cache, tail), rows in zip(tails, grown, strict=True))
            return log_probs

        return step
