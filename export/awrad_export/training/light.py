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

FIRST_SHARE, SHARE = 3 / 8, 1 / 4  # of units kept: the first layer can spare fewest
RANK = 1 / 4  # of the width
BATCHES, ROWS = 40, 4  # 27 minutes: twenty frames for each unit
CHUNK = 16  # output frames: 320 ms
DAMPING = 1e-3  # of the median unit's power. The mean would not do: a few units are thousands of times the rest
SELF_DAMPING = 1e-5  # of each unit's own power


def fit(net: PhonemeNet, training_set: Path) -> None:
    """On mildly augmented speech, since they are only used while it is clear."""
    loop.seed(0)
    clips = shards.read(training_set)
    if not (voices := shards.by_voice(clip for clip in clips if clip.label)):
        raise AwradError(f"{training_set}: holds no labelled speech (see awrad-export label)")
    rows, noise = Rows(voices), loop.background(clips)
    moments = survey(net, (phonemes.batch(rows, ROWS, noise, mild=True)[0].cpu() for _ in range(BATCHES)))
    for index, layer in enumerate(net.stack):
        units = round(layer.up.out_features * (SHARE if index else FIRST_SHARE))
        layer.light["feed_forward"] = pruned(layer, moments[layer.down], units)
        layer.light["qkv"] = low_rank(layer.qkv, moments[layer.qkv], round(RANK * layer.width))


@torch.no_grad()
def survey(net: PhonemeNet, mels: Iterable[Tensor]) -> dict[nn.Module, Tensor]:
    """The second moments of the inputs of each `qkv` and `down`. A bias has the input 1."""
    moments: dict[nn.Module, Tensor] = {}

    def add(linear: nn.Module, inputs: tuple[Tensor]) -> None:
        x = F.pad(inputs[0], (0, 1), value=1).flatten(0, 1)
        moments[linear] = moments.get(linear, 0) + (x.T @ x).double()

    hooks = [linear.register_forward_pre_hook(add) for layer in net.stack for linear in (layer.qkv, layer.down)]
    for mel in mels:
        batched.logits(net, mel, CHUNK)
    for hook in hooks:
        hook.remove()
    return moments


@torch.no_grad()
def pruned(layer: Layer, moment: Tensor, units: int) -> nn.Module:
    """The feed-forward units that matter most, reweighted to speak for the rest: Hassibi and Stork's brain surgeon."""
    power = moment.diagonal()
    inverse = torch.linalg.inv(moment + torch.diag(SELF_DAMPING * power + DAMPING * power.median()))
    weight, kept = _whole(layer.down), list(range(len(moment) - 1))
    while len(kept) > units:
        gone = kept.pop(int((weight.square().sum(1) / inverse.diagonal())[kept].argmin()))
        shares = inverse[gone] / inverse[gone, gone]
        for matrix in (weight, inverse):
            matrix.addr_(shares, matrix[gone].clone(), alpha=-1)
    return nn.Sequential(_linear(_whole(layer.up)[:, kept]), nn.GELU(), _linear(weight[[*kept, -1]]))


@torch.no_grad()
def low_rank(linear: nn.Linear, moment: Tensor, rank: int) -> nn.Module:
    """Through the principal components of its output, evened out and mixed so that they can share one int8 scale."""
    weight = _whole(linear)
    powers, components = (part[..., -rank:] for part in torch.linalg.eigh(weight.T @ moment @ weight))
    scales = (powers / powers[-1]).clamp(min=SELF_DAMPING) ** 0.25
    mix = torch.linalg.qr(torch.randn(rank, rank).double())[0]
    return nn.Sequential(
        _linear(weight @ (components / scales) @ mix), _linear(F.pad(mix.T @ (components * scales).T, (0, 0, 0, 1)))
    )


def _whole(linear: nn.Linear) -> Tensor:
    """A row for each input, and last the bias."""
    return torch.cat([linear.weight.T, linear.bias[None]]).double()


def _linear(whole: Tensor) -> nn.Linear:
    linear = nn.Linear(len(whole) - 1, whole.shape[1])
    linear.load_state_dict({"weight": whole[:-1].T, "bias": whole[-1]})
    return linear
