"""All use of PortAudio, as a program of its own.

PortAudio lists devices only when it starts, prints on standard error, and can hang or abort when a device is pulled
out. A process can be started afresh, silenced and killed. It imports little, to stay small.
"""

import json
import math
import os
import re
import signal
import struct
import sys
import time
from array import array
from typing import Any

from awrad.errors import AwradError

BLOCK_S = 0.32  # a whole chunk of the model, since waking costs more than a quiet room's audio does
PERIODS = 2  # of the device in a block: each wakes us, and one must be read while the other fills
PERIOD_S = BLOCK_S / PERIODS
CHANNELS = 2  # virtual devices offer dozens, all copies; PortAudio adapts to hardware that insists on more
OPENING_S = 20  # to find and open a device
STALL_S = 5  # without a block: the device is gone
HEADER = struct.Struct("d?3x")  # of each block: when it was read, whether audio was lost before it, and alignment
TONE_HZ, TONE_S, TONE_PEAK = 660, 0.3, 0.15  # brief and soft: it is heard during worship


def stable(name: str) -> str:
    """Without ALSA's card number, which changes with the order of plugging in."""
    return re.sub(r"\s*\(hw:\d+,\d+\)", "", name).strip()


def choose(wanted: str, names: list[str], what: str) -> int:
    """The closest kind of match decides, and must be the only one of its kind."""
    part = stable(wanted).casefold()
    for found in (
        [n for n, name in enumerate(names) if name == wanted],
        [n for n, name in enumerate(names) if stable(name).casefold() == part],
        [n for n, name in enumerate(names) if part in name.casefold()],
    ):
        if len(found) == 1:
            return found[0]
    raise AwradError(f"no single free {what} matches {wanted!r}; there are: {', '.join(names)}")


def _devices(portaudio: Any, kind: str) -> list[dict[str, Any]]:
    """A device that another program holds is not among them."""
    return [device for device in portaudio.query_devices() if device[f"max_{kind}_channels"]]


def _find(portaudio: Any, wanted: str, kind: str, what: str) -> dict[str, Any]:
    if not (devices := _devices(portaudio, kind)):
        raise AwradError(f"no {what} found: it is unplugged, or another program holds it")
    if wanted:
        return devices[choose(wanted, [device["name"] for device in devices], what)]
    return next((device for device in devices if device["index"] == portaudio.default.device[kind]), devices[0])


def _answer(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _list(portaudio: Any, _: str) -> None:
    _answer(names=[device["name"] for device in _devices(portaudio, "input")])


def _record(portaudio: Any, wanted: str) -> None:
    device = _find(portaudio, wanted, "input", "microphone")
    channels = min(CHANNELS, device["max_input_channels"])
    period = round(PERIOD_S * device["default_samplerate"])
    # PortAudio's buffer is a period more than the latency. Unless it is a block, ALSA's `file` device skips samples.
    settings = {"channels": channels, "dtype": "float32", "blocksize": period, "latency": BLOCK_S - PERIOD_S}
    with portaudio.RawInputStream(device=device["index"], **settings) as stream:
        _answer(name=device["name"], rate=stream.samplerate, channels=channels, frames=PERIODS * period)
        try:
            while True:
                signal.alarm(STALL_S)
                block, overflowed = stream.read(PERIODS * period)
                signal.alarm(0)
                sys.stdout.buffer.write(HEADER.pack(time.monotonic(), overflowed) + block)
                sys.stdout.buffer.flush()
        finally:
            os._exit(1)  # closing a lost device can hang, and the pipe now carries only blocks


def _tone(portaudio: Any, wanted: str) -> None:
    device = _find(portaudio, wanted, "output", "speaker")
    with portaudio.RawOutputStream(device=device["index"], channels=1, dtype="float32", latency="high") as stream:
        length, step = round(TONE_S * stream.samplerate), math.tau * TONE_HZ / stream.samplerate
        tone = (TONE_PEAK * math.sin(math.pi * n / length) ** 2 * math.sin(step * n) for n in range(length))
        stream.write(array("f", tone).tobytes() + bytes(4 * length))
    _answer()


def main(job: str, wanted: str) -> None:
    """Answers with one line of JSON. An alarm ends the process if PortAudio hangs."""
    signal.alarm(OPENING_S)
    try:
        import sounddevice
    except OSError:
        return _answer(error="no microphone: PortAudio is not installed (sudo apt install libportaudio2)")
    try:
        {"list": _list, "record": _record, "tone": _tone}[job](sounddevice, wanted)
    except AwradError as error:
        _answer(error=str(error))
    except sounddevice.PortAudioError as error:
        _answer(error=f"cannot open the sound device {wanted or 'default'!r}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
