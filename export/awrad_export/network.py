"""The streaming phoneme network, one chunk of audio at a time.

16 kHz audio becomes 80 log-mel bands every 10 ms, and phoneme log-probabilities every 20 ms.
Attention sees its own chunk and `LEFT` earlier frames, and every convolution is causal.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from awrad_export import inputs

N_FFT, HOP, MELS = 400, 160, 80
LEFT = 64  # attention history in frames: 1.28 s before pooling, 2.56 s after
HEAD = 64  # width of an attention head
KERNEL = 9
MAX_FRAMES = 32  # in a chunk: 640 ms, the most that the network is trained on
POOL_AFTER = 2  # layers that run at 50 frames a second; the rest run at 25


def mel_filters() -> Tensor:
    """Slaney-scale triangular filters as Whisper uses them, shape (201, 80)."""
    step = math.log(6.4) / 27
    mel = torch.linspace(0, 15 + math.log(8) / step, MELS + 2)
    hz = torch.where(mel < 15, mel * 200 / 3, 1000 * torch.exp(step * (mel - 15)))
    freq = torch.linspace(0, 8000, N_FFT // 2 + 1)[:, None]
    rise, fall = (freq - hz[:-2]) / (hz[1:-1] - hz[:-2]), (hz[2:] - freq) / (hz[2:] - hz[1:-1])
    return torch.minimum(rise, fall).clamp(min=0) * 2 / (hz[2:] - hz[:-2])


def fourier_basis(window: Tensor) -> Tensor:
    """The transform as a matrix product, so that it exports and the device needs no feature code."""
    basis = torch.fft.rfft(torch.diag(window.double()))
    return torch.cat([basis.real, basis.imag], 1).float()


def windows(audio: Tensor) -> Tensor:
    """`N_FFT` samples from every `HOP`th, as `unfold` gives them; that cannot export for any length."""
    audio = F.pad(audio, (0, 3 * HOP - N_FFT))
    hops = audio[: audio.shape[0] // HOP * HOP].reshape(-1, HOP)
    return torch.cat([hops[:-2], hops[1:-1], hops[2:, : N_FFT - 2 * HOP]], 1)


def log_scale(mel_power: Tensor) -> Tensor:
    return torch.log(mel_power + 1e-8) / (4 * math.log(10)) + 1


class LogMel(nn.Module):
    fourier: Tensor
    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("fourier", fourier_basis(torch.hann_window(N_FFT, dtype=torch.float64)), persistent=False)
        self.register_buffer("filters", mel_filters().repeat(2, 1), persistent=False)

    def forward(self, audio: Tensor) -> Tensor:
        """(`N_FFT - HOP` earlier samples and n new ones) -> (n / HOP, MELS)."""
        spectrum = windows(audio) @ self.fourier
        return log_scale((spectrum * spectrum) @ self.filters)


def convolve(conv: nn.Conv1d, x: Tensor) -> Tensor:
    """A three-tap convolution over (frames, channels) as a matrix product, which quantises well."""
    (stride,) = conv.stride
    taps = torch.cat([x[:-2:stride], x[1:-1:stride], x[2::stride]], 1)
    return F.linear(taps[None], conv.weight.transpose(1, 2).flatten(1), conv.bias)[0]


def distance_bias(heads: int, frames: int) -> Tensor:
    """ALiBi penalty for `frames` queries over the `LEFT` cached frames and themselves."""
    slopes = 2.0 ** -torch.linspace(1, 6, heads)
    return -slopes[:, None, None] * (torch.arange(frames)[:, None] - torch.arange(-LEFT, frames)).abs()


class Chunk(NamedTuple):
    """What all layers at one frame rate need to know of a chunk."""

    taps: Tensor
    """For each frame, the rows of its convolution."""
    distances: Tensor
    light: Tensor
    """So many of its frames go through the light stand-ins."""


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.heads = width, width // HEAD
        self.conv_norm, self.attn_norm, self.ff_norm = (nn.LayerNorm(width) for _ in range(3))
        self.conv = nn.Conv1d(width, width, KERNEL, groups=width, bias=False)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.light = nn.ModuleDict()
        """Cheaper stand-ins for `qkv` and `feed_forward`, if fitted. A stream may change over at any chunk."""

    def feed_forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.down(F.gelu(self.up(x)))
        return change

    def _either(self, part: str, x: Tensor, light: Tensor) -> Tensor:
        """A product of no rows costs nothing, so the graph needs no branch."""
        full: Callable[[Tensor], Tensor] = getattr(self, part)
        return torch.cat([self.light[part](x[:light]), full(x[light:])]) if part in self.light else full(x)

    def forward(self, x: Tensor, chunk: Chunk, past: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, ...]:
        """x: (frames, 1, width); past: (KERNEL - 1, 1, width); keys, values: (LEFT, heads, HEAD).

        Time comes first, so that each cache grows by one copy and is then cut without any.
        """
        past = torch.cat([past, self.conv_norm(x)])
        x = x + (past[chunk.taps] * self.conv.weight.permute(2, 1, 0)).sum(1)  # ONNX's own is far slower
        qkv = self._either("qkv", self.attn_norm(x), chunk.light).reshape(-1, 3 * self.heads, HEAD)
        q, k, v = torch.split(qkv, self.heads, 1)
        keys, values = torch.cat([keys, k]), torch.cat([values, v])
        scores = q.transpose(0, 1) @ keys.permute(1, 2, 0) / math.sqrt(HEAD)
        attended = (scores + chunk.distances).softmax(-1) @ values.transpose(0, 1)
        x = x + self.out(attended.transpose(0, 1).reshape(-1, 1, self.width))
        return x + self._either("feed_forward", self.ff_norm(x), chunk.light), past, keys, values


class PhonemeNet(nn.Module):
    taps: Tensor
    distances: Tensor

    def __init__(self, width: int, depth: int, tokens: list[str]) -> None:
        super().__init__()
        self.width, self.tokens = width, tokens
        self.features = LogMel()
        self.conv1, self.conv2 = nn.Conv1d(MELS, width, 3), nn.Conv1d(width, width, 3, stride=2)
        self.offset = nn.Parameter(torch.zeros(width))
        self.layers = nn.ModuleList(Layer(width) for _ in range(depth))
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, 2 * len(tokens))
        self.register_buffer("taps", torch.arange(MAX_FRAMES)[:, None] + torch.arange(KERNEL), persistent=False)
        self.register_buffer("distances", distance_bias(width // HEAD, MAX_FRAMES), persistent=False)

    @property
    def stack(self) -> list[Layer]:
        return cast(list[Layer], list(self.layers))

    def initial_state(self) -> list[Tensor]:
        cache = (LEFT, self.width // HEAD, HEAD)
        layers = [(KERNEL - 1, 1, self.width), cache, cache] * len(self.layers)
        return [torch.zeros(shape) for shape in [(N_FFT - HOP,), (3, MELS), *layers]]

    def forward(self, audio: Tensor, light: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        """One chunk of samples -> its log-probabilities, then each cache with the chunk's rows added."""
        audio = torch.cat([state[0], audio])
        mel = torch.cat([state[1], self.features(audio)])
        after = [audio, mel]
        x = (F.gelu(convolve(self.conv2, F.gelu(convolve(self.conv1, mel)))) + self.offset)[:, None]
        for index, layer in enumerate(self.layers):
            if index == POOL_AFTER:
                x = x.reshape(-1, 2, 1, self.width).mean(1)
            if index in (0, POOL_AFTER):
                frames = x.shape[0]
                chunk = Chunk(self.taps[:frames], self.distances[:, :frames, : LEFT + frames], light)
            x, *caches = layer(x, chunk, *state[2 + 3 * index : 5 + 3 * index])
            after += caches
        return self.head(self.norm(x)).reshape(-1, len(self.tokens)).log_softmax(-1), *after


def load(checkpoint: Path) -> PhonemeNet:
    with inputs.expecting(checkpoint, "a checkpoint of the phoneme network"):
        saved = inputs.tensors(checkpoint)
        net = PhonemeNet(saved["width"], saved["depth"], saved["tokens"])
        net.load_state_dict(saved["weights"])
    return net.eval()


def save(net: PhonemeNet, checkpoint: Path) -> None:
    weights = {key: value.half().cpu() for key, value in net.state_dict().items()}
    torch.save({"weights": weights, "tokens": net.tokens, "width": net.width, "depth": len(net.layers)}, checkpoint)
