"""From a PyTorch module to an int8 ONNX file that describes itself."""

import json
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic


def trace(net: torch.nn.Module, inputs: Mapping[str, torch.Tensor], outputs: list[str], folder: Path) -> Path:
    """The input named `audio` may have any length."""
    traced, folded = folder / "traced.onnx", folder / "folded.onnx"
    with warnings.catch_warnings(action="ignore"):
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


def quantise(source: Path, path: Path, exact: tuple[str, ...], metadata: Mapping[str, object]) -> None:
    """Matrix products become int8, but for nodes whose names start with one of `exact`. Metadata is kept as JSON."""
    nodes = onnx.load(source, load_external_data=False).graph.node
    kept = [node.name for node in nodes if node.name.startswith(exact)]
    logging.getLogger().setLevel(logging.ERROR)  # the quantiser advises the folding that is already done
    quantize_dynamic(source, path, op_types_to_quantize=["MatMul"], per_channel=True, nodes_to_exclude=kept)
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    onnx.save(model, path)
