"""Where a broker is."""

from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from awrad.config import Config
from awrad.errors import AwradError

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str = ""
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        """Without the credentials, so that it is safe to log."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}{self.path}"


def of(config: Config) -> Address:
    """The broker that the settings name, or else the embedded one."""
    return Address("mqtt", own_host(config), config.port) if config.broker is None else parse(config.broker)


def own_host(config: Config) -> str:
    """Where a program on the device finds the daemon's ports."""
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(config.bind, config.bind)


def parse(url: str) -> Address:
    """Its errors do not quote `url`, which may hold a password."""

    def bad(cause: str) -> AwradError:
        return AwradError(f"bad broker address: {cause}; write it as mqtt://HOST[:PORT]")

    try:
        parts = urlsplit(url.strip() if "://" in url else f"mqtt://{url.strip()}")
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise bad("the host is malformed") from None
    if parts.scheme not in PORTS:
        raise bad(f"it must begin with one of {', '.join(f'{scheme}://' for scheme in PORTS)}")
    if "@" in parts.path or parts.query or parts.fragment:
        raise bad("a /, ? or # in the user or password must be percent-encoded")
    if not parts.hostname or " " in parts.hostname:
        raise bad("it names no host")
    try:
        port = PORTS[parts.scheme] if parts.port is None else parts.port
    except ValueError:
        port = 0
    if not port:
        raise bad("the port must be a number from 1 to 65535")
    user, password = (unquote(part) if part else None for part in (parts.username, parts.password))
    return Address(parts.scheme, parts.hostname, port, parts.path.rstrip("/"), user, password)
