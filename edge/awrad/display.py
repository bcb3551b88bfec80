"""What the daemon shows: a live panel on a terminal, and a few plain lines anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from awrad.board import Board
from awrad.events import Count, Event, Verse

log = logging.getLogger(__name__)

Show = Callable[[list[Event]], None]


@contextmanager
def showing(board: Board) -> Iterator[Show]:
    if sys.stdout.isatty():
        from awrad.terminal import panel

        with panel(board) as show:
            yield show
    else:
        journal = Journal(board)
        try:
            yield journal.show
        finally:
            journal.flush()


class Journal:
    """One line for each passage or run of a phrase, once it is over."""

    QUIET_TICKS = 8  # the daemon calls about once a second
    WARNING_GAP_S = 600.0  # so that a struggling device does not wear out its card with the journal

    def __init__(self, board: Board) -> None:
        self._board = board
        self._run: list[Any] = []
        self._quiet = self._counted = 0
        self._dropped, self._may_warn = 0.0, 0.0

    def show(self, events: list[Event]) -> None:
        self._quiet = 0 if events else self._quiet + 1
        if self._quiet == self.QUIET_TICKS:
            self.flush()
        for event in events:
            if isinstance(event, Verse | Count):
                if self._run and _subject(event) != _subject(self._run[0]):
                    self.flush()
                self._run[1:] = [event] if self._run else []
                self._run = self._run or [event]
                self._counted += event.delta if isinstance(event, Count) else 0
        if (dropped := self._board.health["dropped_s"]) > self._dropped and time.monotonic() >= self._may_warn:
            log.warning("%.1f s of audio dropped: the processor is not keeping up", dropped - self._dropped)
            self._dropped, self._may_warn = dropped, time.monotonic() + self.WARNING_GAP_S

    def flush(self) -> None:
        match self._run:
            case [Verse() as first, *_]:
                last = self._run[-1].ayah
                log.info("recited %d:%d%s", first.surah, first.ayah, f"-{last}" if last != first.ayah else "")
            case [Count() as first, *_]:
                today = self._board.counts["today"].get(first.phrase, 0)
                log.info("%s %+d, today %d", first.phrase, self._counted, today)
        self._run, self._counted = [], 0


def _subject(event: Verse | Count) -> int | str:
    return event.surah if isinstance(event, Verse) else event.phrase
