"""The thread that feeds the pipeline. It reopens the microphone for ever, and closes it for a pause."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import Any

from awrad.audio.samples import RATE, Samples
from awrad.audio.source import Source
from awrad.errors import AwradError
from awrad.events import Event
from awrad.pace import Pace
from awrad.pipeline import Pipeline

RETRY_S, MAX_RETRY_S = 0.5, 8.0  # between attempts to open; each costs a start of Python
ZEROS_S = 10.0  # of exact zeros: a live microphone always has some noise
MAX_ZEROS_S = 160.0  # reopening slows to this, since a microphone with a noise gate gives zeros in a quiet room
QUIET_S = 10.0  # without an event before the pipeline is replaced: longer than any one phrase
WEDGED_S = 60.0  # without a turn of any loop here; a slow Pi opens a device or builds a pipeline well within it

log = logging.getLogger(__name__)


class Listener:
    """`run` belongs to the thread; the rest is for the event loop."""

    def __init__(
        self, open_source: Callable[[], Source], build: Callable[[], Pipeline], send: Callable[[list[Event]], object]
    ) -> None:
        self._open, self._build, self._send = open_source, build, send
        self._source: Source | None = None
        self._pipeline: Pipeline | None = None
        self._pace, self._changed = Pace(), threading.Event()
        self._paused = self._stopping = self._stale = False
        self._status: dict[str, str | None] = {"microphone": "starting", "device": None, "problem": None}
        self._turned = time.monotonic()
        self._dropped = self._zeros = self._quiet = 0.0
        self._patience = ZEROS_S
        self._expected: deque[tuple[int, int]] = deque(maxlen=1)
        self._block: Samples | None = None
        self.diverted: Callable[[Samples], object] | None = None
        """While set, it is given the audio in place of the pipeline."""

    @property
    def level(self) -> int | None:
        """Of the last block, in dBFS. It is worked out only when asked for."""
        block = self._block
        return None if block is None or not len(block) else round(10 * math.log10(block.var() + 1e-10))

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._turned < WEDGED_S

    @property
    def health(self) -> dict[str, Any]:
        lag, dropped = (source.lag, source.dropped) if (source := self._source) else (0.0, 0.0)
        # Whole seconds of lag, so that a healthy device has nothing new to publish.
        pace = {"lag_s": int(lag), "dropped_s": round(self._dropped + dropped, 1), "economy": self._pace.level}
        return self._status | pace

    def pause(self, paused: bool) -> None:
        if paused != self._paused:
            self._paused = paused
            self._interrupt()

    def stop(self) -> None:
        self._stopping = True
        self._interrupt()

    def expect(self, verse: int, word: int) -> None:
        self._expected.append((verse, word))

    def rebuild(self) -> None:
        """At the next quiet moment."""
        self._stale = True

    def run(self, once: bool) -> None:
        """Until `stop`; with `once`, only until the source ends or fails."""
        delay = RETRY_S
        try:
            while not self._stopping:
                self._turned = began = time.monotonic()
                if self._paused:
                    self._finish()
                    self._report("paused")
                    self._rest(MAX_RETRY_S)
                    continue
                try:
                    self._listen(once)
                except AwradError as error:
                    if once:
                        raise
                    self._finish()
                    self._report("missing", problem=str(error))
                    delay = RETRY_S if time.monotonic() - began > MAX_RETRY_S else min(2 * delay, MAX_RETRY_S)
                    self._rest(delay)
                if once and not self._paused:
                    return
        finally:
            self._finish()

    def _listen(self, once: bool) -> None:
        source = self._source = self._open()
        reopen_at = self._zeros + self._patience
        try:
            with closing(source.blocks()) as blocks:
                for samples in blocks:
                    if self._paused or self._stopping:
                        source.stop()  # asked for while it was being opened
                    self._turned = time.monotonic()
                    self._feed(samples, source.lag)
                    if once or samples.any():
                        self._zeros, self._patience, reopen_at = 0.0, ZEROS_S, ZEROS_S
                    else:
                        self._zeros += len(samples) / RATE
                    if self._zeros < ZEROS_S:
                        self._report("listening", None if once else source.name)
                    else:
                        self._report("silent", source.name, "it delivers only zeros; is it muted?")
                    if self._zeros >= reopen_at:
                        self._patience, reopen_at = min(2 * self._patience, MAX_ZEROS_S), float("inf")
                        source.stop()  # the pipeline goes on: to it, this is one silence
        finally:
            self._source = self._block = None
            self._dropped += source.dropped

    def _feed(self, samples: Samples, lag: float) -> None:
        self._block = samples
        if diverted := self.diverted:
            self._finish()
            diverted(samples)
            return
        if self._stale and self._quiet >= QUIET_S:
            self._finish()
        if not self._pipeline:
            self._stale, self._quiet = False, QUIET_S
            self._pipeline = self._build()
        if self._expected:
            self._pipeline.expect(*self._expected.pop())
        self._pipeline.economise(self._pace.note(lag, len(samples) / RATE))
        self._quiet += len(samples) / RATE
        if events := self._pipeline.feed(samples):
            self._quiet = 0.0
            self._send(events)

    def _finish(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline:
            self._send(pipeline.finish())

    def _report(self, state: str, device: str | None = None, problem: str | None = None) -> None:
        if (status := {"microphone": state, "device": device, "problem": problem}) != self._status:
            self._status = status
            self._send([])  # so that it is published at once
            if state != "listening" or device:
                log.info("%s", ": ".join(filter(None, [f"microphone {state}", device, problem])))

    def _interrupt(self) -> None:
        if (source := self._source) and (self._paused or self._stopping):
            source.stop()
        self._changed.set()

    def _rest(self, seconds: float) -> None:
        self._changed.wait(seconds)
        self._changed.clear()
