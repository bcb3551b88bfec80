"""Times every path that users call, small and large. Each ratio is to the first row of its table.

Usage: PYTHONPATH=tests python benchmarks/paths.py TRAINING_FOLDER [PATH...]
`start` and `quiet` need PulseAudio and PortAudio, and `page` needs Chromium.
"""

import argparse
import os
import resource
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import psutil
from numpy.typing import NDArray

from awrad import memory, speed
from awrad.assembly import assemble
from awrad.audio.samples import RATE, Samples
from awrad.config import Config
from awrad.events import Count, Verse
from awrad.link.broker import free_port
from awrad.store import Store
from device import PHONE, Device, chromium
from inputs import MINUTE, Inputs, hiss
from rooms import write
from support import AWRAD, Room, running

ROUNDS = 3  # of what is brief, keeping the quickest
SETTLE_S, WATCH_S = 8, 30  # in a quiet room
WIFI = {"offline": False, "latency": 30, "downloadThroughput": 5e6 / 8, "uploadThroughput": 5e6 / 8}  # a poor signal

Rows = Iterator[tuple[str, float, str]]
"""What was timed, its figure, and a remark."""


class Cost(NamedTuple):
    wall: float
    cpu: float
    mib: float

    def __str__(self) -> str:
        return f"{self.cpu:.2f} CPU s, {self.mib:.0f} MiB"


def cost(*command: object, state: Path, out: Path = Path(os.devnull)) -> Cost:
    """Memory is the command's peak, and what its workers do not share with it."""

    def children_cpu() -> float:
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    env, mib, cpu, began = os.environ | {"AWRAD_STATE_DIR": str(state)}, 0.0, children_cpu(), time.perf_counter()
    with out.open("w") as printed, psutil.Popen(list(map(str, command)), env=env, stdout=printed) as process:
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], min(1, 0.02 + (time.perf_counter() - began) / 10))[0]:
            with suppress(psutil.Error, IndexError):  # it has just ended
                workers = sum(child.memory_full_info().uss for child in process.children()) / 2**20
                mib = max(mib, memory.of_process("VmHWM", process.pid) + workers)
        wall = time.perf_counter() - began
        os.close(ended)
    if process.returncode:
        sys.exit(f"{command} failed")
    return Cost(wall, children_cpu() - cpu, mib)


def heard(inputs: Inputs, name: str, audio: Samples, state: Path | None = None, only: str | None = None) -> Rows:
    with closing(Store(state)) as store:
        assembly = assemble(inputs.models, Config(only_voice=only), store)
    found = speed.measure(assembly, np.array_split(audio, len(audio) // RATE))
    shares = ", ".join(f"{stage} {load / found.load:.1%}" for stage, load in found.stages.items())
    verses, counts = (sum(isinstance(event, kind) for event in found.events) for kind in (Verse, Count))
    yield name, found.load, f"{shares}; {verses} verses, {counts} counts"


@contextmanager
def microphone(folder: Path, prompt: bool = True) -> Iterator[Any]:
    """A 44.1 kHz stereo source of faint noise, for as long as any path needs it."""
    room = Room(folder)
    room.plug_in(prompt)
    (folder / "hiss").write_bytes(hiss(2 * 44_100 * 120).tobytes())
    try:
        with subprocess.Popen(["pacat", "--format=float32le", folder / "hiss"], env=room.env) as player:
            try:
                yield room
            finally:
                player.kill()
    finally:
        room.unplug()


@contextmanager
def listening(room: Any, state: Path) -> Iterator[psutil.Process]:
    env = room.env | {"AWRAD_STATE_DIR": str(state)}
    with running("run", "--port", free_port(), "--microphone", "room", env=env, stdout=subprocess.DEVNULL) as daemon:
        if not any("microphone listening" in line for line in daemon.stderr):
            sys.exit("the daemon did not begin to listen")
        yield psutil.Process(daemon.pid)


def usage(inputs: Inputs, folder: Path) -> Rows:
    """seconds"""
    for name, command in {"a bare Python": (sys.executable, "-c", "pass"), "awrad --help": (AWRAD, "--help")}.items():
        yield name, min(cost(*command, state=folder).wall for _ in range(10)), ""


def start(inputs: Inputs, folder: Path) -> Rows:
    """seconds until the first block from the microphone has been heard"""

    def once(state: Path) -> tuple[float, str]:
        began = time.perf_counter()
        with listening(room, state) as daemon:
            seconds = time.perf_counter() - began
            return seconds, f"{sum(daemon.cpu_times()[:4]):.2f} CPU s, {daemon.memory_info().rss >> 20} MiB"

    states = {"a new device": folder / "new"}
    states["100 phrases, 362 voices, 10 years"] = inputs.state(folder / "full", 100, 362, 10)
    with microphone(folder) as room:
        for name, state in states.items():
            yield name, *min(once(state) for _ in range(ROUNDS))


def quiet(inputs: Inputs, folder: Path) -> Rows:
    """per cent of a core, in a silent room, from a source that delivers as seldom as it is asked to"""

    def spent(process: psutil.Process) -> NDArray[np.float64]:
        """The scheduler's count is exact, where `cpu_times` is in hundredths of a second."""
        threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
        cpu = sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
        return np.array([100 * cpu / WATCH_S, process.io_counters().write_bytes])

    def resident(processes: list[psutil.Process]) -> int:
        """A library that both have mapped is in memory once."""
        maps = [mapped for process in processes for mapped in process.memory_maps()]
        files = [max(m.rss - m.anonymous for m in maps if m.path == path) for path in {m.path for m in maps}]
        return int(sum(files) + sum(m.anonymous for m in maps)) >> 20

    write(folder / "speech.wav", inputs.recitation[: WATCH_S * RATE])
    with microphone(folder, prompt=False) as room, listening(room, folder / "state") as daemon:
        time.sleep(SETTLE_S)
        (capture,) = daemon.children()
        groups = {"both": [daemon, capture], "the daemon": [daemon], "its capture process": [capture]}
        before = {name: sum(map(spent, group)) for name, group in groups.items()}
        time.sleep(WATCH_S)
        used = {name: sum(map(spent, group)) - before[name] for name, group in groups.items()}
        mib = {name: resident(group) for name, group in groups.items()}
        room.play(folder / "speech.wav")
        for name, group in groups.items():
            cpu, written = np.asarray(used[name])
            yield name, cpu, f"{written:.0f} bytes written; {mib[name]} MiB, and {resident(group)} after reciting"


def hearing(inputs: Inputs, folder: Path) -> Rows:
    """CPU seconds per audio second"""
    sounds = {
        "following": inputs.recitation,
        "conversation": inputs.conversation,
        "changing noises": inputs.noises,
        "steady noise": hiss(10 * MINUTE, 0.03),
        "silence": hiss(10 * MINUTE),
    }
    for name, audio in sounds.items():
        for minutes in (10, 1):
            yield from heard(inputs, f"{name}, {minutes} min", np.resize(audio, minutes * MINUTE))


def counting(inputs: Inputs, folder: Path) -> Rows:
    """CPU seconds per audio second"""
    for name, audio in {"dhikr": inputs.dhikr, "conversation": inputs.conversation}.items():
        for phrases in (10, 100):
            state = inputs.state(folder / f"{name}{phrases}", phrases=phrases)
            yield from heard(inputs, f"{name}, {phrases} phrases", np.resize(audio, 3 * MINUTE), state)


def voices(inputs: Inputs, folder: Path) -> Rows:
    """CPU seconds per audio second"""
    audio = inputs.recitation[MINUTE : 4 * MINUTE]
    for count in (0, 1, 362):
        yield from heard(inputs, f"{count} enrolled", audio, state := inputs.state(folder / str(count), voices=count))
    yield from heard(inputs, "only my voice, of 362", audio, state, "me")


def align(inputs: Inputs, folder: Path) -> Rows:
    """CPU seconds per audio second, with start-up"""
    for minutes in (1, 18, 180):
        write(folder / "a.wav", np.resize(inputs.recitation, minutes * MINUTE))
        found = cost(AWRAD, "align", folder / "a.wav", state=folder)
        yield f"{minutes} min", found.cpu / (60 * minutes), str(found)


def batch(inputs: Inputs, folder: Path) -> Rows:
    """seconds, for 12 minutes in 48 files"""
    for number, piece in enumerate(np.split(np.resize(inputs.recitation, 12 * MINUTE), 48)):
        write(folder / f"{number}.wav", piece)
    cores = f"cores: {len(os.sched_getaffinity(0))}"
    for command in ("replay", "align"):
        for name, jobs in {"one process": ["--jobs", "1"], cores: []}.items():
            found = cost(AWRAD, command, *sorted(folder.glob("*.wav")), *jobs, state=folder, out=folder / name)
            yield f"{command}, {name}", found.wall, str(found)
        if (folder / "one process").read_bytes() != (folder / cores).read_bytes():
            sys.exit("the outputs differ")


def history(inputs: Inputs, folder: Path) -> Rows:
    """seconds, with a juz and 800 counts a day"""
    devices = {years: Device(folder / str(years)) for years in (1, 10)}
    for years, device in devices.items():
        inputs.state(device.state, years=years)
    for command in ("history", "history export verses", "history export json"):
        for years, device in devices.items():
            found = cost(AWRAD, *command.split(), state=device.state)
            yield f"{command}, {years} y", found.wall, str(found)
    for years, device in devices.items():
        with device, device.remote() as remote:
            began = time.perf_counter()
            remote.do("history")
            seconds, peak = time.perf_counter() - began, memory.of_process("VmHWM", device.process.pid)
        yield f"the phone's history, {years} y", seconds, f"the daemon's peak {peak:.0f} MiB"


def page(inputs: Inputs, folder: Path) -> Rows:
    """seconds until it shows the count"""

    def visit(context: Any, slow: bool) -> tuple[float, str]:
        with closing(context.new_page()) as tab:
            tools, sizes = context.new_cdp_session(tab), []
            tools.on("Network.loadingFinished", lambda event: sizes.append(event["encodedDataLength"]))
            tools.send("Network.enable")
            if slow:
                tools.send("Network.emulateNetworkConditions", WIFI)
            tab.goto(device.link(), wait_until="commit")
            shown = tab.wait_for_function("() => document.getElementById('count')?.textContent && performance.now()")
            return shown.json_value() / 1000, f"{len(sizes)} requests, {sum(sizes) / 1024:.0f} KiB"

    def visits(slow: bool) -> list[tuple[float, str]]:
        with closing(browser.new_context(**PHONE)) as context:
            return [visit(context, slow), visit(context, slow)]

    with Device(folder) as device, chromium() as browser:
        for name, slow in {"loopback": False, "5 Mbit/s and 30 ms": True}.items():
            rounds = [visits(slow) for _ in range(ROUNDS)]
            for index, load in enumerate(("first", "second")):
                yield f"{load} load, {name}", *min(both[index] for both in rounds)


PATHS: dict[str, Callable[[Inputs, Path], Rows]] = {"help": usage} | {
    path.__name__: path for path in (start, quiet, hearing, counting, voices, align, batch, history, page)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, metavar="TRAINING_FOLDER")
    parser.add_argument("paths", nargs="*", metavar="PATH", help=f"of {', '.join(PATHS)} (default: all)")
    options = parser.parse_args()
    for name in set(options.paths) - PATHS.keys():
        parser.error(f"no path {name!r}; there are {', '.join(PATHS)}")
    inputs = Inputs(options.training)
    for name in options.paths or PATHS:
        print(f"{name}: {PATHS[name].__doc__}", flush=True)
        with TemporaryDirectory() as folder:
            first = 0.0
            for what, figure, remark in PATHS[name](inputs, Path(folder)):
                first = first or figure
                print(f"  {what:36}{figure:9.3g}{figure / first:8.2f}x  {remark}".rstrip(), flush=True)


if __name__ == "__main__":
    main()
