"""The `awrad` command line."""

import argparse
import os
from pathlib import Path
from typing import Any

from awrad.program import execute


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="awrad", description="Follow Quran recitation (Hafs) and count dhikr, offline.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, job: str, purpose: str, among: Any = commands) -> argparse.ArgumentParser:
        sub: argparse.ArgumentParser = among.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(job=f"awrad.commands.{job}")
        return sub

    run = command("run", "run:run", "listen, and publish the position and counts over MQTT")
    run.add_argument("--input", type=Path, metavar="FILE", help="hear this recording in real time, then exit")
    run.add_argument("--wait", action="store_true", help="start even with no microphone or broker, as the service does")
    doctor = command("doctor", "doctor:doctor", "check the microphone, broker, models, disk and speed")
    for sub in (run, doctor):
        sub.add_argument("--broker", metavar="URL", help="mqtt://[USER:PASSWORD@]HOST[:PORT] (default: serve our own)")
        sub.add_argument("--port", type=int, help="of our own broker (default: 1883)")
        sub.add_argument("--page-port", type=int, metavar="PORT", help="of the phone's page (default: 8786)")
        sub.add_argument("--name", help="topics are awrad/NAME/... (default: the host's name)")
        sub.add_argument("--microphone", metavar="NAME", help="part of its name (default: the system's)")

    demo = command("demo", "run:demo", "run on a short synthetic recording; needs no microphone")
    for sub in (run, doctor, demo):
        sub.add_argument("--bind", metavar="IP", help="where ports open (default: 0.0.0.0; for a recording, 127.0.0.1)")

    pair = command("pair", "pair:pair", "show the address of the phone's page, and its QR code")
    pair.add_argument("--picture", type=Path, metavar="FILE", help="also save the code, as .png, .svg or .pdf")
    pair.add_argument("--wall", action="store_true", help="the read-only link for a wall screen")
    pair.add_argument("--host", help="put this name or IP address in the code (default: the .local name)")
    pair.add_argument("--rotate", action="store_true", help="make a new secret, which unpairs every phone")
    pair.add_argument("--secret", action="store_true", help="print only the secret, which is the MQTT password")

    replay = command("replay", "replay:replay", "show what the daemon would have said of recordings, at full speed")
    replay.add_argument("files", nargs="+", metavar="FILE")
    replay.add_argument("--json", action="store_true", help="print every event, one JSON object a line")

    for sub in (run, replay):
        sub.add_argument("--start", metavar="SURAH:AYAH", help="where the reciter will probably begin, such as 2:255")
        sub.add_argument("--no-flags", dest="flags", action="store_const", const=False, help="flag no skips or slips")
        sub.add_argument("--acoustic-model", metavar="FILE", help="another acoustic model, from awrad-export")
        sub.add_argument("--only-voice", metavar="NAME", help="follow and count only this enrolled voice")

    align = command("align", "align:align", "time the words, letters and phonemes of recordings")
    align.add_argument("files", nargs="+", metavar="FILE")
    align.add_argument("--format", choices=["json", "vtt", "srt", "csv", "html"], default="json", help="default: json")
    align.add_argument("--html", dest="format", action="store_const", const="html", help="a page that plays it")
    align.add_argument("--output", type=Path, metavar="FOLDER", help="write a file for each there (default: print)")
    align.add_argument("--force", action="store_true", help="replace files in that folder")

    for sub in (replay, align):
        sub.add_argument("--jobs", type=int, metavar="N", help="files at a time (default: as cores and memory allow)")

    bench = command("bench", "bench:bench", "measure the speed and memory on this device; needs no microphone")
    bench.add_argument("file", nargs="?", metavar="FILE", help="a recording (default: the bundled one)")
    bench.add_argument("--json", action="store_true", help="print one JSON object")

    phrases = command("phrases", "phrases:show", "list, add, teach, check or switch off phrases")
    actions = phrases.add_subparsers(metavar="ACTION")
    add = command("add", "phrases:add", "count a phrase typed in vowelled Arabic", actions)
    teach = command("teach", "phrases:teach", "learn a phrase, or your way of saying one, from three sayings", actions)
    check = command("check", "phrases:check", "say a phrase ten times, and see whether it counts ten", actions)
    off = command("off", "phrases:switch", "stop counting a phrase", actions)
    on = command("on", "phrases:switch", "count it again", actions)
    remove = command("remove", "phrases:remove", "remove an own phrase, or what was taught of a built-in one", actions)
    for sub in (add, teach, check, off, on, remove):
        sub.add_argument("id", metavar="ID")
        sub.add_argument("--config", type=Path, metavar="FILE", default=argparse.SUPPRESS, help="settings in TOML")
        sub.set_defaults(off=sub is off)
    add.add_argument("text", nargs="+", metavar="TEXT")
    teach.add_argument("files", nargs="*", metavar="FILE", help="default: listen to the microphone")
    check.add_argument("file", nargs="?", metavar="FILE", help="default: listen to the microphone")

    enrol = command("enrol", "voices:enrol", "learn a voice, or more of it, from recordings or the microphone")
    enrol.add_argument("name", metavar="NAME")
    enrol.add_argument("files", nargs="*", metavar="FILE", help="default: listen to the microphone")
    enrol.add_argument("--microphone", metavar="NAME", help="part of its name (default: the settings')")

    identify = command("identify", "voices:identify", "say whose voice each recording holds")
    identify.add_argument("files", nargs="+", metavar="FILE")
    identify.add_argument("--json", action="store_true", help="print one JSON object a file")

    for sub in (enrol, identify):
        sub.add_argument("--encoder", type=Path, metavar="FILE", help="from awrad-export (default: the settings')")

    voices = command("voices", "voices:show", "list, rename, forget or load enrolled voices")
    actions = voices.add_subparsers(metavar="ACTION")
    command("list", "voices:show", "list the enrolled voices (the default)", actions)
    rename = command("rename", "voices:rename", "change the name of a voice", actions)
    rename.add_argument("name", metavar="OLD")
    rename.add_argument("new", metavar="NEW")
    command("forget", "voices:forget", "remove voices", actions).add_argument("names", nargs="+", metavar="NAME")
    load = command("load", "voices:load", "add the voices of a gallery made by awrad-export ecapa", actions)
    load.add_argument("gallery", type=Path, metavar="FILE")

    command("pause", "pause:pause", "close the microphone until `awrad resume`, even across a reboot")
    command("resume", "pause:resume", "listen again")

    history = command("history", "history:show", "show, export, back up, restore or erase the history")
    history.add_argument("--days", type=int, default=14, help="show the last so many days in use (default: 14)")
    actions = history.add_subparsers(metavar="ACTION")
    export = command("export", "history:export", "print one table as CSV, or all as JSON", actions)
    export.add_argument("what", choices=["counts", "verses", "flags", "sittings", "json"])
    backup = command("backup", "history:backup", "copy the history, own phrases and voices to a new file", actions)
    restore = command("restore", "history:restore", "put a backup in place of the store, which is set aside", actions)
    for sub in (backup, restore):
        sub.add_argument("file", type=Path, metavar="FILE")
    erase = command("erase", "history:erase", "erase all counts and reading; phrases and voices stay", actions)
    erase.add_argument("--yes", action="store_true", help="confirm it")

    for sub in (run, replay, doctor, align, bench, phrases, enrol, identify, pair):
        sub.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML")
    return top


def main(argv: list[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny, and idle threads spin
    return execute(parser(), argv)
