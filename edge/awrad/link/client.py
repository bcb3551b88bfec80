"""The one owner of the MQTT connection. Publishing never waits for it."""

import asyncio
import logging
import random
import ssl
from collections import deque
from collections.abc import Awaitable, Callable, Mapping

import aiomqtt

from awrad.errors import AwradError
from awrad.link.address import Address

QUEUE = 256  # messages; a broker that falls further behind is sent the current state instead
INCOMING = 1024  # messages waiting to be handled: more than a whole group's shares
RETRY_S, MAX_RETRY_S = 0.5, 30.0
TIMEOUT_S = 5.0
KEEPALIVE_S = 20  # the broker publishes the last will after one and a half of these

Handler = Callable[[aiomqtt.Message], Awaitable[None]]

log = logging.getLogger(__name__)
_quiet = logging.getLogger(f"{__name__}.mqtt")
_quiet.setLevel(logging.CRITICAL)


def prefix(name: str) -> str:
    return f"awrad/{name}/"


def connection(address: Address, will: aiomqtt.Will | None = None) -> aiomqtt.Client:
    return aiomqtt.Client(
        address.host,
        address.port,
        username=address.user,
        password=address.password,
        transport="websockets" if address.scheme.startswith("ws") else "tcp",
        websocket_path=address.path or None,
        tls_context=ssl.create_default_context() if address.scheme in ("mqtts", "wss") else None,
        will=will,
        keepalive=KEEPALIVE_S,
        timeout=TIMEOUT_S,
        max_queued_incoming_messages=INCOMING,
        logger=_quiet,
    )


class Link:
    def __init__(self, address: Address, name: str, patience_s: float | None, handlers: Mapping[str, Handler]) -> None:
        """With `patience_s`, a broker that has not answered once by then is an error. `handlers` are by filter."""
        self._handlers = handlers
        self._address, self._prefix, self._patience_s = address, prefix(name), patience_s
        self._retained = {self._prefix + "status": "online"}
        self._queue: deque[tuple[str, str]] = deque()
        self._waiting, self._closing = asyncio.Event(), asyncio.Event()
        self._was_connected = False

    def retain(self, topic: str, payload: str) -> None:
        if payload != self._retained.get(topic):
            self._retained[topic] = payload
            self.announce(topic, payload)

    def announce(self, topic: str, payload: str) -> None:
        self._queue.append((topic, payload))
        if len(self._queue) > QUEUE:
            self._start_afresh()
        self._waiting.set()

    def close(self) -> None:
        """`run` sends what is waiting, says `offline` and returns."""
        self._closing.set()
        self.retain(self._prefix + "status", "offline")

    async def run(self) -> None:
        """Reconnects for ever."""
        patience_s, will = self._patience_s, aiomqtt.Will(self._prefix + "status", "offline", qos=1, retain=True)
        loop, delay, reported = asyncio.get_running_loop(), RETRY_S, False
        started = loop.time()
        while True:
            attempt = loop.time()
            try:
                async with connection(self._address, will) as client:
                    log.info("publishing %s# on %s", self._prefix, self._address)
                    self._was_connected, reported = True, False
                    return await self._publish(client)
            except aiomqtt.MqttError as error:
                problem = f"cannot reach the broker at {self._address}: {error}"
            on_trial = patience_s is not None and not self._was_connected
            if on_trial and (self._closing.is_set() or loop.time() - started >= (patience_s or 0)):
                raise AwradError(problem)
            if self._closing.is_set():
                return None
            if not on_trial and not reported:
                log.warning("%s; still listening, and trying again", problem)
                reported = True
            # A broker that accepts and then drops us is backed off from too.
            delay = RETRY_S if on_trial or loop.time() - attempt > MAX_RETRY_S else min(2 * delay, MAX_RETRY_S)
            closing = asyncio.create_task(self._closing.wait())
            await asyncio.wait([closing], timeout=delay * random.uniform(0.5, 1))
            closing.cancel()

    def _start_afresh(self) -> None:
        self._queue = deque(self._retained.items())

    async def _receive(self, client: aiomqtt.Client) -> None:
        """Raises once the connection is lost, which is how that is noticed while nothing is being sent."""
        async for message in client.messages:
            for pattern, handle in self._handlers.items():
                if message.topic.matches(pattern):
                    await asyncio.shield(handle(message))  # a command that has begun must finish

    async def _publish(self, client: aiomqtt.Client) -> None:
        await client.subscribe([(pattern, 1) for pattern in self._handlers])  # before `online` invites commands
        self._start_afresh()
        lost = asyncio.create_task(self._receive(client))
        try:
            while True:
                while self._queue:
                    topic, payload = self._queue.popleft()
                    await client.publish(topic, payload, qos=1, retain=topic in self._retained)
                if self._closing.is_set():
                    return
                self._waiting.clear()
                waiting = asyncio.create_task(self._waiting.wait())
                await asyncio.wait([lost, waiting], return_when=asyncio.FIRST_COMPLETED)
                waiting.cancel()
                if lost.done():
                    raise aiomqtt.MqttError("the connection was lost")
        finally:
            lost.cancel()
            await asyncio.gather(lost, return_exceptions=True)
