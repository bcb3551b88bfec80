"""What the daemon shows: a live panel on a terminal, and a few plain lines anywhere else."""

import logging
import sys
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

    QUIET_TICKS = 15  # the daemon calls about once a second

    def __init__(self, board: Board) -> None:
        self._board = board
        self._run: list[Any] = []
        self._quiet = 0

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

    def flush(self) -> None:
        match self._run:
            case [Verse() as first, *_]:
                last = self._run[-1].ayah
                log.info("recited %d:%d%s", first.surah, first.ayah, f"-{last}" if last != first.ayah else "")
            case [Count() as first, *_]:
                counted = self._run[-1].total - first.total + first.delta
                log.info("%s %+d, today %d", first.phrase, counted, self._board.counts["today"][first.phrase])
        self._run = []


def _subject(event: Verse | Count) -> int | str:
    return event.surah if isinstance(event, Verse) else event.phrase
