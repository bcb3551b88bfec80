"""Adds up the counts of the devices that have joined one group on a broker."""

from contextlib import suppress
from typing import Any

from awrad.errors import AwradError
from awrad.link.requests import parse_object

SHARES = "awrad/+/share"
MAX_MEMBERS, MAX_BYTES, MAX_COUNT = 500, 1024, 10**7  # so that a faulty neighbour cannot fill our memory


class Group:
    """Shares are each device's total for a day, so a lost or doubled one changes nothing."""

    def __init__(self, device: str, name: str, phrase: str, target: int) -> None:
        self._device, self._target = device, target
        self._aim = {"group": name, "phrase": phrase}
        self._others: dict[str, tuple[object, int]] = {}

    def share(self, counts: dict[str, Any]) -> dict[str, Any]:
        return self._aim | {"day": counts["day"], "count": counts["today"].get(self._aim["phrase"], 0)}

    def hear(self, topic: str, payload: bytes) -> None:
        """Anything but a sound share of this group takes its sender out."""
        device = topic.split("/")[1][:64]
        self._others.pop(device, None)
        with suppress(AwradError):
            share = parse_object(payload, MAX_BYTES)
            ours = all(share.get(key) == value for key, value in self._aim.items())
            sound = type(count := share.get("count")) is int and 0 <= count <= MAX_COUNT
            if ours and sound and len(self._others) < MAX_MEMBERS:
                self._others[device] = share.get("day"), share["count"]

    def state(self, counts: dict[str, Any]) -> dict[str, Any]:
        mine = self.share(counts)
        members = {device: count for device, (day, count) in self._others.items() if day == mine["day"]}
        members[self._device] = mine["count"]
        totals = {"total": sum(members.values()), "target": self._target, "members": dict(sorted(members.items()))}
        return self._aim | {"day": mine["day"]} | totals
