"""The embedded broker: one device's topics, for clients that know its secret. docs/mqtt.md gives the rules."""

import asyncio
import hmac
import json
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from awrad.link import packets, pairing
from awrad.link.address import LOOPBACK
from awrad.link.packets import Packet, Violation

MAX_CLIENTS = 100  # logged in: a full class and its wall screen
MAX_FILTERS, MAX_FILTER_CHARACTERS = 32, 256  # of one client: more than there are topics, and longer than any
MAX_BACKLOG = 1 << 18  # bytes unsent to one client: minutes of recitation, so it is not reading
LOGIN_S = 5.0
MAX_KEEPALIVE_S = 60  # also for a client that asks for more, or none: a phone that left must free its place
PACKET_S = 0.02  # between one client's packets, so that a flood cannot take the processor from listening
WALL_TOPICS = ("status", "health", "level", "position", "counts", "phrases", "group")  # no flag or history


class Wire(NamedTuple):
    """A connection, by TCP or WebSocket."""

    receive: packets.Receive
    send: Callable[[bytes], object]
    transport: asyncio.WriteTransport


@dataclass(eq=False)
class _Client:
    wire: Wire
    wall: bool
    filters: set[str] = field(default_factory=set)
    unreleased: set[bytes] = field(default_factory=set)
    """Ids of messages taken at QoS 2."""

    def send(self, packet: bytes) -> None:
        if self.wire.transport.get_write_buffer_size() > MAX_BACKLOG:
            self.wire.transport.abort()
        elif not self.wire.transport.is_closing():
            self.wire.send(packet)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


class Broker:
    """Clients cannot reach one another: what they publish is either a command or dropped."""

    def __init__(self, prefix: str, secret: str, obey: Callable[[bytes], Awaitable[str]]) -> None:
        self._prefix, self._secret, self._obey = prefix, "", obey
        self._clients: set[_Client] = set()
        self._retained = {"status": "online"}
        self.watched = asyncio.Event()
        """Set while any client is logged in."""
        self.rekey(secret)

    def rekey(self, secret: str) -> None:
        if secret != self._secret:
            self._secret = secret
            for client in self._clients:
                client.wire.transport.abort()
            self.retain("wall", json.dumps({"key": pairing.wall_key(secret)}))

    def retain(self, topic: str, payload: str) -> None:
        if payload != self._retained.get(topic):
            self._retained[topic] = payload
            self.announce(topic, payload)

    def announce(self, topic: str, payload: str) -> None:
        packet = packets.publish(self._prefix + topic, payload)
        for client in self._clients:
            if self._wants(client.wall, client.filters, topic):
                client.send(packet)

    async def attend(self, wire: Wire) -> None:
        """Returns when the connection should be closed."""
        reader = packets.Reader(wire.receive)
        with suppress(Violation, OSError):  # a timeout is an OSError too
            async with asyncio.timeout(LOGIN_S):
                login = packets.login(await reader.packet())
            if login is None:
                wire.send(packets.connack(packets.WRONG_VERSION))
                return
            wall = hmac.compare_digest(login.password, pairing.wall_key(self._secret).encode())
            if not (wall or hmac.compare_digest(login.password, self._secret.encode())):
                wire.send(packets.connack(packets.NOT_AUTHORISED))
            # Wall links are shown about, so they must not be able to crowd the owner out.
            elif len(self._clients) >= MAX_CLIENTS - 10 * wall:
                wire.send(packets.connack(packets.UNAVAILABLE))
            else:
                await self._converse(_Client(wire, wall), reader, min(login.keepalive_s or 1 << 16, MAX_KEEPALIVE_S))

    async def _converse(self, client: _Client, reader: packets.Reader, keepalive_s: int) -> None:
        self._clients.add(client)
        self.watched.set()
        try:
            client.send(packets.connack(packets.ACCEPTED))
            while True:
                async with asyncio.timeout(1.5 * keepalive_s):
                    packet = await reader.packet()
                if client.wire.transport.is_closing():
                    return
                await self._answer(client, packet)
                await asyncio.sleep(PACKET_S)
        finally:
            self._clients.remove(client)
            if not self._clients:
                self.watched.clear()

    async def _answer(self, client: _Client, packet: Packet) -> None:
        match packet.kind:
            case packets.PINGREQ:
                client.send(packets.encode(packets.PINGRESP))
            case packets.SUBSCRIBE:
                self._subscribe(client, packet)
            case packets.UNSUBSCRIBE:
                number = packet.take(2)
                while packet.rest:
                    client.filters.discard(packet.text())
                client.send(packets.encode(packets.UNSUBACK, number))
            case packets.PUBLISH:
                await self._take(client, packet)
            case packets.PUBREL:
                client.unreleased.discard(number := packet.take(2))
                client.send(packets.encode(packets.PUBCOMP, number))
            case _:
                raise Violation("DISCONNECT, or a packet that no client sends")

    def _subscribe(self, client: _Client, packet: Packet) -> None:
        """QoS 0 is granted: with no stored sessions, TCP already gives all that QoS 1 would."""
        answer, added = bytearray(packet.take(2)), set()
        while packet.rest:
            pattern, _ = packet.text(), packet.take(1)
            if fits := len(client.filters) < MAX_FILTERS and len(pattern) <= MAX_FILTER_CHARACTERS:
                client.filters.add(pattern)
                added.add(pattern)
            answer.append(0 if fits else 0x80)
        client.send(packets.encode(packets.SUBACK, bytes(answer)))
        for topic, payload in self._retained.items():
            if self._wants(client.wall, added, topic):
                client.send(packets.publish(self._prefix + topic, payload, retained=True))

    async def _take(self, client: _Client, packet: Packet) -> None:
        topic, qos, retained = packet.text(), packet.flags >> 1 & 3, packet.flags & 1
        if client.wall or topic != self._prefix + "command" or qos == 3:
            raise Violation("only commands may be published")
        number = packet.take(2) if qos else b""
        repeated = number in client.unreleased
        if qos == 2:
            client.unreleased.add(number)
        if qos:
            client.send(packets.encode(packets.PUBACK if qos == 1 else packets.PUBREC, number))
        if not (retained or repeated):
            self.announce("reply", await self._obey(packet.rest))

    def _wants(self, wall: bool, filters: set[str], topic: str) -> bool:
        allowed = not wall or topic in WALL_TOPICS
        return allowed and any(packets.matches(pattern, self._prefix + topic) for pattern in filters)
