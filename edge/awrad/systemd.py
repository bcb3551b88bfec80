"""Tells systemd that the daemon is ready, alive or stopping: see sd_notify(3)."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    """Does nothing outside a service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(message.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if address[0] == "@" else address)
