"""The packets of MQTT 3.1.1 that the embedded broker reads and writes."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

CONNECT, CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP = range(1, 8)
SUBSCRIBE, SUBACK, UNSUBSCRIBE, UNSUBACK, PINGREQ, PINGRESP = range(8, 14)
ACCEPTED, WRONG_VERSION, UNAVAILABLE, NOT_AUTHORISED = 0, 1, 3, 5
MAX_BYTES = 1 << 16  # of a packet: far above any command, so that an oversized one can still be answered

Receive = Callable[[], Awaitable[bytes]]
"""Gives the next bytes of a connection, or none at its end."""


class Violation(Exception):
    """The client has left the protocol, or gone."""


class Packet:
    """Its fields are taken in order."""

    def __init__(self, first: int, body: bytes) -> None:
        self.kind, self.flags = divmod(first, 16)
        self.rest = body

    def take(self, length: int) -> bytes:
        if length > len(self.rest):
            raise Violation("a field runs past its packet")
        taken, self.rest = self.rest[:length], self.rest[length:]
        return taken

    def number(self) -> int:
        return int.from_bytes(self.take(2))

    def data(self) -> bytes:
        return self.take(self.number())

    def text(self) -> str:
        return self.data().decode(errors="replace")


class Reader:
    def __init__(self, receive: Receive) -> None:
        self._receive, self._buffer = receive, bytearray()

    async def packet(self) -> Packet:
        (first,), length = await self._take(1), 0
        for shift in (0, 7, 14):
            (digit,) = await self._take(1)
            length |= (digit & 0x7F) << shift
            if digit < 0x80 and length <= MAX_BYTES:
                return Packet(first, await self._take(length))
        raise Violation("the packet is too large")

    async def _take(self, length: int) -> bytes:
        while len(self._buffer) < length:
            if not (more := await self._receive()):
                raise Violation("the connection has ended")
            self._buffer += more
        taken = bytes(self._buffer[:length])
        del self._buffer[:length]
        return taken


class Login(NamedTuple):
    keepalive_s: int
    password: bytes


def login(packet: Packet) -> Login | None:
    """None for another version of MQTT. The client's id, user name and last will are not used."""
    if packet.kind != CONNECT:
        raise Violation("the first packet must be CONNECT")
    if (packet.data(), packet.take(1)) != (b"MQTT", b"\4"):
        return None
    (flags,), keepalive_s = packet.take(1), packet.number()
    for _ in range(1 + 2 * bool(flags & 0x04) + bool(flags & 0x80)):
        packet.data()
    return Login(keepalive_s, packet.data() if flags & 0x40 else b"")


def encode(kind: int, body: bytes = b"", flags: int = 0) -> bytes:
    head, length = bytearray([kind << 4 | flags]), len(body)
    while length >= 0x80:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes(head) + bytes([length]) + body


def connack(code: int) -> bytes:
    return encode(CONNACK, bytes([0, code]))


def publish(topic: str, payload: str, retained: bool = False) -> bytes:
    name = topic.encode()
    return encode(PUBLISH, len(name).to_bytes(2) + name + payload.encode(), retained)


def matches(pattern: str, topic: str) -> bool:
    levels = topic.split("/")
    for depth, wanted in enumerate(pattern.split("/")):
        if wanted == "#":
            return True
        if depth == len(levels) or wanted not in ("+", levels[depth]):
            return False
    return depth + 1 == len(levels)
