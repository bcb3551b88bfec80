"""The open ports: one for the page and its WebSocket, and one for plain MQTT."""

import asyncio
import gzip
import logging
import os
import socket
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple

from websockets import ConnectionClosed, Headers, Request, Response, Subprotocol
from websockets.asyncio.server import ServerConnection, broadcast
from websockets.asyncio.server import serve as serve_websockets

from awrad.errors import AwradError
from awrad.link.broker import MAX_CLIENTS, Broker, Wire
from awrad.link.packets import MAX_BYTES
from awrad.link.site import Site

MAX_CONNECTIONS = 3 * MAX_CLIENTS  # of any kind: a browser that is loading the page opens six
REQUEST_S = 15.0  # to ask for a file and take it, on poor Wi-Fi
HEADERS = {
    # Safari before 16 does not count a WebSocket as 'self'.
    "Content-Security-Policy": "default-src 'self'; connect-src 'self' ws: wss:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
    "Vary": "Accept-Encoding",
    "Connection": "close",
}

_quiet = logging.getLogger(f"{__name__}.http")
_quiet.setLevel(logging.CRITICAL)


class Doors(NamedTuple):
    """Each begins to serve on a socket, at any time."""

    page: Callable[[socket.socket], Awaitable[None]]
    mqtt: Callable[[socket.socket], Awaitable[None]]


def listen(host: str, port: int, purpose: str, remedy: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise AwradError(f"cannot start {purpose} on port {port}: {os.strerror(error.errno or 0)}; {remedy}") from error


@asynccontextmanager
async def serve(broker: Broker, site: Site) -> AsyncIterator[Doors]:
    transports: list[asyncio.WriteTransport] = []
    handlers: set[asyncio.Task[None]] = set()

    def admit(transport: asyncio.WriteTransport) -> None:
        transports[:] = [known for known in transports if not known.is_closing()]
        if len(transports) < MAX_CONNECTIONS:
            transports.append(transport)
        else:
            asyncio.get_running_loop().call_soon(transport.abort)

    class Counted(ServerConnection):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            super().connection_made(transport)
            admit(self.transport)

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        admit(writer.transport)
        handlers.add(handler := asyncio.create_task(by_tcp(reader, writer)))
        handler.add_done_callback(handlers.discard)

    async def by_tcp(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            await broker.attend(Wire(lambda: reader.read(MAX_BYTES), writer.write, writer.transport))
        finally:
            writer.transport.abort()  # closing would wait for ever for a client that does not read

    async def by_websocket(connection: ServerConnection) -> None:
        async def receive() -> bytes:
            try:
                return await connection.recv(decode=False)
            except ConnectionClosed:
                return b""

        try:
            await broker.attend(Wire(receive, lambda packet: broadcast([connection], packet), connection.transport))
        finally:
            connection.transport.abort()

    async def by_http(_: ServerConnection, request: Request) -> Response | None:
        return None if request.path == "/mqtt" else await asyncio.to_thread(_respond, site, request)

    async def open_page(page: socket.socket) -> None:
        await stack.enter_async_context(
            serve_websockets(
                by_websocket,
                sock=page,
                process_request=by_http,
                create_connection=Counted,
                subprotocols=[Subprotocol("mqtt")],
                compression=None,
                ping_interval=None,  # MQTT has its own
                open_timeout=REQUEST_S,
                close_timeout=REQUEST_S,
                max_size=2 * MAX_BYTES,
                max_queue=2,
                server_header=None,
                logger=_quiet,
            )
        )

    async def open_mqtt(mqtt: socket.socket) -> None:
        stack.callback((await asyncio.start_server(accept, sock=mqtt)).close)

    async with AsyncExitStack() as stack:
        try:
            yield Doors(open_page, open_mqtt)
        finally:
            broker.retain("status", "offline")
            for transport in transports:
                transport.abort()
            await asyncio.gather(*handlers)  # a command under way is finished


def _respond(site: Site, request: Request) -> Response:
    status, headers, body = HTTPStatus.NOT_FOUND, Headers(HEADERS), b""
    if document := site.get(request.path.partition("?")[0]):
        headers.update({"Content-Type": document.type, "ETag": f'W/"{zlib.crc32(document.body):08x}"'})
        if headers["ETag"] in request.headers.get_all("If-None-Match"):
            return Response(HTTPStatus.NOT_MODIFIED, HTTPStatus.NOT_MODIFIED.phrase, headers)
        status, body = HTTPStatus.OK, document.body
        if any("gzip" in map(str.strip, line.split(",")) for line in request.headers.get_all("Accept-Encoding")):
            headers["Content-Encoding"], body = "gzip", _packed(body)
    headers["Content-Length"] = str(len(body))
    return Response(status, status.phrase, headers, body)


@lru_cache(32)  # the page's files, and a few surahs
def _packed(body: bytes) -> bytes:
    return gzip.compress(body, 6, mtime=0)
