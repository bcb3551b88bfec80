"""Exports the phoneme network as a streaming int8 ONNX model, and checks it against PyTorch."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from awrad.acoustic.model import AcousticModel, LogProbs, StreamingModel
from awrad.audio.samples import Samples
from awrad_export import graphs, inputs, network, parity
from awrad_export.output import replacing, report

CHUNK = 5120  # samples: 320 ms. The graph also takes 160 and 640 ms, on which the network was trained too
FRAME = 2 * network.HOP
DELAY = 3520  # samples: a word's first phoneme fires about 0.22 s after the word starts
EXACT = ("/features/", "/head/")  # the spectrum's range and the output's small probabilities do not fit in eight bits


def export(checkpoint: Path, path: Path, speech: Path) -> str:
    net, audio = network.load(checkpoint), inputs.recording(speech)
    caches = {f"cache{index}": cache for index, cache in enumerate(net.initial_state())}
    outputs = ["log_probs", *(f"next_{name}" for name in caches)]
    with replacing(path) as draft:
        traced = graphs.trace(net, {"audio": torch.zeros(CHUNK), **caches}, outputs, draft.parent)
        graphs.quantise(traced, draft, EXACT)
        graphs.describe(draft, chunk_samples=CHUNK, frame_samples=FRAME, delay_samples=DELAY, tokens=net.tokens)
        return check(net, StreamingModel(draft), audio)


def check(net: network.PhonemeNet, model: AcousticModel, speech: Samples) -> str:
    return "phonemes " + parity.check(
        lambda audio: parity.best_path(parity.streamed(torch_stream(net), CHUNK, audio)),
        lambda audio: parity.best_path(parity.streamed(model.stream(), CHUNK, audio)),
        speech,
        parity.same_tokens,
    )


def torch_stream(net: network.PhonemeNet) -> Callable[[Samples], LogProbs]:
    state = net.initial_state()

    def step(samples: Samples) -> LogProbs:
        with torch.inference_mode():
            log_probs, *grown = net(torch.from_numpy(samples), *state)
        state[:] = [rows[-len(cache) :] for rows, cache in zip(grown, state, strict=True)]
        return np.asarray(log_probs.numpy())

    return step


def main(options: Namespace) -> None:
    report(options.output, export(options.checkpoint, options.output, options.speech))
