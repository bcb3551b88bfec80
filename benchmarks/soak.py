"""Hours of mixed audio at full speed through the daemon, its store and its own broker.

Every hour is the same audio, so that the hours can be compared.
Usage: python benchmarks/soak.py FOLDER_OF_RECORDINGS [--hours 24]
"""

import argparse
import asyncio
import random
import sys
import time
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from awrad.audio.microphone import BLOCK
from awrad.audio.samples import RATE, Samples
from awrad.config import Config
from awrad.daemon import Daemon
from awrad.link import broker
from awrad.memory import of_process as mib
from awrad.store import Store

HOUR = 3600 * RATE
MAX_GROWTH_MIB = 5.0


def mix(recordings: list[Path], path: Path) -> None:
    """An hour of recordings in a seeded order, with up to 20 s of a quiet room after each."""
    from awrad.audio import files

    order, noise = random.Random(0), np.random.default_rng(0)
    with path.open("wb") as out:
        while out.tell() < 4 * HOUR:
            out.writelines(block.tobytes() for block in files.read(order.choice(recordings)))
            out.write(noise.normal(0, 3e-4, order.randrange(20 * RATE)).astype(np.float32).tobytes())


class Hours:
    """A `Source` that measures the process at the end of each hour."""

    name, lag, dropped = "soak", 0.0, 0.0

    def __init__(self, path: Path, hours: int) -> None:
        self._path, self._hours, self._stopped = path, hours, False
        self.memory: list[float] = []
        self.cost: list[float] = []

    def blocks(self) -> Generator[Samples, None, None]:
        for hour in range(1, self._hours + 1):
            began = time.process_time()
            with self._path.open("rb") as audio:
                for _ in range(HOUR // BLOCK):
                    if self._stopped:
                        return
                    yield np.frombuffer(audio.read(4 * BLOCK), np.float32)
            self.cost.append((time.process_time() - began) / 3600)
            self.memory.append(mib("RssAnon") + mib("VmSwap"))  # the kernel evicts file pages, which would hide a leak
            ratio = self.cost[-1] / self.cost[0]
            memory = f"{mib('VmRSS'):.1f} MiB resident, {self.memory[-1]:.1f} allocated"
            print(f"hour {hour:2}: {memory}, {self.cost[-1]:.2%} of a core ({ratio:.2f}x)", flush=True)

    def stop(self) -> None:
        self._stopped = True


async def soak(folder: Path, source: Hours) -> None:
    config = Config(name="soak", bind="127.0.0.1", port=broker.free_port(), page_port=broker.free_port())
    await Daemon(config, folder, lambda: source).run(once=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="searched for *.opus")
    parser.add_argument("--hours", type=int, default=24)
    options = parser.parse_args()
    if not (recordings := sorted(options.recordings.rglob("*.opus"))):
        parser.error(f"no *.opus under {options.recordings}")
    with TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor(1) as elsewhere:  # so that FFmpeg's memory is not taken for the daemon's
            elsewhere.submit(mix, recordings, folder / "hour.raw").result()
        asyncio.run(soak(folder, source := Hours(folder / "hour.raw", options.hours)))
        with closing(Store(folder)) as store:
            print(f"stored {store.counts().total()} counts and {len(store.rows('SELECT 1 FROM verses'))} verses")
    growth = max(source.memory) - source.memory[0]
    print(f"memory grew {growth:.1f} MiB after the first hour; the last cost {source.cost[-1] / source.cost[0]:.2f}x")
    return growth >= MAX_GROWTH_MIB


if __name__ == "__main__":
    sys.exit(main())
