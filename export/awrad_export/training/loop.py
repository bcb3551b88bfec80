"""What both trainers share: the device, the held-out clips, the schedule and the report."""

import logging
import random
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from awrad.audio.samples import RATE
from awrad.errors import AwradError
from awrad_export.output import replacing
from awrad_export.training.shards import NOISE, Clip

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HELD_OUT = 10  # every tenth clip of a voice is only measured on
MEASURED_BATCHES = 8
WARM_STEPS = 200  # at most, and a tenth of a shorter run
DECAY = 0.7  # the last part of a run, over which the rate falls to zero
REPORTS = 10
MAX_GRADIENT = 1.0

log = logging.getLogger("awrad.training")


def seed(number: int) -> None:
    random.seed(number)
    torch.manual_seed(number)


def split(voices: dict[str, list[Clip]]) -> tuple[dict[str, list[Clip]], dict[str, list[Clip]]]:
    """Clips to learn from, and clips to measure on. A voice with one clip is only learnt from."""
    taught = {name: [clip for i, clip in enumerate(clips) if i % HELD_OUT != 1] for name, clips in voices.items()}
    if not (held := {name: clips[1::HELD_OUT] for name, clips in voices.items() if len(clips) > 1}):
        raise AwradError("the training set needs a voice with two or more usable clips, to hold one out")
    return taught, held


def background(clips: Sequence[Clip]) -> Tensor:
    """The set's background sounds end to end, or else white noise."""
    parts = [clip.audio for clip in clips if clip.group == NOISE]
    return (torch.from_numpy(np.concatenate(parts)) if parts else torch.randn(60 * RATE)).to(DEVICE)


def half_precision() -> torch.autocast:
    return torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda")


def measure(net: nn.Module, loss: Callable[[], Tensor]) -> float:
    """The mean loss on the same random batches at every call."""
    state = random.getstate()
    with torch.random.fork_rng(), torch.no_grad():
        net.eval()
        seed(0)
        mean = float(np.mean([float(loss()) for _ in range(MEASURED_BATCHES)]))
    random.setstate(state)
    return mean


def fit(
    groups: Sequence[tuple[list[nn.Parameter], float]],
    loss: Callable[[int], Tensor],
    steps: int,
    save: Callable[[Path], None],
    output: Path,
) -> None:
    """`groups` are parameters with their peak learning rates. It saves at each report, so a stopped run leaves that."""
    optimiser = torch.optim.AdamW([{"params": group, "lr": rate} for group, rate in groups], betas=(0.9, 0.98))
    warm = min(WARM_STEPS, steps / 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min(1, (n + 1) / warm, (1 - n / steps) / DECAY))
    losses = []
    for step in range(steps):
        if not (value := loss(step)).isfinite():
            raise AwradError(f"training diverged at step {step + 1}: lower --rate")
        optimiser.zero_grad()
        torch.autograd.backward(value)
        nn.utils.clip_grad_norm_([parameter for group, _ in groups for parameter in group], MAX_GRADIENT)
        optimiser.step()
        schedule.step()
        losses.append(value.item())
        if (steps - step - 1) % -(-steps // REPORTS) == 0:
            log.info("step %d of %d: loss %.3f", step + 1, steps, np.mean(losses))
            losses.clear()
            with replacing(output) as draft:
                save(draft)
