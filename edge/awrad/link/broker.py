"""The embedded broker. It has no passwords, so it listens on loopback only."""

import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from amqtt.broker import Broker
from amqtt.errors import BrokerError

from awrad.errors import AwradError
from awrad.link.address import LOOPBACK


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


@asynccontextmanager
async def serve(port: int) -> AsyncIterator[None]:
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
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
        yield
    finally:
        await broker.shutdown()
