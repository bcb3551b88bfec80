"""Turns the bytes of a command into a call, and its outcome into a reply. docs/mqtt.md is the contract."""

import asyncio
import inspect
import json
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from awrad.config import check_table, suggest
from awrad.errors import AwradError

MAX_BYTES = 4096  # the longest phrase, written in JSON's escapes
MAX_ID = 64  # characters
PER_S, BURST = 20.0, 40.0  # commands from all clients together: faster than fingers, and slight for a Pi Zero
REMEMBERED = 256  # ids

Action = Callable[..., Awaitable[Any]]
"""Its parameters, with their annotations and defaults, are the command's fields."""

log = logging.getLogger(__name__)


class Requests:
    def __init__(self, actions: Mapping[str, Action]) -> None:
        self._actions, self._turn = actions, asyncio.Lock()
        self._replies: dict[str, str] = {}
        self._allowance, self._allowed_at = BURST, time.monotonic()

    async def obey(self, payload: bytes) -> str:
        """Commands act one at a time, in the order of their coming."""
        id = None
        try:
            fields = parse_object(payload, MAX_BYTES)
            id = _id(fields.pop("id", None))
            self._spend()
            async with self._turn:
                if id in self._replies:
                    return self._replies[id]
                reply = _reply(id, ok=True, result=await self._call(fields))
                if id is not None:
                    self._replies[id] = reply
                    if len(self._replies) > REMEMBERED:
                        del self._replies[next(iter(self._replies))]
                return reply
        except AwradError as error:
            return _reply(id, ok=False, error=str(error))
        except Exception:  # one bad command must not end the link to the broker
            log.exception("a command failed")
            return _reply(id, ok=False, error="the command failed; see the device's log")

    async def _call(self, fields: dict[str, Any]) -> Any:
        name = fields.pop("command", None)
        if not isinstance(name, str):
            raise AwradError('name the command, as in {"command": "pause"}')
        if name not in self._actions:
            raise AwradError(f"unknown command {name!r}{suggest(name, list(self._actions))}")
        parameters = inspect.signature(self._actions[name]).parameters
        check_table(fields, {key: parameter.annotation for key, parameter in parameters.items()}, name, "field")
        for key, parameter in parameters.items():
            if parameter.default is parameter.empty and key not in fields:
                raise AwradError(f"{name}: {key} is missing")
        return await self._actions[name](**fields)

    def _spend(self) -> None:
        before, self._allowed_at = self._allowed_at, time.monotonic()
        self._allowance = min(BURST, self._allowance + PER_S * (self._allowed_at - before))
        if self._allowance < 1:
            raise AwradError(f"too many commands: at most {PER_S:g} a second")
        self._allowance -= 1


def parse_object(payload: bytes, max_bytes: int) -> dict[str, Any]:
    if len(payload) > max_bytes:
        raise AwradError(f"a message may be at most {max_bytes} bytes")
    try:
        found = json.loads(payload.decode())
        json.dumps(found, ensure_ascii=False).encode()  # an escape can name half a character
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise AwradError("a message must be a JSON object in UTF-8")
    return found


def _id(id: object) -> str | None:
    if id is None or (isinstance(id, str) and len(id) <= MAX_ID):
        return id
    raise AwradError(f"id must be text of at most {MAX_ID} characters")


def _reply(id: str | None, **outcome: object) -> str:
    return json.dumps({"id": id, **outcome}, ensure_ascii=False)
