"""Moves audio into the pipeline and its events out. Nothing here can delay the listening."""

import asyncio
import signal
import threading
from collections.abc import Callable, Generator
from contextlib import closing, nullcontext
from pathlib import Path

from awrad import display
from awrad.audio.samples import Samples
from awrad.board import Board
from awrad.config import Config
from awrad.events import Event, Word
from awrad.link.address import Address
from awrad.link.client import Link
from awrad.pipeline import Models, Pipeline
from awrad.store import Store
from awrad.tally import Tally

SAVE_S = 1.0  # the most that a power cut can cost

Source = Generator[Samples, None, None]


async def run(config: Config, source: Source, broker: Address | None, patience_s: float | None, state: Path) -> None:
    """Returns when the source ends or a signal asks for it, with everything saved and published."""
    loop, stop = asyncio.get_running_loop(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, stop.set)
    models = Models.load()
    if broker is None:
        from awrad.link.broker import serve  # only then worth its memory
    with closing(Store(state)) as store:
        tally = Tally(store)
        board = Board(models.language, tally)
        async with nullcontext(broker) if broker else serve(config.port) as address:
            link = Link(address, config.name)
            with display.showing(board) as show:

                def deliver(events: list[Event]) -> None:
                    for event in events:
                        board.apply(event)
                        link.retain("position", board.position)
                        if not isinstance(event, Word):
                            link.announce("event", event.as_json())
                    link.retain("position", board.position)
                    link.retain("counts", board.counts)
                    show(events)

                deliver([])
                publishing = asyncio.create_task(link.run(patience_s))
                publishing.add_done_callback(lambda _: stop.set())
                listening = asyncio.create_task(
                    asyncio.to_thread(
                        _listen, Pipeline(models), source, stop, lambda e: loop.call_soon_threadsafe(deliver, e)
                    )
                )
                try:
                    while not listening.done():
                        await asyncio.wait([listening], timeout=SAVE_S)
                        await tally.sync()
                        deliver([])
                    await tally.sync()
                finally:
                    stop.set()
                    link.close()
                    outcomes = await asyncio.gather(listening, publishing, return_exceptions=True)
    for outcome in outcomes:
        if outcome:
            raise outcome


def _listen(pipeline: Pipeline, source: Source, stop: threading.Event, send: Callable[[list[Event]], object]) -> None:
    try:
        with closing(source):
            for samples in source:
                if events := pipeline.feed(samples):
                    send(events)
                if stop.is_set():
                    break
    finally:
        send(pipeline.finish())
