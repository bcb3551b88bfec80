"""Starts the program in `device`, and takes its answer."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from awrad.errors import AwradError

PIPE_BYTES = 1 << 18  # a whole block at 96 kHz, so that each side wakes once for it


@contextmanager
def started(job: str, device: str | None) -> Iterator[tuple[Popen[bytes], dict[str, Any]]]:
    command = [sys.executable, "-P", "-m", "awrad.audio.device", job, device or ""]
    try:
        # In a session of its own, so that Ctrl-C reaches only us.
        process = Popen(
            command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, start_new_session=True, pipesize=PIPE_BYTES
        )
    except (OSError, ValueError) as error:
        raise AwradError(f"cannot start PortAudio: {error}") from error
    with process:
        try:
            assert process.stdout
            answer = json.loads(process.stdout.readline() or '{"error": "the sound device does not answer"}')
            if "error" in answer:
                raise AwradError(answer["error"])
            yield process, answer
        finally:
            process.kill()


def ask(job: str, device: str | None = None) -> dict[str, Any]:
    with started(job, device) as (_, answer):
        return answer
