"""Hears a phrase being taught. The audio is used as it comes, and is not kept."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from awrad.acoustic.hearing import Heard, Hearing
from awrad.acoustic.model import AcousticModel
from awrad.audio.samples import RATE, Samples
from awrad.dhikr import teaching
from awrad.listener import Listener

WAIT_S = 60  # for a live microphone to hear the phrase
STALLED_S = 5.0  # without a block: the microphone was paused or unplugged


def breaths(model: AcousticModel, blocks: Iterable[Samples], live: bool) -> list[bytes]:
    def heard() -> Iterator[Heard]:
        hearing = Hearing(model)
        for samples in blocks:
            yield from hearing.feed(samples)
            if live and hearing.position > WAIT_S * RATE:
                break
        yield from hearing.finish()

    return teaching.breaths(heard(), live)


async def overhear(model: AcousticModel, listener: Listener) -> list[bytes]:
    """Borrows the daemon's microphone, so that the three sayings are not counted."""
    waiting: SimpleQueue[Samples | None] = SimpleQueue()

    def blocks() -> Iterator[Samples]:
        with suppress(Empty):
            while (samples := waiting.get(timeout=STALLED_S)) is not None:
                yield samples

    listener.diverted = waiting.put
    try:
        return await asyncio.to_thread(breaths, model, blocks(), True)
    finally:
        listener.diverted = None
        waiting.put(None)
