"""What each command does to the running daemon. docs/mqtt.md is the contract."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from awrad import corrections, lesson, phrasebook, reading, state
from awrad.board import Board
from awrad.clock import Clock
from awrad.config import Config, suggest
from awrad.dhikr import own, teaching
from awrad.errors import AwradError
from awrad.events import Count, Event, Target
from awrad.link.requests import Action
from awrad.listener import Listener
from awrad.pipeline import Models
from awrad.store import Changes, Counted, Store
from awrad.tally import Tally

MAX_DELTA = 10_000  # a day's worth, counted on beads
MAX_ROW = 1 << 53  # no sitting's id is larger, and SQLite refuses much more
COMMANDS = (
    "pause resume adjust reset undo expect add_phrase teach switch_phrase remove_phrase "
    "history discard bookmark remove_bookmark new_khatma"
)

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass
class Controls:
    config: Config
    folder: Path
    models: Models
    clock: Clock
    tally: Tally
    board: Board
    listener: Listener
    deliver: Callable[[list[Event]], None]
    announce: Callable[[str, dict[str, Any]], None]
    settle: Callable[[], Awaitable[None]]
    """Saves, takes up what the store holds, and publishes it."""
    held: bool | None = None
    """A pause, or the end of one, that is not on the disk."""
    _resets: dict[str, tuple[Counter[Counted], int]] = field(default_factory=dict)
    _lesson: asyncio.Task[None] | None = None

    def actions(self) -> dict[str, Action]:
        return {name: getattr(self, name) for name in COMMANDS.split()}

    async def pause(self) -> None:
        """It waits for no disk, and holds even if the disk has failed."""
        self.held = True
        self.listener.pause(True)
        try:
            await asyncio.to_thread(state.set_paused, self.folder, True)
            self.held = None
        except AwradError as error:
            log.error("paused, but only until a restart: %s", error)

    async def resume(self) -> None:
        self.held = False
        self.listener.pause(False)
        try:
            if state.is_paused(self.folder):
                await asyncio.to_thread(state.set_paused, self.folder, False)
            self.held = None
        except AwradError as error:
            log.error("resumed, but only until a restart: %s", error)

    def start_over(self) -> None:
        """The history has been erased or restored, so nothing remembered of it holds."""
        self._resets.clear()
        self.tally.start_over()
        self.board.progress.restart()

    async def adjust(self, phrase: str, delta: int) -> None:
        self._require(phrase)
        if not 0 < abs(delta) <= MAX_DELTA:
            raise AwradError(f"delta must be from 1 to {MAX_DELTA}, with or without a minus")
        if delta < 0:
            await self._take_back(phrase, -delta)
        else:
            targets = self._advance(phrase, delta)
            self.tally.add_by_hand(phrase, delta)
            self.deliver(targets)

    async def reset(self, phrase: str) -> dict[str, int]:
        self._require(phrase)
        steps = [routine["phrases"].get(phrase) for routine in self.board.counts["routines"].values()]
        progress = min((step["count"] + step["extra"] for step in steps if step), default=0)
        if taken := await self._take_back(phrase, None):  # a second tap must not lose the way back
            self._resets[phrase] = taken, progress
        return {"removed": -taken.total()}

    async def undo(self, phrase: str) -> None:
        await self.settle()
        if phrase not in self._resets:
            raise AwradError(f"there is nothing to undo for {phrase!r}")
        taken, progress = self._resets[phrase]
        given = Counter({key: -n for key, n in taken.items()})
        await self._use(lambda store: store.save(Changes(counts=given)))
        del self._resets[phrase]
        self.tally.corrected(given)
        self._advance(phrase, progress)
        await self.settle()

    async def expect(self, surah: int, ayah: int, word: int = 1) -> None:
        verse = self._verse(surah, ayah)
        words = len(self.models.language.lexicon.words_of(verse))
        if not 1 <= word <= words:
            raise AwradError(f"{surah}:{ayah} has {words} words")
        self.listener.expect(verse, word - 1)
        self.board.place("ready", surah, ayah, word, None)
        self.deliver([])

    async def add_phrase(self, phrase: str, text: str) -> None:
        await self._change(lambda store: phrasebook.add(self.config, store, phrase, text))

    async def switch_phrase(self, phrase: str, on: bool) -> None:
        await self._change(lambda store: phrasebook.switch(self.config, store, phrase, on))

    async def remove_phrase(self, phrase: str) -> None:
        await self._change(lambda store: phrasebook.remove(store, phrase))

    async def teach(self, phrase: str) -> None:
        """Only begins the lesson, which tells of itself on `lesson`."""
        own.check(phrase, {phrase: own.Own()})
        if self.listener.health["microphone"] != "listening":
            raise AwradError("the device is not listening")
        if self._lesson and not self._lesson.done():
            raise AwradError("another phrase is being taught")
        self.announce("lesson", {"phrase": phrase, "state": "listening", "error": None})
        self._lesson = asyncio.create_task(self._learn(phrase))

    async def history(self, skip: int = 0) -> dict[str, Any]:
        if not 0 <= skip < MAX_ROW:
            raise AwradError("skip must be a number of sittings")
        lexicon = self.models.language.lexicon
        return await self._use(
            lambda store: {
                "days": reading.days(store, self.tally.day),
                "khatma": reading.khatma(store, lexicon),
                "bookmarks": reading.bookmarks(store, lexicon),
                "stumbles": reading.stumbles(store),
                "sittings": reading.sittings(store, skip),
            }
        )

    async def discard(self, sitting: int) -> None:
        if not (0 <= sitting < MAX_ROW and await self._use(lambda store: store.discard(sitting))):
            raise AwradError("there is no such sitting")
        self._resets.clear()
        for phrase, count in self.tally.forget(sitting).items():
            self._advance(phrase, -count)
        await self.settle()

    async def bookmark(self, name: str, surah: int, ayah: int) -> None:
        self._verse(surah, ayah)
        await self._use(lambda store: reading.set_bookmark(store, name, surah, ayah, self.clock.now()))

    async def remove_bookmark(self, name: str) -> None:
        await self._use(lambda store: reading.remove_bookmark(store, name))

    async def new_khatma(self) -> None:
        await self._use(lambda store: reading.begin_khatma(store, self.clock.now()))

    async def _learn(self, phrase: str) -> None:
        try:
            sayings = teaching.learn(await lesson.overhear(self.models.acoustic, self.listener))
            await self._change(lambda store: phrasebook.teach(self.config, store, phrase, sayings))
        except AwradError as error:
            self.announce("lesson", {"phrase": phrase, "state": "failed", "error": str(error)})
        else:
            self.announce("lesson", {"phrase": phrase, "state": "learned", "error": None})

    async def _take_back(self, phrase: str, count: int | None) -> Counter[Counted]:
        if problem := self.board.health["store_problem"]:  # the store does not hold all that is shown
            raise AwradError(f"counts cannot be corrected while they are not being saved: {problem}")
        taken = await self._use(lambda store: corrections.take_back(store, self.tally.day, phrase, count))
        self.tally.corrected(taken)
        self._advance(phrase, taken.total())
        await self.settle()
        return taken

    def _advance(self, phrase: str, delta: int) -> list[Event]:
        """Moves the routines, and gives the targets that this reaches."""
        events = self.board.progress.follow([Count(0.0, phrase, delta, 0)], self.clock.uptime())
        return [event for event in events if isinstance(event, Target)]

    def _require(self, phrase: str) -> None:
        if phrase not in self.board.counted:
            raise AwradError(f"there is no phrase {phrase!r} being counted{suggest(phrase, self.board.counted)}")

    def _verse(self, surah: int, ayah: int) -> int:
        try:
            return self.models.language.lexicon.verse(surah, ayah)
        except ValueError as error:
            raise AwradError(str(error)) from None

    async def _change(self, job: Callable[[Store], None]) -> None:
        await self._use(job)
        await self.settle()

    async def _use(self, job: Callable[[Store], T]) -> T:
        """On a connection of its own, off the event loop, once all that was heard is saved."""

        def work() -> T:
            with closing(Store(self.folder)) as store:
                return job(store)

        await self.settle()
        return await asyncio.to_thread(work)
