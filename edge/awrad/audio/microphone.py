"""Captures from a microphone at its own rate, through PortAudio."""

import logging
import queue
import threading
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from awrad.audio.samples import Converter, Samples
from awrad.errors import AwradError

BLOCK_S = 0.08
BACKLOG_S = 30.0  # of audio that may wait while the processor is busy
STALL_S = 5.0  # without a block: the device is gone
CHANNELS = 2  # virtual devices offer dozens, all copies; PortAudio adapts to hardware that insists on more

log = logging.getLogger(__name__)


def capture(name: str | None) -> Generator[Samples, None, None]:
    """Opens the device whose name contains `name`, or the default one. Closing the result closes it."""
    try:
        import sounddevice  # here, since only the microphone may need PortAudio
    except OSError as error:
        raise AwradError("no microphone: PortAudio is not installed (sudo apt install libportaudio2)") from error
    try:
        device = sounddevice.query_devices(name, "input")
    except (ValueError, sounddevice.PortAudioError) as error:
        inputs = [device["name"] for device in sounddevice.query_devices() if device["max_input_channels"]]
        wanted = f"no single microphone matches {name!r}" if name else "no default microphone"
        raise AwradError(f"{wanted}; there are: {', '.join(inputs)}" if inputs else "no microphone found") from error
    try:
        channels = min(CHANNELS, device["max_input_channels"])
        stream = sounddevice.InputStream(device=device["index"], channels=channels, dtype="float32", latency="high")
    except sounddevice.PortAudioError as error:
        raise AwradError(f"cannot open the microphone {device['name']!r}: {error}") from error
    log.info("microphone: %s, %d Hz, %d channels", device["name"], stream.samplerate, channels)
    return _blocks(stream)


def _blocks(stream: Any) -> Generator[Samples, None, None]:
    """A thread of its own reads the device, so that a slow chunk does not overflow PortAudio's small buffer."""
    backlog: queue.Queue[NDArray[np.float32] | Exception] = queue.Queue(round(BACKLOG_S / BLOCK_S))
    closing = threading.Event()

    def read() -> None:
        try:
            with stream:
                while not closing.is_set():
                    frames, overflowed = stream.read(round(BLOCK_S * stream.samplerate))
                    if overflowed:
                        log.warning("audio was dropped: the processor is not keeping up")
                    backlog.put(frames)
        except Exception as error:
            backlog.put(error)

    converter = Converter(stream.samplerate, stream.channels)
    reader = threading.Thread(target=read, name="microphone", daemon=True)
    reader.start()
    try:
        while not isinstance(frames := backlog.get(timeout=STALL_S), Exception):
            yield converter.convert(frames)
        raise AwradError(f"the microphone failed: {frames}") from frames
    except queue.Empty:
        raise AwradError("the microphone stopped delivering audio") from None
    finally:
        closing.set()
        with suppress(queue.Empty):
            backlog.get_nowait()  # frees a reader that is waiting for room
        reader.join(STALL_S)
