"""Exports the phoneme network as a streaming int8 ONNX model, and checks it against PyTorch."""

import json
import logging
import time
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from rapidfuzz.distance import Levenshtein

from awrad.acoustic.model import LogProbs, StreamingModel
from awrad.audio import files
from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError
from awrad_export import network
from awrad_export.output import replacing, report

CHUNK = 5120  # samples: 320 ms. The graph also takes 160 and 640 ms, on which the network was trained too
FRAME = 2 * network.HOP
DELAY = 3520  # samples: a word's first phoneme fires about 0.22 s after the word starts
NOISE_DB = 10  # a quantised model can pass clean speech and still fail in noise
MIN_AGREEMENT = 0.95  # of phonemes, with PyTorch
MIN_PHONEMES = 50  # fewer cannot tell a good export from a bad one


def export(checkpoint: Path, path: Path, speech: Path) -> str:
    net = network.load(checkpoint)
    with replacing(path) as draft:
        _quantise(_trace(net, draft.with_name("float.onnx")), draft)
        model = onnx.load(draft)
        described = {"chunk_samples": CHUNK, "frame_samples": FRAME, "delay_samples": DELAY, "tokens": net.tokens}
        onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in described.items()})
        onnx.save(model, draft)
        return check(net, StreamingModel(draft), np.concatenate(list(files.read(speech))))


def _trace(net: network.PhonemeNet, path: Path) -> Path:
    state = net.initial_state()
    caches = [f"cache{index}" for index in range(len(state))]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            net,
            (torch.zeros(CHUNK), *state),
            path,
            input_names=["audio", *caches],
            output_names=["log_probs", *(f"next_{name}" for name in caches)],
            dynamic_axes={"audio": {0: "samples"}},
            opset_version=20,
            dynamo=False,
        )
    # Folding constants makes the stem's reshaped weights initialisers, which the quantiser needs.
    folded = path.with_name("folded.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(path, options)
    return folded


def _quantise(source: Path, path: Path) -> None:
    """The spectrum's range and the output's small probabilities do not fit in eight bits."""
    exact = [node.name for node in onnx.load(source).graph.node if node.name.startswith(("/features/", "/head/"))]
    logging.getLogger().setLevel(logging.ERROR)  # the quantiser advises the folding that is already done
    quantize_dynamic(source, path, op_types_to_quantize=["MatMul"], per_channel=True, nodes_to_exclude=exact)


def check(net: network.PhonemeNet, model: StreamingModel, speech: Samples) -> str:
    noise = np.random.default_rng(0).standard_normal(len(speech), np.float32) * speech.std() * 10 ** (-NOISE_DB / 20)
    results, cpu = [], 0.0
    for name, audio in (("clean", speech), ("noisy", speech + noise)):
        wanted = _transcribe(_torch_stream(net), audio)
        if len(wanted) < MIN_PHONEMES:
            raise AwradError(f"only {len(wanted)} phonemes were heard in the {name} speech: too few to check parity")
        started = time.thread_time()
        agreement = Levenshtein.normalized_similarity(wanted, _transcribe(model.stream(), audio))
        cpu += time.thread_time() - started
        if agreement < MIN_AGREEMENT:
            raise AwradError(f"the int8 model agrees with PyTorch on only {agreement:.1%} of phonemes in {name} speech")
        results.append(f"{agreement:.1%} {name}")
    speed = cpu / (2 * len(speech) / RATE)
    return f"phonemes agree with PyTorch {', '.join(results)}; {speed:.4f} CPU seconds per audio second"


def _torch_stream(net: network.PhonemeNet) -> Callable[[Samples], LogProbs]:
    state = net.initial_state()

    def step(samples: Samples) -> LogProbs:
        with torch.inference_mode():
            log_probs, *state[:] = net(torch.from_numpy(samples), *state)
        return np.asarray(log_probs.numpy())

    return step


def _transcribe(step: Callable[[Samples], LogProbs], audio: Samples) -> list[int]:
    def best() -> Iterator[int]:
        for chunk in np.pad(audio, (0, -len(audio) % CHUNK)).reshape(-1, CHUNK):
            yield from step(chunk).argmax(1).tolist()

    return [token for token, _ in groupby(best()) if token]


def main(options: Namespace) -> None:
    report(options.output, export(options.checkpoint, options.output, options.speech))
