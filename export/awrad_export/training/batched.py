"""The phoneme network over whole rows of a batch, for training. It agrees with the chunk-by-chunk form."""

import torch
import torch.nn.functional as F
from torch import Tensor

from awrad_export.network import HEAD, HOP, KERNEL, LEFT, N_FFT, POOL_AFTER, Layer, PhonemeNet, distance_bias

BLOCK = 4 * LEFT  # mel frames: a row is a whole number of these, so that attention can work in blocks
DROPOUT = 0.1


def power_spectrum(audio: Tensor) -> Tensor:
    """(rows, samples) -> (rows, samples // HOP, bins). Each frame looks back only."""
    frames = F.pad(audio, (N_FFT - HOP, 0)).unfold(-1, N_FFT, HOP)
    return torch.view_as_real(torch.fft.rfft(frames * torch.hann_window(N_FFT, device=audio.device))).square().sum(-1)


def logits(net: PhonemeNet, mel: Tensor, chunk: int, positions: Tensor | None = None) -> Tensor:
    """mel: (rows, frames, bands); `chunk` counts output frames. `positions` is Whisper's table, while it fades."""
    x = F.gelu(net.conv2(F.gelu(net.conv1(F.pad(mel.transpose(1, 2), (3, 0)))))).transpose(1, 2) + net.offset
    if positions is not None:
        x = x + positions[: x.shape[1]]
    for index, layer in enumerate(net.stack):
        if index == POOL_AFTER:
            x, chunk = (x[:, ::2] + x[:, 1::2]) / 2, chunk // 2
        x = x + layer.conv(F.pad(layer.conv_norm(x).transpose(1, 2), (KERNEL - 1, 0))).transpose(1, 2)
        x = x + F.dropout(_attend(layer, x, chunk), DROPOUT, net.training)
        x = x + F.dropout(layer.feed_forward(layer.ff_norm(x)), DROPOUT, net.training)
    scores: Tensor = net.head(net.norm(x))
    return scores.reshape(len(x), -1, len(net.tokens))


def _attend(layer: Layer, x: Tensor, chunk: int) -> Tensor:
    """Each block of `LEFT` queries meets its own block and the one before, masked to what streaming would see."""
    q, kv = layer.qkv(layer.attn_norm(x)).split([layer.width, 2 * layer.width], -1)
    kv = kv.reshape(len(x), -1, LEFT, 2 * layer.width)
    kv = torch.cat([F.pad(kv, (0, 0, 0, 0, 1, 0))[:, :-1], kv], 2)
    k, v = kv.reshape(-1, 2 * LEFT, 2, layer.heads, HEAD).permute(2, 0, 3, 1, 4)
    q = q.reshape(-1, LEFT, layer.heads, HEAD).transpose(1, 2)
    start, key = (torch.arange(LEFT) // chunk * chunk)[:, None], torch.arange(-LEFT, LEFT)
    bias = distance_bias(layer.heads, LEFT).masked_fill((key < start - LEFT) | (key >= start + chunk), -1e4)
    attended: Tensor = layer.out(
        F.scaled_dot_product_attention(q, k, v, bias[None].to(q)).transpose(1, 2).reshape(x.shape)
    )
    return attended
