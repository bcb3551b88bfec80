"""The `awrad-export` command line."""

import argparse
from collections.abc import Callable
from pathlib import Path

from awrad import shipped
from awrad.errors import AwradError
from awrad.program import complain, execute

THRESHOLD = 0.45  # cosine: between the shipped encoder's closest strangers and its weakest true matches
PHONEME_CHECKPOINT, VOICE_CHECKPOINT = "models/phoneme-net.pt", "models/voice-encoder.pth"


def _between(low: float, high: float, kind: type[float] = float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return value

    return number


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="awrad-export", description="Build the models and data that Awrad uses.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, purpose: str, output: str, module: str | None = None) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(job=f"awrad_export.{module or name}:main")
        sub.add_argument("--output", type=Path, default=Path(output), help="default: %(default)s")
        return sub

    phonemes = command(
        "phonemes", "export the phoneme network as streaming int8 ONNX", f"models/{shipped.PHONEME_MODEL.name}"
    )
    phonemes.add_argument("checkpoint", type=Path, nargs="?", default=Path(PHONEME_CHECKPOINT))
    phonemes.add_argument("--light", type=Path, metavar="SET", help="a training set, to fit the cheaper way of hearing")
    wav2vec2 = command("wav2vec2", "export a wav2vec2 CTC model as int8 ONNX", "wav2vec2.int8.onnx")
    wav2vec2.add_argument("model", help="a folder, or a Hugging Face id (set HF_TOKEN for a private one)")
    ecapa = command("ecapa", "export an ECAPA-TDNN voice encoder as int8 ONNX, with its gallery", "ecapa.int8.onnx")
    ecapa.add_argument("model", help="a checkpoint, a folder, or a Hugging Face id")
    ecapa.add_argument("--cohort", type=Path, metavar="SET", help="a training set, to learn what voices share")
    ecapa.add_argument(
        "--threshold", type=_between(0, 1), default=THRESHOLD, help="least score to name a voice (%(default)s)"
    )
    for sub in (phonemes, wav2vec2, ecapa):
        sub.add_argument("--speech", type=Path, default=shipped.DEMO, help="for the parity check (default: the demo)")

    command("lexicon", "build the Quran lexicon from quranic-phonemizer", f"models/{shipped.LEXICON.name}")
    command("demo", "synthesise the demo recording with eSpeak NG", f"models/{shipped.DEMO.name}")

    heads = command("heads", "fetch openWakeWord keyword heads and their feature models", "heads")
    heads.add_argument("repository", nargs="?", default="mZahran001/tasbeeh-kws", help="default: %(default)s")
    heads.add_argument("--features", help="URL or folder of the two feature models (default: openWakeWord's release)")

    label = command("label", "make a training set from recordings of recitation", "training-set", "training.label")
    label.add_argument("folder", type=Path, help="with a folder of recordings for each reciter")
    label.add_argument("--group", choices=("pro", "amateur"), default="pro", help="amateurs may stray further")

    for name, purpose, start, output, rows, rate in (
        ("phonemes", "train or fine-tune the phoneme network", PHONEME_CHECKPOINT, "phoneme-net.tuned.pt", 4, 3e-5),
        (
            "voices",
            "fine-tune the voice encoder with AAM-softmax",
            VOICE_CHECKPOINT,
            "voice-encoder.tuned.pth",
            16,
            1e-4,
        ),
    ):
        train = command(f"train-{name}", purpose, output, f"training.{name}")
        train.add_argument("set", type=Path, metavar="SET", help="a training set")
        train.add_argument("--start", default=start, metavar="MODEL", help="default: %(default)s")
        train.add_argument("--steps", type=_between(1, 10**7, int), default=200, help="default: %(default)s")
        train.add_argument("--rows", type=_between(2, 4096, int), default=rows, help="in a batch (%(default)s)")
        train.add_argument("--rate", type=_between(0, 1), default=rate, help="peak learning rate (%(default)s)")
        train.add_argument("--seed", type=_between(0, 2**32 - 1, int), default=0)
    return top


def main(argv: list[str] | None = None) -> int:
    try:
        return execute(parser(), argv)
    except ModuleNotFoundError as error:
        complain(AwradError(f'{error.name} is not installed: run pip install ".[export]" in a clone'), "awrad-export")
        return 1
