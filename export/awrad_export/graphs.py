"""From a PyTorch module to an int8 ONNX file that describes itself."""

import json
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic

BLOCK = 32  # numbers that share a scale: as many bytes as an AVX2 register holds
INT8 = 4  # the accuracy level at which ONNX Runtime multiplies in eight bits


def trace(net: torch.nn.Module, inputs: Mapping[str, torch.Tensor], outputs: list[str], folder: Path) -> Path:
    """The input named `audio` may have any length."""
    traced, folded = folder / "traced.onnx", folder / "folded.onnx"
    with hushed():
        torch.onnx.export(
            net,
            tuple(inputs.values()),
            traced,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={"audio": {0: "samples"}},
            opset_version=20,
            dynamo=False,
        )
    # Folding constants makes reshaped weights initialisers, which the quantiser needs.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(traced, options)
    return folded


def quantise(source: Path, path: Path, exact: tuple[str, ...]) -> None:
    """Matrix products become int8, but for nodes whose names start with one of `exact`."""
    model = onnx.load(source)
    with hushed():
        quantize_dynamic(
            source, path, op_types_to_quantize=["MatMul"], per_channel=True, nodes_to_exclude=_named(model, exact)
        )


def quantise_in_blocks(source: Path, path: Path, exact: tuple[str, ...]) -> None:
    """The same, with a scale for every `BLOCK` numbers, so that a few huge activations do not coarsen the rest."""
    model = onnx.load(source)
    with hushed():
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer  # sets up logging on import

        quantiser = MatMulNBitsQuantizer(
            model,
            bits=8,
            block_size=BLOCK,
            is_symmetric=True,
            accuracy_level=INT8,
            nodes_to_exclude=_named(model, exact),
        )
        quantiser.process()
    onnx.save(quantiser.model.model, path)


def describe(path: Path, **metadata: object) -> None:
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    onnx.save(model, path)


@contextmanager
def hushed() -> Iterator[None]:
    """Tracers and quantisers warn of what might differ from PyTorch. Every export measures that instead."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _named(model: onnx.ModelProto, prefixes: tuple[str, ...]) -> list[str]:
    return [node.name for node in model.graph.node if node.name.startswith(prefixes)]
