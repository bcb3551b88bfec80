"""Fits the light stand-ins of each layer, in closed form, to what the layer's own parts are given on a training set."""

from collections.abc import Iterable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from awrad.errors import AwradError
from awrad_export.network import Layer, PhonemeNet
from awrad_export.training import batched, loop, phonemes, shards
from awrad_export.training.rows import Rows

RANK = 1 / 4  # of the width
BATCHES, ROWS = 40, 4  # 27 minutes: twenty frames for each feed-forward unit
CHUNK = 16  # output frames: 320 ms
FAINTEST = 1e-5  # of the strongest component's power: a bound for scaling


def fit(net: PhonemeNet, training_set: Path) -> None:
    """On mildly augmented speech, since they are only used while it is clear."""
    loop.seed(0)
    clips = shards.read(training_set)
    if not (voices := shards.by_voice(clip for clip in clips if clip.label)):
        raise AwradError(f"{training_set}: holds no labelled speech (see awrad-export label)")
    rows, noise = Rows(voices), loop.background(clips)
    moments = survey(net, (phonemes.batch(rows, ROWS, noise, mild=True)[0].cpu() for _ in range(BATCHES)))
    rank = round(RANK * net.width)
    for layer in net.stack:
        qkv, up, down = (low_rank(linear, moments[linear], rank) for linear in _replaced(layer))
        layer.light.update({"qkv": qkv, "feed_forward": nn.Sequential(up, nn.GELU(), down)})


def _replaced(layer: Layer) -> list[nn.Linear]:
    return [layer.qkv, layer.up, layer.down]


@torch.no_grad()
def survey(net: PhonemeNet, mels: Iterable[Tensor]) -> dict[nn.Module, Tensor]:
    """The second moments of the inputs of each part that gets a stand-in. A bias has the input 1."""
    moments: dict[nn.Module, Tensor] = {}

    def add(linear: nn.Module, inputs: tuple[Tensor]) -> None:
        x = F.pad(inputs[0], (0, 1), value=1).flatten(0, 1)
        moments[linear] = moments.get(linear, 0) + (x.T @ x).double()

    hooks = [linear.register_forward_pre_hook(add) for layer in net.stack for linear in _replaced(layer)]
    for mel in mels:
        batched.logits(net, mel, CHUNK)
    for hook in hooks:
        hook.remove()
    return moments


@torch.no_grad()
def low_rank(linear: nn.Linear, moment: Tensor, rank: int) -> nn.Module:
    """Through the principal components of its output, evened out and mixed so that they can share one int8 scale."""
    weight = torch.cat([linear.weight.T, linear.bias[None]]).double()
    powers, components = (part[..., -rank:] for part in torch.linalg.eigh(weight.T @ moment @ weight))
    scales = (powers / powers[-1]).clamp(min=FAINTEST) ** 0.25
    mix = torch.linalg.qr(torch.randn(rank, rank).double())[0]
    return nn.Sequential(
        _linear(weight @ (components / scales) @ mix), _linear(F.pad(mix.T @ (components * scales).T, (0, 0, 0, 1)))
    )


def _linear(whole: Tensor) -> nn.Linear:
    """From a row for each input, and last the bias."""
    linear = nn.Linear(len(whole) - 1, whole.shape[1])
    linear.load_state_dict({"weight": whole[:-1].T, "bias": whole[-1]})
    return linear
