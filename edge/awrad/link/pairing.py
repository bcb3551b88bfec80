"""The device's secret, and the links that carry it."""

import fcntl
import hmac
import os
import re
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from awrad.state import named_errors, opened

FILE = "secret"  # apart from the store, so that a backup holds no secret and a restore unpairs no phone
SECRET = re.compile(rb"[0-9a-f]{32}")
HOST = re.compile(r"[\w.:-]{1,253}", re.ASCII)
_SIOCGIFADDR = 0x8915


def fresh() -> str:
    return secrets.token_hex(16)


def read(folder: Path) -> str | None:
    """None for a missing or damaged file: an empty secret must never open anything."""
    with named_errors(folder / FILE), suppress(FileNotFoundError):
        if SECRET.fullmatch(found := (folder / FILE).read_bytes().strip()):
            return found.decode()
    return None


def rotate(folder: Path) -> str:
    """A power cut leaves the old secret or the new."""
    with opened(folder) as descriptor, named_errors(folder / FILE):
        with NamedTemporaryFile("w", dir=folder, prefix=f"{FILE}-", delete=False) as file:
            try:
                print(secret := fresh(), file=file, flush=True)
                with suppress(PermissionError):  # a FAT stick has no modes
                    # Only the service's folder passes its own group on; any other group may be shared with strangers.
                    os.fchmod(file.fileno(), 0o640 if os.fstat(descriptor).st_mode & 0o2000 else 0o600)
                os.fsync(file.fileno())
                Path(file.name).replace(folder / FILE)
            finally:
                Path(file.name).unlink(missing_ok=True)
        os.fsync(descriptor)
    return secret


def secret(folder: Path) -> str:
    return read(folder) or rotate(folder)


def wall_key(secret: str) -> str:
    """It follows the secret, and does not give it away."""
    return hmac.digest(secret.encode(), b"wall", "sha256").hex()[:32]


def link(host: str, port: int, secret: str, wall: bool = False) -> str:
    """A browser never sends a fragment to the server, nor in a Referer."""
    fragment = f"wall={wall_key(secret)}" if wall else f"key={secret}"
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/#{fragment}"


def hosts(bind: str) -> list[str]:
    """The names by which a phone may find a server bound there, the most lasting first."""
    found = [f"{socket.gethostname().partition('.')[0]}.local"]
    if bind != "0.0.0.0":
        return found if bind == "::" else [bind]
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        for _, interface in socket.if_nameindex():
            with suppress(OSError):  # it has no address
                found.append(
                    socket.inet_ntoa(fcntl.ioctl(probe, _SIOCGIFADDR, interface.encode().ljust(40, b"\0"))[20:24])
                )
    return [host for host in found if not host.startswith("127.")]
