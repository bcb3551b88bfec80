"""Starts a phoneme network from the encoder of a Whisper model."""

import torch
from torch import Tensor

from awrad_export import inputs, torchaudio_stand_in  # noqa: F401
from awrad_export.network import PhonemeNet

# isort: split
import transformers

NAMES = {
    "attn_norm": "self_attn_layer_norm",
    "ff_norm": "final_layer_norm",
    "out": "self_attn.out_proj",
    "up": "fc1",
    "down": "fc2",
}


def start(model: str, tokens: list[str]) -> tuple[PhonemeNet, Tensor]:
    """The network, and Whisper's table of positions less its mean, which training must fade out."""
    folder = inputs.fetch(model, ["model.safetensors", "config.json"])
    with inputs.expecting(model, "a Whisper model of 80 mel bands"):
        if transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type != "whisper":
            raise ValueError
        encoder = transformers.WhisperModel.from_pretrained(folder, weights_only=True).encoder.float()
        net, theirs = PhonemeNet(encoder.config.d_model, len(encoder.layers), tokens), encoder.state_dict()
        table = theirs["embed_positions.weight"]
        ours = net.state_dict() | {"offset": table.mean(0)}
        for part in ("weight", "bias"):
            for own, other in (("conv1", "conv1"), ("conv2", "conv2"), ("norm", "layer_norm")):
                ours[f"{own}.{part}"] = theirs[f"{other}.{part}"]
            for layer in (f"layers.{index}" for index in range(len(net.layers))):
                ours |= {f"{layer}.{own}.{part}": theirs[f"{layer}.{other}.{part}"] for own, other in NAMES.items()}
                # Whisper's keys have no bias.
                qkv = [theirs.get(f"{layer}.self_attn.{x}_proj.{part}", torch.zeros(net.width)) for x in "qkv"]
                ours[f"{layer}.qkv.{part}"] = torch.cat(qkv)
                ours[f"{layer}.conv.weight"].zero_()  # Whisper has none
        net.load_state_dict(ours)
    return net, table - table.mean(0)
