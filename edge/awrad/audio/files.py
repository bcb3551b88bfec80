"""Reads a recording of any format, in flat memory."""

import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer

from awrad.audio.samples import Converter, Samples
from awrad.errors import AwradError

BLOCK_FRAMES = 1 << 15  # per call into NumPy; codecs' own frames are too small to be cheap
LENGTH_SLACK_S = 0.25  # codecs pad and trim less than this
UNKNOWN_SIZE = 0x7FFF0000  # a WAV written to a pipe declares a size of this or more
OGG_PAGE_MAX = 65_307  # bytes (RFC 3533)
# Tags are often not UTF-8. PyAV 19, which Python 3.11 cannot have, accepts them and has dropped this option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}


def read(path: str | Path, progress: Callable[[float], None] | None = None) -> Generator[Samples, None, None]:
    """Yields all the audio that can be read, and only then raises if the file is cut short or damaged.

    `progress` is told the share of the file that has been read.
    """
    try:
        with Path(path).open("rb") as file:
            if not file.peek(1):
                raise AwradError(f"{path}: the file is empty")
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            for samples in _decode(file, path):
                if progress and size:
                    progress(file.tell() / size)
                yield samples
    except OSError as error:
        raise AwradError(f"{path}: {error.strerror}") from error


def _decode(file: BinaryIO, path: str | Path) -> Iterator[Samples]:
    try:
        # No protocols: a playlist must not make FFmpeg open other files or the network.
        container = av.open(file, "r", options={"protocol_whitelist": "none"}, **_ANY_TAGS)
    except (av.FFmpegError, OSError) as error:
        raise AwradError(f"{path}: not an audio file, or cut off before its audio can be read") from error
    with container:
        if not container.streams.audio or not container.streams.audio[0].codec_context:
            raise AwradError(f"{path}: the file holds no audio")
        stream = container.streams.audio[0]
        codec = stream.codec_context
        rate, channels, seconds, damaged = codec.sample_rate, codec.layout.nb_channels, 0.0, False
        if not rate or not channels:
            raise AwradError(f"{path}: not an audio file, or cut off before its audio can be read")
        blocks = av.AudioResampler("flt", codec.layout, rate, frame_size=BLOCK_FRAMES)
        converter = Converter(rate, channels)

        def convert(frame: av.AudioFrame | None) -> Iterator[Samples]:
            for block in blocks.resample(frame):
                yield converter.convert(block.to_ndarray().reshape(-1, channels).astype(np.float32, copy=False))

        try:
            for frame in container.decode(stream):
                seconds += frame.samples / rate
                yield from convert(frame)
        except (av.FFmpegError, ValueError):
            damaged = True
        yield from convert(None)
        yield converter.flush()
        if damaged or (file.seekable() and _cut_short(file, container, seconds)):
            raise AwradError(f"{path}: truncated or damaged after {seconds:.1f} s")
        if not seconds:
            raise AwradError(f"{path}: the file holds no audio")


def _cut_short(file: BinaryIO, container: InputContainer, seconds: float) -> bool:
    """FFmpeg ends a cut file as if it were whole, so look at what the container promised."""
    size, kind, stream = file.seek(0, os.SEEK_END), container.format.name, container.streams.audio[0]
    if kind == "ogg":
        file.seek(max(0, size - OGG_PAGE_MAX))
        tail = file.read()
        page = tail[tail.rfind(b"OggS\0") :]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    if kind == "wav":
        file.seek(4)
        return size < int.from_bytes(file.read(4), "little") < UNKNOWN_SIZE
    if kind == "matroska,webm" and len(container.streams) == 1:
        return (container.duration or 0) / av.time_base - seconds > LENGTH_SLACK_S
    # Other lengths are guesses from the bit rate. An MP3 has a start time only if its header gave the length.
    exact = kind in ("flac", "aiff") or "mp4" in kind or (kind == "mp3" and bool(stream.start_time))
    return exact and float((stream.duration or 0) * (stream.time_base or 0)) - seconds > LENGTH_SLACK_S
