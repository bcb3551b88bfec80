"""Moves audio into the pipeline and its events out. Nothing here can delay the listening."""

import asyncio
import ctypes
import logging
import signal
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from awrad import display, phrasebook, state, systemd
from awrad.assembly import assemble, check_routines, chosen_routines, load_models
from awrad.audio.source import Source
from awrad.board import Board
from awrad.clock import Clock
from awrad.config import Config, suggest
from awrad.controls import Controls
from awrad.cue import Cue
from awrad.dhikr.routines import Progress
from awrad.errors import AwradError
from awrad.events import Event, Target, Word
from awrad.keeper import Keeper
from awrad.link.outlets import Outlets
from awrad.link.requests import Requests
from awrad.listener import Listener
from awrad.pipeline import Pipeline
from awrad.store import Store
from awrad.tally import Tally

TICK_S = 1.0  # between saves, so that with the disk's own delay a power cut costs under two seconds

T = TypeVar("T")
log = logging.getLogger(__name__)


class Daemon:
    """Made inside the event loop, by the holder of the state folder."""

    def __init__(
        self, config: Config, folder: Path, open_source: Callable[[], Source], patience_s: float | None = None
    ) -> None:
        """With `patience_s`, an outside broker that has not answered once by then is an error."""
        self._config, self._folder = config, folder
        self._loop, self._models = asyncio.get_running_loop(), load_models(config)
        self._keeper, self._syncing = Keeper(folder), asyncio.Lock()
        self._clock = Clock(config.turn())
        self._tally = Tally(self._keeper, self._clock)
        self._board = Board(self._models.language.lexicon, self._tally, Progress(chosen_routines(config)))
        self._board.phrases, self._cue = self._phrases(), Cue(config)
        try:
            check_routines(config, [phrase["id"] for phrase in self._board.phrases["phrases"]])
        except AwradError as error:  # the phrase may be added later, or have gone with a damaged store
            log.error("%s", error)
        if config.group is not None and config.group_phrase not in (counted := self._board.counted):
            log.error(
                "the group's phrase %r is not counted%s", config.group_phrase, suggest(config.group_phrase, counted)
            )
        self._listener = Listener(
            open_source, self._build, lambda events: self._loop.call_soon_threadsafe(self._deliver, events)
        )
        self._controls = Controls(
            config=config,
            folder=folder,
            models=self._models,
            clock=self._clock,
            tally=self._tally,
            board=self._board,
            listener=self._listener,
            deliver=self._deliver,
            announce=lambda topic, message: self._outlets.announce(topic, message),
            settle=self._settle,
        )
        self._outlets: Outlets = Outlets(config, folder, patience_s, Requests(self._controls.actions()).obey)
        self._show: display.Show = lambda _: None

    async def run(self, once: bool, wait: bool = False) -> None:
        """Returns on a signal, or with `once` when the source ends, with everything saved and published.

        With `wait`, it listens even while its own broker's port is taken.
        """
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            self._loop.add_signal_handler(number, self._listener.stop)
        with closing(self._keeper), display.showing(self._board) as self._show:
            await self._tally.sync()
            self._attend()
            async with self._outlets.serving(self._models.language.lexicon, wait):
                outcomes = await self._work(once)
            await self._settle()  # a command may have come since the last save
        for outcome in outcomes:
            if outcome:
                raise outcome

    async def _work(self, once: bool) -> Sequence[BaseException | None]:
        listener = self._listener
        publishing = asyncio.create_task(self._outlets.run())
        metering = asyncio.create_task(self._outlets.meter(lambda: listener.level))
        listening = asyncio.create_task(asyncio.to_thread(listener.run, once))
        saving = asyncio.create_task(self._save(listening))
        publishing.add_done_callback(lambda _: listener.stop())
        saving.add_done_callback(lambda _: listener.stop())
        systemd.notify("READY=1")
        try:
            while not saving.done():
                await asyncio.wait([saving], timeout=self._until_tick())
                self._attend()
        finally:
            systemd.notify("STOPPING=1")
            listener.stop()
            metering.cancel()
            self._outlets.close()
            outcomes = await asyncio.gather(listening, saving, publishing, return_exceptions=True)
        return outcomes

    async def _save(self, listening: asyncio.Task[None]) -> None:
        """Apart from `_attend`, so that a slow disk holds up neither a pause nor the watchdog."""
        last = False
        while not last:
            last = bool((await asyncio.wait([listening], timeout=self._until_tick()))[0])
            if await self._sync() or last:
                self._deliver([])

    def _until_tick(self) -> float:
        """Both loops wake together, since waking costs more than their work does."""
        return TICK_S - self._loop.time() % TICK_S

    async def _sync(self) -> bool:
        async with self._syncing:
            items, epoch = self._keeper.items, self._keeper.epoch
            changed = await self._tally.sync()
            if epoch != self._keeper.epoch:
                self._controls.start_over()
            if items != self._keeper.items:
                self._listener.rebuild()
                self._board.phrases = await asyncio.to_thread(self._phrases)
        return changed

    async def _settle(self) -> None:
        await self._sync()
        self._deliver([])

    def _attend(self) -> None:
        held = self._controls.held
        self._listener.pause(state.is_paused(self._folder) if held is None else held)
        self._outlets.rekey()
        self._deliver([])
        if self._listener.alive:
            systemd.notify("WATCHDOG=1")

    def _phrases(self) -> dict[str, list[dict[str, Any]]]:
        return {"phrases": self._from_store(lambda store: phrasebook.listing(self._config, store), "listing phrases")}

    def _from_store(self, make: Callable[[Store], T], doing: str) -> T:
        try:
            with closing(Store.if_any(self._folder)) as store:
                return make(store)
        except AwradError as error:
            with closing(Store(None)) as store:
                made = make(store)
            log.error("%s without what the store holds: %s", doing, error)
            return made

    def _build(self) -> Pipeline:
        """In the listener's thread."""
        pipeline = self._from_store(lambda store: assemble(self._models, self._config, store).pipeline(), "listening")
        self._loop.call_soon_threadsafe(self._board.begin)
        with suppress(AttributeError):  # only glibc has it
            ctypes.CDLL(None).malloc_trim(0)  # loading leaves megabytes that are freed, yet resident
        return pipeline

    def _deliver(self, events: list[Event]) -> None:
        board, outlets = self._board, self._outlets
        board.health = self._listener.health | {
            "store_problem": self._keeper.problem,
            "set_aside": self._keeper.set_aside,
        }
        for event in board.progress.follow(events, self._clock.uptime()):
            board.apply(event)
            outlets.retain("position", board.position)
            outlets.retain("reciter", board.reciter)
            if not isinstance(event, Word):
                outlets.announce("event", event.as_json())
            if isinstance(event, Target) and not board.health["lag_s"]:  # a late cue could fall in a prayer
                self._cue.give()
        for topic in ("position", "phrases", "counts", "reciter", "health"):
            outlets.retain(topic, getattr(board, topic))
        self._show(events)
