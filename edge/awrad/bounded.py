"""Reads a file that is meant to be small, without trusting that it is."""

from pathlib import Path

from awrad.errors import AwradError


def read(path: Path, max_bytes: int, why: str) -> bytes:
    """`why` ends the message for a larger file."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise AwradError(f"{path}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise AwradError(f"{path}: larger than {max_bytes >> 20} MiB, {why}")
    return data
