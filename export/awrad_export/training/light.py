"""Fits each layer's light stand-in: the feed-forward units that matter most, reweighted to speak for the rest.

The choice is the optimal brain surgeon's (Hassibi and Stork, 1993), applied to whole inputs of a linear layer.
"""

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
        layer.light = stand_in(layer, moments[layer.down], units)


@torch.no_grad()
def survey(net: PhonemeNet, mels: Iterable[Tensor]) -> dict[nn.Module, Tensor]:
    """The second moments of the inputs of each `down`. Its bias has the input 1."""
    moments: dict[nn.Module, Tensor] = {}

    def add(down: nn.Module, inputs: tuple[Tensor]) -> None:
        x = F.pad(inputs[0], (0, 1), value=1).flatten(0, 1)
        moments[down] = moments.get(down, 0) + (x.T @ x).double()

    hooks = [layer.down.register_forward_pre_hook(add) for layer in net.stack]
    for mel in mels:
        batched.logits(net, mel, CHUNK)
    for hook in hooks:
        hook.remove()
    return moments


@torch.no_grad()
def stand_in(layer: Layer, moment: Tensor, units: int) -> nn.Module:
    power = moment.diagonal()
    inverse = torch.linalg.inv(moment + torch.diag(SELF_DAMPING * power + DAMPING * power.median()))
    weight, kept = torch.cat([layer.down.weight.T, layer.down.bias[None]]).double(), list(range(len(moment) - 1))
    while len(kept) > units:
        gone = kept.pop(int((weight.square().sum(1) / inverse.diagonal())[kept].argmin()))
        shares = inverse[gone] / inverse[gone, gone]
        for matrix in (weight, inverse):
            matrix.addr_(shares, matrix[gone].clone(), alpha=-1)
    up, down = nn.Linear(layer.width, len(kept)), nn.Linear(len(kept), layer.width)
    up.load_state_dict({"weight": layer.up.weight[kept], "bias": layer.up.bias[kept]})
    down.load_state_dict({"weight": weight[kept].T, "bias": weight[-1]})
    return nn.Sequential(up, nn.GELU(), down)
