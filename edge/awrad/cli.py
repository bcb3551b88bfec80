"""The `awrad` command line."""

import argparse
import os
from pathlib import Path

from awrad.program import execute


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="awrad", description="Follow Quran recitation (Hafs) and count dhikr, offline.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, job: str, purpose: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(job=f"awrad.commands.{job}")
        return sub

    run = command("run", "run:run", "listen, and publish the position and counts over MQTT")
    run.add_argument("--input", type=Path, metavar="FILE", help="hear this recording in real time, then exit")
    run.add_argument("--broker", metavar="URL", help="mqtt://[USER:PASSWORD@]HOST[:PORT] (default: serve our own)")
    run.add_argument("--port", type=int, help="of our own broker, on loopback (default: 1883)")
    run.add_argument("--name", help="topics are awrad/NAME/... (default: the host's name)")
    run.add_argument("--microphone", metavar="NAME", help="part of its name (default: the system's)")

    command("demo", "run:demo", "run on a short synthetic recording; needs no microphone")

    replay = command("replay", "replay:replay", "show what the daemon would have said of recordings, at full speed")
    replay.add_argument("files", nargs="+", metavar="FILE")
    replay.add_argument("--json", action="store_true", help="print every event, one JSON object a line")

    for sub in (run, replay):
        sub.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML")
    return top


def main(argv: list[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny, and idle threads spin
    return execute(parser(), argv)
