"""The command line of the voice commands, apart from their jobs so that `--help` imports nothing heavy."""

from argparse import ArgumentParser, _SubParsersAction
from pathlib import Path


def add_commands(commands: "_SubParsersAction[ArgumentParser]") -> None:
    def command(under: "_SubParsersAction[ArgumentParser]", name: str, job: str, purpose: str) -> ArgumentParser:
        sub = under.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(job=f"awrad.commands.voices:{job}")
        return sub

    enrol = command(commands, "enrol", "enrol", "learn a voice, or more of it, from recordings or the microphone")
    enrol.add_argument("name", metavar="NAME")
    enrol.add_argument("files", nargs="*", metavar="FILE", help="default: listen to the microphone")
    enrol.add_argument("--microphone", metavar="NAME", help="part of its name (default: the system's)")

    identify = command(commands, "identify", "identify", "say whose voice each recording holds")
    identify.add_argument("files", nargs="+", metavar="FILE")
    identify.add_argument("--json", action="store_true", help="print one JSON object a file")

    for sub in (enrol, identify):
        sub.add_argument("--encoder", type=Path, metavar="FILE", help="from awrad-export ecapa (default: our own)")

    voices = command(commands, "voices", "show", "list, rename, forget or load enrolled voices")
    actions = voices.add_subparsers(metavar="ACTION")
    command(actions, "list", "show", "list the enrolled voices (the default)")
    rename = command(actions, "rename", "rename", "change the name of a voice")
    rename.add_argument("name", metavar="OLD")
    rename.add_argument("new", metavar="NEW")
    command(actions, "forget", "forget", "remove voices").add_argument("names", nargs="+", metavar="NAME")
    load = command(actions, "load", "load", "add the voices of a gallery made by awrad-export ecapa")
    load.add_argument("gallery", type=Path, metavar="FILE")
