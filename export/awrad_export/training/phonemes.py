"""Trains the phoneme network with CTC: from a checkpoint of its own, or from Whisper."""

import random
from argparse import Namespace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from awrad import shipped
from awrad.acoustic.model import BLANK_TOKEN
from awrad.errors import AwradError
from awrad.quran.lexicon import Lexicon
from awrad_export import network
from awrad_export.network import HOP, PhonemeNet
from awrad_export.output import report
from awrad_export.training import augment, batched, loop, shards
from awrad_export.training.rows import Rows

FRAMES = (7 if loop.DEVICE == "cuda" else 4) * batched.BLOCK  # in a row: 18 s, or 10 s where time is dearer
CHUNKS = (8, 16, 16, 32)  # output frames: 160, 320 and 640 ms
EASY_STEPS, EASY_FRAMES = 350, 2 * batched.BLOCK  # from Whisper, long noisy rows at first stall CTC on blanks
FADE = (0.3, 0.6)  # of a run from Whisper: its table of positions fades out between these
NEW_HEAD_RATE = 1.5e-3  # Whisper has no phoneme head, so that one learns faster


def batch(rows: Rows, count: int, noise: Tensor | None, mild: bool = False) -> tuple[Tensor, list[list[str]]]:
    """Fresh rows of log-mel bands, and their labels. Without `noise`, they are short and clean."""
    size = EASY_FRAMES if noise is None else FRAMES
    drawn = [rows.draw(size, natural=noise is None) for _ in range(count)]
    audio = nn.utils.rnn.pad_sequence([torch.from_numpy(row.audio) for row in drawn], batch_first=True).to(loop.DEVICE)
    if noise is None:
        mel = augment.log_mel(batched.power_spectrum(F.pad(audio, (0, size * HOP - audio.shape[1]))) + 1e-5)
    else:
        frames = audio.new_tensor([len(row.audio) // HOP for row in drawn])
        target = frames / audio.new_tensor([row.pace for row in drawn])
        mel = augment.augment(audio, frames, target, size, noise, mild)
    return mel, [row.label for row in drawn]


def ctc_loss(net: PhonemeNet, rows: Rows, count: int, noise: Tensor | None, positions: Tensor | None = None) -> Tensor:
    """Per phoneme, on a fresh batch."""
    mel, said = batch(rows, count, noise)
    with loop.half_precision():
        logits = batched.logits(net, mel, random.choice(CHUNKS), positions)
    labels = mel.new_tensor([net.tokens.index(token) for label in said for token in label], dtype=torch.long)
    lengths = torch.tensor([logits.shape[1]] * count), torch.tensor([len(label) for label in said])
    log_probs = logits.float().log_softmax(-1).transpose(0, 1)
    return F.ctc_loss(log_probs, labels, *lengths, reduction="sum", zero_infinity=True) / max(1, len(labels))


def _start(model: str) -> tuple[PhonemeNet, Tensor | None]:
    if model.endswith(".pt") or Path(model).is_file():
        return network.load(Path(model)), None
    from awrad_export.training import whisper

    net, positions = whisper.start(model, [BLANK_TOKEN, *Lexicon(shipped.LEXICON).tokens])
    return net, positions.to(loop.DEVICE)


def main(options: Namespace) -> None:
    loop.seed(options.seed)
    net, table = _start(options.start)
    clips = shards.read(options.set)
    if strange := {token for clip in clips for token in clip.label} - set(net.tokens[1:]):
        raise AwradError(f"{options.set}: a label has {min(strange)!r}, which is not one of the network's phonemes")
    taught, held = map(Rows, loop.split(shards.by_voice(clip for clip in clips if clip.label)))
    net, noise = net.to(loop.DEVICE), loop.background(clips)

    def loss(step: int) -> Tensor:
        net.train()
        if table is None:
            return ctc_loss(net, taught, options.rows, noise)
        fade = min(1, max(0, (FADE[1] - step / options.steps) / (FADE[1] - FADE[0])))
        return ctc_loss(net, taught, options.rows, None if step < EASY_STEPS else noise, table * fade)

    def held_out() -> float:
        return loop.measure(net, lambda: ctc_loss(net, held, options.rows, noise))

    body = [parameter for name, parameter in net.named_parameters() if not name.startswith("head.")]
    groups = [(body, options.rate), (list(net.head.parameters()), options.rate if table is None else NEW_HEAD_RATE)]
    before = held_out()
    loop.fit(groups, loss, options.steps, lambda path: network.save(net, path), options.output)
    report(options.output, f"held-out loss {before:.3f} before, {held_out():.3f} after")
