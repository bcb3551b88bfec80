"""Where the device's topics go: always to its own broker, which the page uses, and to an outside one if it has one."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import aiomqtt

from awrad.config import Config
from awrad.errors import AwradError
from awrad.link import address, home_assistant, pairing, server
from awrad.link.broker import Broker
from awrad.link.client import Link, prefix
from awrad.link.group import SHARES, Group
from awrad.link.site import Site
from awrad.quran.lexicon import Lexicon
from awrad.state import PORT_TAKEN

PORT_RETRY_S = 5.0  # a port may be taken for a while, or its address not be up yet
METER_S = 0.16  # between readings of the input level: a syllable or so

log = logging.getLogger(__name__)


class Outlets:
    def __init__(
        self, config: Config, folder: Path, patience_s: float | None, obey: Callable[[bytes], Awaitable[str]]
    ) -> None:
        self._config, self._folder, self._obey, self._prefix = config, folder, obey, prefix(config.name)
        try:
            secret = pairing.secret(folder)
        except AwradError as error:  # listening matters more, and a secret that nobody knows opens nothing
            log.error("no phone can be paired: %s", error)
            secret = pairing.fresh()
        self._broker = Broker(self._prefix, secret, obey)
        self._link = self._group = None
        self._closed = asyncio.Event()
        self._states: dict[str, dict[str, Any]] = {}
        self._counts: dict[str, Any] = {}
        self._entities: set[str] = set()
        if config.broker is not None:
            handlers = {self._prefix + "command": self._command}
            if config.group is not None:
                self._group = Group(config.name, config.group, config.group_phrase, config.group_target)
                handlers[SHARES] = self._share
            else:
                handlers[self._prefix + "share"] = self._leave
            self._link = Link(address.of(config), config.name, patience_s, handlers)

    @asynccontextmanager
    async def serving(self, lexicon: Lexicon, wait: bool) -> AsyncIterator[None]:
        """A taken port is tried again until it is free; but without `wait`, the broker's is an error."""
        config, taken = self._config, self._folder / PORT_TAKEN

        async def mqtt() -> None:
            remedy = "use --broker to join one that is running, or --port"
            try:
                port = server.listen(config.bind, config.port, "the broker", remedy)
            except AwradError:
                with suppress(OSError):
                    taken.touch(exist_ok=False)  # only once, to spare the card
                raise
            with suppress(OSError):
                taken.unlink()
            await doors.mqtt(port)
            log.info("publishing %s# on %s", self._prefix, address.Address("mqtt", config.bind, config.port))

        async def page() -> None:
            await doors.page(server.listen(config.bind, config.page_port, "the page", "set another with --page-port"))

        async with server.serve(self._broker, Site(lexicon)) as doors, AsyncExitStack() as stack:
            for open_port in [mqtt, page] if config.broker is None else [page]:
                try:
                    await open_port()
                except AwradError as error:
                    if open_port is mqtt and not wait:
                        raise
                    log.error("%s; listening without it until it is free", error)
                    stack.callback(asyncio.create_task(_until_done(open_port)).cancel)
            yield

    async def run(self) -> None:
        """Keeps the outside broker's connection, until `close`."""
        await (self._link.run() if self._link else self._closed.wait())

    def close(self) -> None:
        self._closed.set()
        if self._link:
            self._link.close()

    def rekey(self) -> None:
        """Takes up a secret that `awrad pair` has made."""
        with suppress(AwradError):
            if secret := pairing.read(self._folder):
                self._broker.rekey(secret)

    async def meter(self, level: Callable[[], int | None]) -> None:
        """Only for the device's own broker, and only while someone is there to see it."""
        while await self._broker.watched.wait():
            self._broker.retain("level", _json({"db": level()}))
            await asyncio.sleep(METER_S)

    def retain(self, topic: str, state: dict[str, Any]) -> None:
        """`state` must not be changed afterwards."""
        if state == self._states.get(topic):
            return
        self._states[topic] = state
        self._broker.retain(topic, payload := _json(state))
        if self._link:
            self._link.retain(self._prefix + topic, payload)
            if topic == "counts":
                self._pass_on(self._link, state)

    def announce(self, topic: str, message: dict[str, Any]) -> None:
        self._broker.announce(topic, payload := _json(message))
        if self._link:
            self._link.announce(self._prefix + topic, payload)

    def _pass_on(self, link: Link, counts: dict[str, Any]) -> None:
        before, self._counts = self._counts, counts
        if self._group:
            link.retain(self._prefix + "share", _json(self._group.share(counts)))
            self.retain("group", self._group.state(counts))
        if self._config.home_assistant and (not before or before["today"].keys() != counts["today"].keys()):
            entities = home_assistant.discovery(self._config.name, self._prefix, counts["today"])
            for topic in self._entities | entities.keys():
                link.retain(topic, _json(entities[topic]) if topic in entities else "")
            self._entities = set(entities)

    async def _command(self, message: aiomqtt.Message) -> None:
        if self._link and not message.retain:
            self._link.announce(self._prefix + "reply", await self._obey(message.payload))

    async def _share(self, message: aiomqtt.Message) -> None:
        if self._group and self._counts:
            self._group.hear(message.topic.value, message.payload)
            self.retain("group", self._group.state(self._counts))

    async def _leave(self, message: aiomqtt.Message) -> None:
        """The broker still holds what this device shared when it was in a group."""
        if self._link and message.payload:
            for topic in ("share", "group"):
                self._link.retain(self._prefix + topic, "")


async def _until_done(attempt: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(PORT_RETRY_S)
        with suppress(AwradError):
            return await attempt()


def _json(message: dict[str, Any]) -> str:
    return json.dumps(message, ensure_ascii=False)
