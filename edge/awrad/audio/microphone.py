"""Captures from a microphone at its own rate."""

import queue
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, suppress

import numpy as np

from awrad.audio import portaudio
from awrad.audio.device import BLOCK_S, HEADER, PERIOD_S
from awrad.audio.samples import RATE, Converter, Samples
from awrad.errors import AwradError

BACKLOG_S = 30.0  # of audio that may wait while the processor is busy
BLOCK = round(BLOCK_S * RATE)
LEAD = round(0.08 * RATE)  # of silence, to cover the resampler's delay: each block then completes a chunk at once


def capture(name: str | None) -> Generator[Samples, None, None]:
    """Opens the device whose name contains `name`, or the default one. Closing the result closes it."""
    return Microphone(name).blocks()


class Microphone:
    """A `Source`."""

    def __init__(self, name: str | None) -> None:
        self._resources = ExitStack()
        self._process, self._format = self._resources.enter_context(portaudio.started("record", name))
        self._backlog: queue.Queue[tuple[float, Samples] | None] = queue.Queue(round(BACKLOG_S / BLOCK_S))
        self._stopped = False
        self.name: str = self._format["name"]
        self.lag = self.dropped = 0.0
        self.frames: Samples = np.zeros(0, np.float32)
        """The last block as the device gave it: mixing and resampling hide clipping."""

    def blocks(self) -> Generator[Samples, None, None]:
        converter, channels = Converter(self._format["rate"], self._format["channels"]), self._format["channels"]
        rest: Samples = np.zeros(LEAD, np.float32)
        with self._resources:
            reader = threading.Thread(target=self._read, name="microphone", daemon=True)
            reader.start()
            try:
                while block := self._backlog.get():
                    heard_at, self.frames = block
                    self.lag = time.monotonic() - heard_at
                    rest = np.concatenate([rest, converter.convert(self.frames.reshape(-1, channels))])
                    while len(rest) >= BLOCK:  # exactly, so that a pipeline begun at any block is in step
                        yield rest[:BLOCK]
                        rest = rest[BLOCK:]
                if len(rest := np.concatenate([rest, converter.flush()])):
                    yield rest
            finally:
                self._process.kill()
                while reader.is_alive():
                    with suppress(queue.Empty):
                        self._backlog.get(timeout=PERIOD_S)  # frees a reader that is waiting for room
        if not self._stopped:
            raise AwradError(f"the microphone {self.name!r} stopped delivering audio")

    def stop(self) -> None:
        self._stopped = True
        self._process.kill()

    def _read(self) -> None:
        """In a thread of its own, so that a slow chunk does not overflow PortAudio's small buffer."""
        pipe, before = self._process.stdout, time.monotonic()
        size = HEADER.size + 4 * self._format["frames"] * self._format["channels"]
        try:
            while pipe and len(data := pipe.read(size)) == size:
                heard_at, overflowed = HEADER.unpack_from(data)
                if overflowed:
                    self.dropped += max(PERIOD_S, heard_at - before - BLOCK_S)
                before = heard_at
                self._backlog.put((heard_at, np.frombuffer(data, np.float32, offset=HEADER.size)))
        finally:
            self._backlog.put(None)
