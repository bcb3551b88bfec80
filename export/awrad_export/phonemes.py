"""Exports the phoneme network as a streaming int8 ONNX model, and checks it against PyTorch."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from awrad.acoustic.model import ALL_FRAMES, AUDIO, LIGHT, AcousticModel, LogProbs, Step, StreamingModel
from awrad.audio.samples import Samples
from awrad_export import graphs, inputs, network, parity
from awrad_export.output import replacing, report
from awrad_export.training import light

CHUNK = 5120  # samples: 320 ms. The graph also takes 160 and 640 ms, on which the network was trained too
FRAME = 2 * network.HOP
DELAY = 3520  # samples: a word's first phoneme fires about 0.22 s after the word starts
EXACT = ("/features/", "/head/")  # the spectrum's range and the output's small probabilities do not fit in eight bits


def export(net: network.PhonemeNet, path: Path, speech: Samples) -> str:
    caches = {f"cache{index}": cache for index, cache in enumerate(net.initial_state())}
    outputs = ["log_probs", *(f"next_{name}" for name in caches)]
    with replacing(path) as draft:
        traced = graphs.trace(net, {AUDIO: torch.zeros(CHUNK), LIGHT: torch.tensor(1), **caches}, outputs, draft.parent)
        graphs.quantise(traced, draft, EXACT)
        graphs.describe(draft, chunk_samples=CHUNK, frame_samples=FRAME, delay_samples=DELAY, tokens=net.tokens)
        model, modes = StreamingModel(draft), [False, True] if net.stack[0].light else [False]
        return "; ".join(check(net, model, speech, mode) for mode in modes)


def check(net: network.PhonemeNet, model: AcousticModel, speech: Samples, lightly: bool = False) -> str:
    def heard(step: Step, audio: Samples) -> list[int]:
        return parity.best_path(parity.streamed(partial(step, light=lightly), CHUNK, audio))

    return (
        ("light " if lightly else "")
        + "phonemes "
        + parity.check(
            lambda audio: heard(torch_stream(net), audio),
            lambda audio: heard(model.stream(), audio),
            speech,
            parity.same_tokens,
        )
    )


def torch_stream(net: network.PhonemeNet) -> Step:
    state = net.initial_state()

    def step(samples: Samples, light: bool = False) -> LogProbs:
        with torch.inference_mode():
            log_probs, *grown = net(torch.from_numpy(samples), torch.tensor(ALL_FRAMES * light), *state)
        state[:] = [rows[-len(cache) :] for rows, cache in zip(grown, state, strict=True)]
        return np.asarray(log_probs.numpy())

    return step


def main(options: Namespace) -> None:
    net, speech = network.load(options.checkpoint), inputs.recording(options.speech)
    if options.light:
        light.fit(net, options.light)
    report(options.output, export(net, options.output, speech))
