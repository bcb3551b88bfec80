"""The `awrad-export` command line."""

import argparse
from pathlib import Path

from awrad import shipped
from awrad.errors import AwradError
from awrad.program import complain, execute


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="awrad-export", description="Build the models and data that Awrad ships.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, purpose: str, output: Path) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(job=f"awrad_export.{name}:main")
        sub.add_argument("--output", type=Path, default=Path("models", output.name), help="default: %(default)s")
        return sub

    phonemes = command("phonemes", "export the phoneme network as streaming int8 ONNX", shipped.PHONEME_MODEL)
    phonemes.add_argument("checkpoint", type=Path)
    phonemes.add_argument("--speech", type=Path, default=shipped.DEMO, help="Arabic speech for the parity check")
    command("lexicon", "build the Quran lexicon from quranic-phonemizer", shipped.LEXICON)
    command("demo", "synthesise the demo recording with eSpeak NG", shipped.DEMO)
    return top


def main(argv: list[str] | None = None) -> int:
    try:
        return execute(parser(), argv)
    except ModuleNotFoundError as error:
        complain(AwradError(f'{error.name} is not installed: run pip install ".[export]" in a clone'), "awrad-export")
        return 1
