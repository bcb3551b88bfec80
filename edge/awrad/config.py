"""The settings: one TOML file in which every key is optional, and options that override it."""

import difflib
import ipaddress
import os
import re
import socket
import tomllib
from argparse import Namespace
from dataclasses import dataclass, field, fields
from datetime import time
from pathlib import Path
from typing import Any, get_args

from awrad import bounded
from awrad.dhikr.routines import known as known_routines
from awrad.errors import AwradError

SERVICE_STATE, SERVICE_SETTINGS = Path("/var/lib/awrad"), Path("/etc/awrad/awrad.toml")
MAX_BYTES = 1 << 20
NAME = re.compile(r"[\w.-]{1,64}")  # nothing that MQTT reads as a level or a wildcard
_KINDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false", dict: "a table"}
_TOML_RULES = 'use plain spaces, "straight quotes" around text, the digits 0-9, and true or false in lower case'


def _host_name() -> str:
    return re.sub(r"[^\w-]", "-", socket.gethostname().partition(".")[0])[:64] or "awrad"


@dataclass(frozen=True)
class Config:
    name: str = field(default_factory=_host_name)
    broker: str | None = None
    port: int = 1883
    page_port: int = 8786
    bind: str = "0.0.0.0"
    home_assistant: bool = True
    group: str | None = None
    group_phrase: str = "salawat"
    group_target: int = 1000
    microphone: str | None = None
    day_starts: str = "00:00"
    tone: bool = False
    speaker: str | None = None
    led: str | None = None
    start: str | None = None
    flags: bool = True
    routines: list[str] = field(default_factory=lambda: ["after_prayer", "istighfar"])
    targets: dict[str, Any] = field(default_factory=dict)
    phrases: dict[str, str] = field(default_factory=dict)
    only_voice: str | None = None
    acoustic_model: str | None = None
    voice_encoder: str | None = None
    heads: str | None = None

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise AwradError(f"the name {self.name!r} must be 1 to 64 letters, digits, dots, dashes or underscores")
        for key, port in {"port": self.port, "page_port": self.page_port}.items():
            if not 0 < port < 1 << 16:
                raise AwradError(f"{key} must be from 1 to 65535, not {port}")
        try:
            ipaddress.ip_address(self.bind)
        except ValueError:
            raise AwradError(f"bind must be an IP address, such as 127.0.0.1, not {self.bind!r}") from None
        if self.group is not None and (self.broker is None or not 0 < len(self.group) <= 64 or self.group_target < 1):
            raise AwradError("a group needs a name of up to 64 characters, a broker, and a group_target of 1 or more")
        self.turn()
        if not all(isinstance(text, str) for text in self.phrases.values()):
            raise AwradError("each phrase under [phrases] must be text in quotes")
        known = list(known_routines(self.targets))
        for routine in self.routines:
            if routine not in known:
                raise AwradError(f"routines must name known routines, not {routine!r}{suggest(str(routine), known)}")

    def turn(self) -> time:
        """The local time at which the day turns."""
        try:
            hour, minute = map(int, self.day_starts.split(":"))
            return time(hour, minute)
        except (ValueError, OverflowError):
            raise AwradError(f"day_starts must be a time from 00:00 to 23:59, not {self.day_starts!r}") from None


def find(path: Path | None) -> Path | None:
    """The service's settings go with the service's state."""
    return path or (SERVICE_SETTINGS if state_dir() == SERVICE_STATE and SERVICE_SETTINGS.exists() else None)


def typed(options: Namespace) -> dict[str, Any]:
    return {field.name: getattr(options, field.name, None) for field in fields(Config)}


def load(path: Path | None, defaults: dict[str, Any] | None = None, **options: Any) -> Config:
    settings = read_toml(path) if path else {}
    check_table(settings, {field.name: field.type for field in fields(Config)}, str(path))
    return Config(**(defaults or {}) | settings | {key: value for key, value in options.items() if value is not None})


def read_toml(path: Path) -> dict[str, Any]:
    data = bounded.read(path, MAX_BYTES, "so not a settings file")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise AwradError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise AwradError(f"{path}: not valid TOML: {error}; {_TOML_RULES}") from error


def check_table(table: dict[str, Any], types: dict[str, Any], where: str, noun: str = "setting") -> None:
    for key, value in table.items():
        if key not in types:
            raise AwradError(f"{where}: unknown {noun} {key!r}{suggest(key, list(types)) if types else ''}")
        wanted = getattr(types[key], "__origin__", None) or (get_args(types[key]) or [types[key]])[0]
        if type(value) is not wanted and (type(value), wanted) != (int, float):
            raise AwradError(f"{where}: {key} must be {_KINDS.get(wanted, 'a list')}")


def suggest(typed: str, known: list[str]) -> str:
    close = difflib.get_close_matches(typed.lower(), known, 1)
    return f"; did you mean {close[0]!r}?" if close else f"; choose from {', '.join(known)}"


def chosen_state_dir() -> Path | None:
    return Path(chosen) if (chosen := os.environ.get("AWRAD_STATE_DIR")) else None


def state_dir() -> Path:
    """Where the environment says; otherwise the service's if it is installed, or else the user's own."""
    if chosen := chosen_state_dir():
        return chosen
    if home := os.environ.get("XDG_STATE_HOME"):
        return Path(home, "awrad")
    return SERVICE_STATE if SERVICE_STATE.is_dir() else Path.home() / ".local/state/awrad"
