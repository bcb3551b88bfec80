"""SpeechBrain's ECAPA-TDNN: its checkpoints, and the same sums in a form that exports and quantises well."""

import hashlib
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from awrad_export import inputs, torchaudio_stand_in  # noqa: F401
from awrad_export.network import MELS, N_FFT, fourier_basis, windows

# isort: split
from speechbrain.lobes.features import Fbank
from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN

PREFIX = "embedding_model."  # in the state of an `EncoderClassifier.mods`, which also holds its classifier


class VoiceNet(nn.Module):
    """What `EncoderClassifier.encode_batch` does with the settings of `speechbrain/spkrec-ecapa-voxceleb`."""

    def __init__(self, channels: list[int], size: int = 192) -> None:
        super().__init__()
        self.size = size
        self.fbank, self.ecapa = Fbank(n_mels=MELS), ECAPA_TDNN(MELS, lin_neurons=size, channels=channels)

    def forward(self, audio: Tensor) -> Tensor:
        """(batch, samples) -> (batch, size), of unit length."""
        features = self.fbank(audio)
        return F.normalize(self.ecapa(features - features.mean(1, keepdim=True))[:, 0])

    def fingerprint(self) -> str:
        """Of the weights, so that exporting them again keeps everyone enrolled."""
        weights = b"".join(value.numpy().tobytes() for _, value in sorted(self.ecapa.state_dict().items()))
        return hashlib.sha256(weights).hexdigest()[:16]

    def save(self, path: Path) -> None:
        torch.save({PREFIX + key: value.cpu() for key, value in self.ecapa.state_dict().items()}, path)


def locate(model: str) -> Path:
    """The checkpoint that `model` names: a file, or a folder or hub id in either published layout."""
    path = inputs.fetch(model, ["encoder.pth", "centroids.pt", "metadata.json"], ["embedding_model.ckpt"])
    if not path.is_dir():
        return path
    return path / ("embedding_model.ckpt" if (path / "embedding_model.ckpt").exists() else "encoder.pth")


def load(checkpoint: Path) -> VoiceNet:
    with inputs.expecting(checkpoint, "a checkpoint of SpeechBrain's ECAPA-TDNN"):
        saved = inputs.tensors(checkpoint)
        weights = {key.removeprefix(PREFIX): value for key, value in saved.items() if key.startswith(PREFIX)} or saved
        layers = ["blocks.0", *(f"blocks.{index}.tdnn1" for index in (1, 2, 3)), "mfa"]
        net = VoiceNet([len(weights[f"{name}.conv.conv.bias"]) for name in layers], len(weights["fc.conv.bias"]))
        net.ecapa.load_state_dict(weights)
    return net.eval()


class Features(nn.Module):
    """`Fbank` less its mean over time, for one clip."""

    def __init__(self, fbank: Any) -> None:
        super().__init__()
        bank = fbank.compute_fbanks
        self.floor, self.range_db = bank.amin, bank.top_db
        self.fourier = fourier_basis(fbank.compute_STFT.window)
        self.filters = bank._create_fbank_matrix(bank.f_central[None].T, bank.band[None].T).repeat(2, 1)

    def forward(self, audio: Tensor) -> Tensor:
        spectrum = windows(F.pad(audio, (N_FFT // 2, N_FFT // 2))) @ self.fourier
        decibels = 10 * torch.log10(((spectrum * spectrum) @ self.filters).clamp(min=self.floor))
        decibels = torch.maximum(decibels, decibels.max() - self.range_db)
        return decibels - decibels.mean(0)


class Exportable(nn.Module):
    """One clip, as (frames, channels), with every convolution a matrix product: int8 convolutions are slow."""

    def __init__(self, net: VoiceNet) -> None:
        super().__init__()
        self.features, self.ecapa = Features(net.fbank), net.ecapa

    def forward(self, audio: Tensor) -> Tensor:
        layers = [_tdnn(self.ecapa.blocks[0], self.features(audio)[None])]
        for block in self.ecapa.blocks[1:]:
            layers.append(_residual(block, layers[-1]))
        pooled = _pool(self.ecapa.asp, _tdnn(self.ecapa.mfa, torch.cat(layers[1:], 2)))
        return F.normalize(_convolve(self.ecapa.fc, _norm(self.ecapa.asp_bn, pooled)), dim=2)[0, 0]


def _convolve(layer: Any, x: Tensor) -> Tensor:
    conv = layer.conv
    (taps,), (gap,) = conv.kernel_size, conv.dilation
    if reach := taps // 2 * gap:
        x = torch.cat([x[:, 1 : reach + 1].flip(1), x, x[:, -reach - 1 : -1].flip(1)], 1)
        x = torch.cat([x[:, tap * gap : tap * gap - 2 * reach or None] for tap in range(taps)], 2)
    return F.linear(x, conv.weight.transpose(1, 2).flatten(1), conv.bias)


def _norm(layer: Any, x: Tensor) -> Tensor:
    norm = layer.norm
    scale: Tensor = norm.weight / torch.sqrt(norm.running_var + norm.eps)
    return torch.add(x * scale, norm.bias - norm.running_mean * scale)


def _tdnn(block: Any, x: Tensor) -> Tensor:
    return _norm(block.norm, _convolve(block.conv, x).relu())


def _residual(block: Any, x: Tensor) -> Tensor:
    parts = list(torch.split(_tdnn(block.tdnn1, x), block.out_channels // block.res2net_block.scale, 2))
    for index, inner in enumerate(block.res2net_block.blocks, 1):
        parts[index] = _tdnn(inner, parts[index] + parts[index - 1] if index > 1 else parts[index])
    y = _tdnn(block.tdnn2, torch.cat(parts, 2))
    gate = _convolve(block.se_block.conv2, _convolve(block.se_block.conv1, y.mean(1, keepdim=True)).relu()).sigmoid()
    return y * gate + (_convolve(block.shortcut, x) if block.shortcut else x)


def _pool(pooling: Any, x: Tensor) -> Tensor:
    """Attentive statistics. The clip's own statistics are the same in every frame, so they are weighed once."""

    def statistics(mean: Tensor, mean_square: Tensor) -> Tensor:
        return torch.cat([mean, (mean_square - mean * mean).clamp(min=pooling.eps).sqrt()], 2)

    conv, squares = pooling.tdnn.conv.conv, x * x
    local, overall = conv.weight[..., 0].split([conv.in_channels // 3, conv.in_channels // 3 * 2], 1)
    context = F.linear(statistics(x.mean(1, keepdim=True), squares.mean(1, keepdim=True)), overall, conv.bias)
    scores = _convolve(pooling.conv, _norm(pooling.tdnn.norm, (F.linear(x, local) + context).relu()).tanh())
    weights = (scores - scores.amax(1, keepdim=True)).exp()
    total = weights.sum(1, keepdim=True)
    return statistics((weights * x).sum(1, keepdim=True) / total, (weights * squares).sum(1, keepdim=True) / total)
