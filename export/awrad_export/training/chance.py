"""Random settings, one for each row of a batch. They lie on its device, and broadcast against it."""

import torch
import torch.nn.functional as F
from torch import Tensor


def uniform(batch: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(len(batch), *[1] * (batch.dim() - 1), device=batch.device)


def chance(batch: Tensor, share: float) -> Tensor:
    return uniform(batch, 0, 1) < share


def curve(batch: Tensor, knots: int, length: int) -> Tensor:
    """(rows, length): straight lines through standard normal knots."""
    return F.interpolate(torch.randn(len(batch), 1, knots, device=batch.device), length, mode="linear")[:, 0]


def excerpts(sound: Tensor, rows: int, length: int) -> Tensor:
    """A sound that is too short repeats."""
    starts = torch.randint(len(sound), (rows, 1), device=sound.device)
    return sound[(starts + torch.arange(length, device=sound.device)) % len(sound)].float()
