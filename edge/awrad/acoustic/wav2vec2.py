"""An exported wav2vec2 as an acoustic model. It is not causal, so each chunk is heard inside a longer window."""

from pathlib import Path

import numpy as np
import onnxruntime

from awrad.acoustic.model import LogProbs, Step, described, open_session
from awrad.audio.samples import Samples

INPUT = "input_values"
FRAME = 320  # samples between frames
SPAN = 400  # samples in a frame
CHUNK = 48 * FRAME  # 0.96 s: under the gate's hangover, so that the chunk after speech brings out its end
BEHIND = 128 * FRAME  # 2.56 s of context: the cost grows with it
AHEAD = 20 * FRAME  # 0.4 s of context: at 0.48 s, last sounds come after their pause, and counts are lost


class Wav2Vec2Model:
    chunk, frame, delay = CHUNK, FRAME, AHEAD

    def __init__(self, path: Path, session: onnxruntime.InferenceSession | None = None) -> None:
        self._session = session or open_session(path)
        self._masked = len(self._session.get_inputs()) > 1
        self.tokens, self._normalise = described(self._session, path, "a wav2vec2 model", "tokens", "normalise")

    def whole(self, audio: Samples) -> LogProbs:
        if self._normalise:
            audio = (audio - audio.mean()) / np.sqrt(audio.var() + 1e-7)
        mask = {"attention_mask": np.ones((1, len(audio)), np.int64)} if self._masked else {}
        logits: LogProbs = self._session.run(None, {INPUT: audio[None], **mask})[0][0]
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)

    def stream(self) -> Step:
        """Windows start on a frame, so each frame is given once: the one that began `AHEAD` samples earlier."""
        past: Samples = np.zeros(AHEAD, np.float32)

        def step(samples: Samples, light: bool = False) -> LogProbs:
            nonlocal past
            window, first = np.concatenate([past, samples]), (len(past) - AHEAD) // FRAME
            past = window[-BEHIND - AHEAD :]
            return self.whole(window)[first : first + len(samples) // FRAME]

        return step
