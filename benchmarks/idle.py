"""What the daemon and its capture process cost in a quiet room, and how quickly `awrad --help` answers.

Usage: python benchmarks/idle.py [OPTION OF `awrad run`...]   with a microphone in a quiet room
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from awrad.link.broker import free_port

AWRAD = str(Path(sys.executable).with_name("awrad"))
SETTLE_S, WATCH_S = 10, 60


def quickest(*command: str) -> float:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    return min(once() for _ in range(10))


def spent(process: psutil.Process) -> tuple[float, int]:
    return sum(process.cpu_times()[:2]), process.io_counters().write_bytes


def main() -> None:
    bare, ours = quickest(sys.executable, "-c", "pass"), quickest(AWRAD, "--help")
    print(f"awrad --help: {ours:.3f} s, {ours / bare:.1f}x a bare Python")
    command = [AWRAD, "run", "--bind", "127.0.0.1", "--port", str(free_port()), *sys.argv[1:]]
    with TemporaryDirectory() as state, psutil.Popen(command, env=os.environ | {"AWRAD_STATE_DIR": state}) as daemon:
        try:
            time.sleep(SETTLE_S)
            processes = dict(zip(("daemon", "capture"), (daemon, *daemon.children()), strict=True))
            before = {name: spent(process) for name, process in processes.items()}
            time.sleep(WATCH_S)
            for name, process in processes.items():
                cpu, written = (now - then for now, then in zip(spent(process), before[name], strict=True))
                memory = process.memory_full_info()
                print(
                    f"{name}: {cpu / WATCH_S:.2%} of a core, {memory.rss / 2**20:.0f} MiB resident"
                    f" ({memory.uss / 2**20:.0f} its own), {written} bytes written"
                )
        finally:
            daemon.terminate()


if __name__ == "__main__":
    main()
