"""Moves audio into the pipeline and its events out. Nothing here can delay the listening."""

import asyncio
import ctypes
import logging
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from awrad import display, state, systemd
from awrad.assembly import Assembly, assemble, chosen_routines, load_models
from awrad.audio.source import Source
from awrad.board import Board
from awrad.clock import Clock
from awrad.config import Config
from awrad.cue import Cue
from awrad.dhikr.routines import Progress
from awrad.errors import AwradError
from awrad.events import Event, Target, Word
from awrad.interpreter import Language
from awrad.keeper import Keeper
from awrad.link.client import Link
from awrad.listener import Listener
from awrad.pipeline import Pipeline
from awrad.store import Store
from awrad.tally import Tally

TICK_S = 1.0  # between saves, so that with the disk's own delay a power cut costs under two seconds

log = logging.getLogger(__name__)


class Daemon:
    """Made inside the event loop, by the holder of the state folder."""

    def __init__(self, config: Config, folder: Path, open_source: Callable[[], Source], link: Link) -> None:
        self._config, self._folder, self._link = config, folder, link
        self._loop, self._models = asyncio.get_running_loop(), load_models(config)
        self._keeper = Keeper(folder)
        self._clock = Clock(config.turn())
        self._tally = Tally(self._keeper, self._clock)
        # Assembling now refuses bad settings at once, and names the phrases even while paused.
        language = self._assemble().language
        self._board, self._cue = Board(language, self._tally, self._progress(language)), Cue(config)
        self._listener = Listener(
            open_source, self._build, lambda events: self._loop.call_soon_threadsafe(self._deliver, events)
        )
        self._show: display.Show = lambda _: None

    async def run(self, once: bool) -> None:
        """Returns on a signal, or with `once` when the source ends, with everything saved and published."""
        listener = self._listener
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            self._loop.add_signal_handler(number, listener.stop)
        with closing(self._keeper), display.showing(self._board) as self._show:
            await self._tally.sync()
            self._attend()
            publishing = asyncio.create_task(self._link.run())
            listening = asyncio.create_task(asyncio.to_thread(listener.run, once))
            saving = asyncio.create_task(self._save(listening))
            for task in (publishing, saving):
                task.add_done_callback(lambda _: listener.stop())
            systemd.notify("READY=1")
            try:
                while not saving.done():
                    await asyncio.wait([saving], timeout=TICK_S)
                    self._attend()
            finally:
                systemd.notify("STOPPING=1")
                listener.stop()
                self._link.close()
                outcomes = await asyncio.gather(listening, saving, publishing, return_exceptions=True)
        for outcome in outcomes:
            if outcome:
                raise outcome

    async def _save(self, listening: asyncio.Task[None]) -> None:
        """Apart from `_attend`, so that a slow disk holds up neither a pause nor the watchdog."""
        last = False
        while not last:
            last = bool((await asyncio.wait([listening], timeout=TICK_S))[0])
            items = self._keeper.items
            await self._tally.sync()
            if items != self._keeper.items:
                self._listener.rebuild()

    def _attend(self) -> None:
        self._listener.pause(state.is_paused(self._folder))
        store = {"store_problem": self._keeper.problem, "set_aside": self._keeper.set_aside}
        self._board.health = self._listener.health | store
        self._deliver([])
        if self._listener.alive:
            systemd.notify("WATCHDOG=1")

    def _assemble(self) -> Assembly:
        try:
            with closing(Store.if_any(self._folder)) as store:
                return assemble(self._models, self._config, store)
        except AwradError as error:
            log.error("listening without what the store holds: %s", error)
            with closing(Store(None)) as store:
                return assemble(self._models, self._config, store)

    def _progress(self, language: Language) -> Progress:
        try:
            return Progress(chosen_routines(self._config, language))
        except AwradError as error:  # its phrase may have gone with a damaged store, and counting matters more
            log.error("no routine is followed: %s", error)
            return Progress([])

    def _build(self) -> Pipeline:
        """In the listener's thread."""
        assembly = self._assemble()
        self._loop.call_soon_threadsafe(self._board.begin, assembly.language)
        with suppress(AttributeError):  # only glibc has it
            ctypes.CDLL(None).malloc_trim(0)  # loading leaves megabytes that are freed, yet resident
        return assembly.pipeline

    def _deliver(self, events: list[Event]) -> None:
        board, link = self._board, self._link
        for event in board.progress.follow(events, self._clock.uptime()):
            board.apply(event)
            link.retain("position", board.position)
            link.retain("reciter", board.reciter)
            if not isinstance(event, Word):
                link.announce("event", event.as_json())
            if isinstance(event, Target) and not board.health["lag_s"]:  # a late cue could fall in a prayer
                self._cue.give()
        for topic in ("position", "counts", "reciter", "health"):
            link.retain(topic, getattr(board, topic))
        self._show(events)
