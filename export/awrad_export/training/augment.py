"""Turns studio recitation into what a cheap microphone hears from anyone, anywhere in a room.

Every step takes and gives power spectra, (rows, frames, bins). The ranges are the recipe: see docs/training.md.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from awrad.audio.samples import RATE
from awrad_export.network import HOP, N_FFT, log_scale, mel_filters
from awrad_export.training.batched import power_spectrum
from awrad_export.training.chance import chance, curve, excerpts, uniform

BINS = N_FFT // 2 + 1
ECHO_FRAMES = 128  # 1.28 s: the longest echo has then fallen by 60 dB
ECHO_SHARE, TALKER_SHARE, WHISPER_SHARE = 0.55, 0.25, 0.06  # of rows
MILD_ECHO_SHARE = 0.2


def augment(audio: Tensor, frames: Tensor, target: Tensor, size: int, noise: Tensor, mild: bool = False) -> Tensor:
    """Fits each row's `frames` into `target`, and gives `size` frames of log-mel bands.

    The room comes after the change of pace: a hurried reciter does not shorten its echo.
    """
    power = change_voice(change_pace(power_spectrum(audio), frames, target, size))
    if mild:
        return log_mel(add_microphone(add_echo(power, MILD_ECHO_SHARE), noise))
    power = add_talker(add_echo(power, ECHO_SHARE), TALKER_SHARE)
    return mask(log_mel(add_microphone(power, noise)))


def log_mel(power: Tensor) -> Tensor:
    return log_scale(power @ mel_filters().to(power))


def change_pace(power: Tensor, frames: Tensor, target: Tensor, size: int) -> Tensor:
    """Held vowels shrink most, as in untrained speech."""
    total = power.shape[1]
    mel = torch.log(power @ mel_filters().to(power) + 1e-4 * power.mean((1, 2), keepdim=True) + 1e-9)
    bands = F.avg_pool2d(F.avg_pool1d(mel.transpose(1, 2), 3, 1, 1), (8, 1))
    change = F.avg_pool1d(F.pad((bands[..., 4:] - bands[..., :-4]).abs().mean(1), (2, 2)), 7, 1, 3)
    change = (change / change.mean(1, keepdim=True).clamp(min=1e-3)).clamp(0.2, 1.6)
    hurry = ((frames / target)[:, None] - 1).clamp(0, 1) * uniform(change, 0.3, 1.5)
    weight = change**hurry * torch.exp(0.25 * curve(power, total // 25, total))
    clock = (weight * (torch.arange(total, device=power.device) < frames[:, None])).cumsum(1)
    wanted = torch.arange(size).to(power).repeat(len(power), 1)
    source = torch.searchsorted(clock * target[:, None] / clock[:, -1:], wanted).clamp(max=total - 1)
    return power.take_along_dim(source[..., None], 1) * (wanted < target[:, None])[..., None]


def change_voice(power: Tensor) -> Tensor:
    """Moves formants and pitch apart (men, women, children), and sometimes drops voicing (a whisper)."""
    bins, log = _bins(power), torch.log(power + 1e-9)
    cosines = torch.cos(math.pi * (bins[:, None] + 0.5) * bins[:26] / BINS)
    envelope = log @ cosines @ torch.linalg.pinv(cosines)
    formants = torch.where(chance(power, 0.5), uniform(power, 0.9, 1.1), uniform(power, 1.0, 1.38))
    pitch = torch.where(formants > 1.1, uniform(power, 0.9, 1.7), uniform(power, 0.55, 1.2))
    detail = _stretch(log - envelope, torch.where(chance(power, 0.3), formants, pitch))
    breath = torch.log(_hiss(power) / 150 + 1e-6) - 5 * torch.sigmoid((14 - bins) / 3)
    return torch.exp(_stretch(envelope, formants) + torch.where(chance(power, WHISPER_SHARE), breath, detail))


def add_echo(power: Tensor, share: float) -> Tensor:
    """A tail that falls 60 dB in 0.15 to 1.2 s, sooner when higher, and is -14 to +10 dB of the direct sound."""
    frames, seconds = power.shape[1], torch.arange(1, ECHO_FRAMES).to(power)[:, None] * HOP / RATE
    tail = 10 ** (-6 * seconds / (uniform(power, 0.15, 1.2) * (1 - 0.4 * _bins(power) / BINS)))
    tail = tail * torch.empty_like(tail).exponential_()  # a room favours some frequencies at some moments
    tail = tail / tail.sum(1, keepdim=True) * 10 ** (uniform(power, -14, 10) / 10) * chance(power, share)
    size = frames + ECHO_FRAMES  # double precision: rounding would otherwise fill the pauses
    spectrum = torch.fft.rfft(power.double(), size, 1) * torch.fft.rfft(F.pad(tail, (0, 0, 1, 0)).double(), size, 1)
    echo: Tensor = torch.fft.irfft(spectrum, size, 1)[:, :frames].clamp(min=0).to(power)
    return power + echo * torch.empty_like(power).exponential_().sqrt() / math.gamma(1.5)  # reflections interfere


def add_talker(power: Tensor, share: float) -> Tensor:
    """Another row's speech, 7 to 20 dB down. A silent row stays silent: the only talker must always be heard."""
    other = power.roll((1, int(torch.randint(power.shape[1], ()))), (0, 1))
    gain = _level(power) * 10 ** (-uniform(power, 7, 20) / 10) * chance(power, share)
    return power + gain * other / _level(other).clamp(min=1e-3)


def add_microphone(power: Tensor, noise: Tensor) -> Tensor:
    """Its response, background sound, hiss, bandwidth and level."""
    (rows, frames, _), bins = power.shape, _bins(power)
    power = _coloured(power, 1e-3) * 10 ** (0.25 * curve(power, frames // 128, frames))[..., None]
    sound, hiss = (
        power_spectrum(excerpts(noise, rows, frames * HOP)),
        _hiss(power) * (bins + 2) ** -uniform(power, 0, 2),
    )
    for extra, share, low, high in ((sound, 0.55, 3, 28), (hiss, 0.9, 6, 48)):
        power = power + _coloured(extra, 1e-6) * 10 ** (-uniform(power, low, high) / 10) * chance(power, share)
    top = torch.where(chance(power, 0.25), uniform(power, 85, 195), 300)
    power = power * (torch.sigmoid(top - bins) + 1e-7) * torch.sigmoid((bins - uniform(power, -6, 8)) * 1.2)
    return power * torch.pow(10, uniform(power, -1.8, 3.2))  # about -63 to -13 dBFS


def mask(mel: Tensor) -> Tensor:
    """SpecAugment: a few moments and two bands are hidden."""
    band = torch.arange(mel.shape[2], device=mel.device)
    hidden = F.max_pool1d((torch.rand_like(mel[..., 0]) < 0.008).float(), 7, 1, 3)[..., None] > 0
    for _ in range(2):
        hidden = hidden | ((band - uniform(mel, 0, len(band))).abs() < uniform(mel, -2, 7))
    return torch.where(hidden, mel.mean((1, 2), keepdim=True), mel)


def _bins(power: Tensor) -> Tensor:
    return torch.arange(BINS).to(power)


def _level(power: Tensor) -> Tensor:
    return power.sum(2, keepdim=True).mean(1, keepdim=True)


def _hiss(power: Tensor) -> Tensor:
    return power_spectrum(torch.randn(1, power.shape[1] * HOP, device=power.device))


def _coloured(power: Tensor, silence: float) -> Tensor:
    """Through a random response of about 4 dB, at level 1 unless it is below `silence`."""
    power = power * 10 ** (0.4 * curve(power, 7, BINS))[:, None]
    return power / _level(power).clamp(min=silence)


def _stretch(log: Tensor, factor: Tensor) -> Tensor:
    at = (_bins(log) / factor).clamp(max=BINS - 1.001)
    return torch.lerp(log.take_along_dim(at.long(), 2), log.take_along_dim(at.long() + 1, 2), at.frac())
