"""The embedded broker. It has no passwords, so it listens on loopback only."""

import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from amqtt.broker import Broker
from amqtt.errors import BrokerError

from awrad.errors import AwradError
from awrad.link.address import Address

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@asynccontextmanager
async def serve(port: int) -> AsyncIterator[Address]:
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    try:
        await broker.start()
    except BrokerError as error:
        cause = os.strerror(number) if (number := getattr(error.__cause__, "errno", None)) else error
        raise AwradError(
            f"cannot start the broker on port {port}: {cause}; use --broker to join one that is running, or --port"
        ) from error
    try:
        yield Address("mqtt", HOST, port)
    finally:
        await broker.shutdown()
