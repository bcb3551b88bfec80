"""Fine-tunes an ECAPA-TDNN voice encoder with AAM-softmax, as the 362-reciter model was."""

import random
from argparse import Namespace

import numpy as np
import soxr
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError
from awrad_export import voice_network
from awrad_export.output import report
from awrad_export.training import loop, shards
from awrad_export.training.chance import chance, excerpts, uniform

CROP = 3 * RATE  # samples: near the daemon's window
MARGIN, SCALE = 0.2, 30  # radians added to the angle of the true voice; the factor from cosine to logit
HEAD_RATE = 10  # times the encoder's
SPEEDS = (0.9, 1.0, 1.1)
EVENNESS = 0.35  # a voice is drawn in proportion to its length to this power
ECHO = 3 * RATE // 4  # samples
UNNAMED = "unknown"  # voices whose names begin so may be several people, or one of the others


class Crops:
    def __init__(self, voices: dict[str, list[shards.Clip]], names: list[str]) -> None:
        self._pcm = {names.index(name): np.concatenate([clip.pcm for clip in clips]) for name, clips in voices.items()}

    def of(self, voice: int, speed: float = 1.0) -> Samples:
        pcm = self._pcm[voice]
        part = pcm.take(random.randrange(len(pcm)) + np.arange(round(CROP * speed) + 1), mode="wrap")
        return np.asarray(soxr.resample(part.astype(np.float32) / shards.FULL_SCALE, RATE * speed, RATE)[:CROP])

    def draw(self, rows: int) -> tuple[Tensor, Tensor]:
        who = random.choices(list(self._pcm), [len(pcm) ** EVENNESS for pcm in self._pcm.values()], k=rows)
        audio = np.stack([self.of(voice, random.choice(SPEEDS)) for voice in who])
        return torch.from_numpy(audio).to(loop.DEVICE), torch.tensor(who, device=loop.DEVICE)


def roughen(audio: Tensor, noise: Tensor) -> Tensor:
    """A room, a quieter second talker, background sound and a narrow microphone, each for some rows."""
    seconds = torch.arange(ECHO).to(audio) / RATE
    tail = torch.randn(len(audio), ECHO).to(audio) * 10 ** (-3 * seconds / uniform(audio, 0.1, 1.2)) * (seconds > 0.002)
    response = F.normalize(tail) * 10 ** (uniform(audio, -14, 10) / 20) * chance(audio, 0.5) + (seconds == 0)
    size = CROP + ECHO
    audio = F.normalize(torch.fft.irfft(torch.fft.rfft(audio, size) * torch.fft.rfft(response, size))[:, :CROP])
    for extra, share, low, high in ((audio.roll(1, 0), 0.2, 10, 20), (excerpts(noise, len(audio), CROP), 0.6, 3, 30)):
        audio = audio + F.normalize(extra) * 10 ** (-uniform(audio, low, high) / 20) * chance(audio, share)
    top = torch.where(chance(audio, 0.3), uniform(audio, 0.45, 0.95), 2)
    narrow: Tensor = torch.fft.irfft(torch.fft.rfft(audio) * (torch.linspace(0, 1, CROP // 2 + 1).to(audio) < top))
    return 10 * narrow + torch.randn_like(audio) * uniform(audio, 0, 5e-4)


def aam_softmax(embeddings: Tensor, centres: Tensor, who: Tensor) -> Tensor:
    angles = torch.acos((embeddings @ F.normalize(centres).T).clamp(-0.9999, 0.9999))
    return F.cross_entropy(SCALE * torch.cos((angles + MARGIN * F.one_hot(who, len(centres))).clamp(max=torch.pi)), who)


def main(options: Namespace) -> None:
    loop.seed(options.seed)
    net, clips = voice_network.load(voice_network.locate(options.start)).to(loop.DEVICE), shards.read(options.set)
    voices = shards.by_voice(clip for clip in clips if clip.group != "tts" and not clip.voice.startswith(UNNAMED))
    if len(names := list(voices)) < 2:
        raise AwradError(f"{options.set}: needs two or more named voices")
    (taught, held), noise = (Crops(part, names) for part in loop.split(voices)), loop.background(clips)
    with torch.no_grad():  # the head starts where the encoder already puts each voice: a random one would undo it
        crops = (torch.from_numpy(np.stack([taught.of(voice), taught.of(voice)])) for voice in range(len(names)))
        centres = nn.Parameter(torch.stack([net(pair.to(loop.DEVICE)).mean(0) for pair in crops]))

    def loss(source: Crops) -> Tensor:
        """The network stays in evaluation mode: a small batch would spoil its batch statistics."""
        audio, who = source.draw(options.rows)
        return aam_softmax(net(roughen(audio, noise)), centres, who)

    before = loop.measure(net, lambda: loss(held))
    groups = [(list(net.parameters()), options.rate), ([centres], HEAD_RATE * options.rate)]
    loop.fit(groups, lambda _: loss(taught), options.steps, net.save, options.output)
    report(options.output, f"held-out loss {before:.3f} before, {loop.measure(net, lambda: loss(held)):.3f} after")
