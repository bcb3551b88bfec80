"""Targets: how far the counts have come through each routine."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from awrad.errors import AwradError
from awrad.events import Count, Event, Formula, Target

REST_S = 20 * 60.0  # without a count of its phrases: the routine begins afresh
AGAIN_S = 120.0  # the same once it is complete; until then, extra counts are just the tail of it
MAX_TARGET = 1_000_000
PRAYER = ("takbir", "tahmid")  # a taslim may be only a greeting


@dataclass(frozen=True)
class Routine:
    id: str
    targets: Mapping[str, int]
    daily: bool = False
    """It gathers a whole day's counts, where others begin afresh after a prayer or a rest."""


class Progress:
    """Follows routines, whose phrases may be said in any order. Time is in seconds on any steady clock."""

    def __init__(self, routines: Iterable[Routine], today: Mapping[str, int] | None = None) -> None:
        self._routines = list(routines)
        self._counts = {routine.id: Counter[str]() for routine in self._routines}
        self._last_s: dict[str, float] = {}
        self.set_today(today or {})

    def set_today(self, today: Mapping[str, int]) -> None:
        """The day's totals, which midnight or a correction can change without any event."""
        for routine in self._routines:
            if routine.daily:
                self._counts[routine.id] = Counter(today)

    def follow(self, events: Iterable[Event], now_s: float | None = None) -> Iterator[Event]:
        """The events, each followed by the targets that it reaches. Without `now_s`, their own times are used."""
        if now_s is not None:
            self._expire(now_s)
        for event in events:
            yield event
            at = event.at if now_s is None else now_s
            self._expire(at)
            for routine in self._routines:
                if isinstance(event, Formula) and event.name in PRAYER:
                    self._restart(routine)
                elif isinstance(event, Count) and event.phrase in routine.targets:
                    yield from self._count(routine, event, at)

    def state(self) -> dict[str, Any]:
        return {
            routine.id: {
                "complete": self._is_complete(routine),
                "phrases": {
                    phrase: {"count": min(count, target), "target": target, "extra": max(0, count - target)}
                    for phrase, target in routine.targets.items()
                    for count in [self._counts[routine.id][phrase]]
                },
            }
            for routine in self._routines
        }

    def restart(self) -> None:
        for routine in self._routines:
            self._restart(routine)

    def _expire(self, now_s: float) -> None:
        for routine in self._routines:
            if now_s - self._last_s.get(routine.id, now_s) > (AGAIN_S if self._is_complete(routine) else REST_S):
                self._restart(routine)

    def _count(self, routine: Routine, event: Count, now_s: float) -> Iterator[Target]:
        self._last_s[routine.id] = now_s
        counts, target = self._counts[routine.id], routine.targets[event.phrase]
        before = counts[event.phrase]
        counts[event.phrase] = max(0, before + event.delta)
        if before < target <= counts[event.phrase]:
            yield Target(event.at, routine.id, event.phrase, target, self._is_complete(routine))

    def _is_complete(self, routine: Routine) -> bool:
        return all(self._counts[routine.id][phrase] >= target for phrase, target in routine.targets.items())

    def _restart(self, routine: Routine) -> None:
        if not routine.daily:
            self._counts[routine.id] = Counter()


TASBEEH = ("subhanallah", "alhamdulillah", "allahuakbar")
BUILT_IN = {
    routine.id: routine
    for routine in (
        Routine("after_prayer", dict(zip(TASBEEH, (33, 33, 34), strict=True))),
        Routine("after_prayer_tahlil", dict.fromkeys(TASBEEH, 33) | {"la_ilaha_illa_allah_wahdahu": 1}),
        Routine("after_prayer_ten", dict.fromkeys(TASBEEH, 10)),
        Routine("istighfar", {"astaghfirullah": 100}, daily=True),
    )
}


def known(tables: Mapping[str, Any]) -> dict[str, Routine]:
    """The built-in routines, and those in the `targets` setting."""
    routines = dict(BUILT_IN)
    for id, table in tables.items():
        if not isinstance(table, dict) or not table.keys() - {"daily"}:
            raise AwradError(
                "write each routine as a table [targets.NAME], with a line PHRASE = NUMBER for each phrase"
            )
        targets = {phrase: target for phrase, target in table.items() if phrase != "daily"}
        if any(type(target) is not int or not 0 < target <= MAX_TARGET for target in targets.values()):
            raise AwradError(f"each target of the routine {id} must be a whole number from 1 to {MAX_TARGET}")
        if not isinstance(daily := table.get("daily", False), bool):
            raise AwradError(f"daily must be true or false in the routine {id}")
        routines[id] = Routine(id, targets, daily)
    return routines
