"""Kills the daemon again and again on one store, and compares what it had heard with what was kept.

Every other kill waits for a save to be under way, since a random moment seldom finds one.
Usage: python benchmarks/kills.py [--times 100]
"""

import argparse
import asyncio
import logging
import multiprocessing
import random
import sys
import time
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import cycle
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from awrad import shipped
from awrad.audio import files
from awrad.audio.samples import RATE, Samples
from awrad.config import Config
from awrad.daemon import Daemon
from awrad.events import Count, Event, Verse
from awrad.link import broker
from awrad.store import FILE, Store, copies

MAX_LOSS_S = 2.0
LIFE_S = 4.0  # at most; the earliest kills fall before the store is open
SPEED = 10  # times real time, so that every save has something in it


class Demo:
    """A `Source` that never ends."""

    name, lag, dropped = "demo", 0.0, 0.0

    def blocks(self) -> Generator[Samples, None, None]:
        audio = np.concatenate(list(files.read(shipped.DEMO)))
        audio = np.roll(audio, random.randrange(len(audio)))
        for block in cycle(np.array_split(audio, len(audio) // RATE * 4)):
            time.sleep(len(block) / RATE / SPEED)
            yield block

    def stop(self) -> None:
        pass


def live(folder: Path, witness: Connection) -> None:
    class Witnessed(Daemon):
        def _deliver(self, events: list[Event]) -> None:
            for event in events:
                witness.send((time.monotonic(), event))
            super()._deliver(events)

    async def run() -> None:
        config = Config(bind="127.0.0.1", port=broker.free_port(), page_port=broker.free_port())
        await Witnessed(config, folder, Demo).run(once=True)

    logging.disable(logging.WARNING)
    asyncio.run(run())


def kept(folder: Path) -> tuple[int, int]:
    with closing(Store(folder)) as store:
        store.check()
        return store.counts().total(), len(store.rows("SELECT 1 FROM verses"))


def saving(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return (folder / f"{FILE}-journal").stat().st_size > 0
    return False


def kill_once(folder: Path, life: float, in_a_save: bool) -> tuple[float, bool]:
    """The age of the oldest event that was lost, and whether a save was cut short."""
    counts, verses = kept(folder)
    heard, witness = multiprocessing.Pipe(duplex=False)
    daemon = multiprocessing.get_context("fork").Process(target=live, args=(folder, witness))
    daemon.start()
    witness.close()
    time.sleep(life)
    deadline = time.monotonic() + LIFE_S
    while in_a_save and not saving(folder) and time.monotonic() < deadline:
        time.sleep(0.0002)
    assert daemon.is_alive(), "the daemon ended by itself"
    daemon.kill()
    killed = time.monotonic()
    daemon.join()
    cut = saving(folder)
    losses = {}  # for each state that the store may rightly be in
    with suppress(EOFError):
        while True:
            at, event = heard.recv()
            losses[counts, verses] = killed - at
            counts += event.delta if isinstance(event, Count) else 0
            verses += isinstance(event, Verse)
    losses[counts, verses] = 0.0
    assert kept(folder) in losses, "the store holds something that was not heard"
    return losses[kept(folder)], cut


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=100)
    times, chance = parser.parse_args().times, random.Random(0)
    with TemporaryDirectory() as name:
        folder = Path(name)
        losses, cut = zip(
            *(kill_once(folder, chance.uniform(0, LIFE_S), n % 2 == 1) for n in range(times)), strict=True
        )
        assert not copies(folder), "a store was damaged"
        print("{} counts and {} verses kept, none twice".format(*kept(folder)))
    print(f"{times} kills, {sum(cut)} inside a save: the oldest event lost was {max(losses):.2f} s old")
    return bool(max(losses) > MAX_LOSS_S)


if __name__ == "__main__":
    sys.exit(main())
