"""The state folder: who holds it, and the pause."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from awrad.errors import AwradError

PAUSED = "paused"  # an empty file, so that neither a damaged store nor a restored one reopens the microphone
PORT_TAKEN = "port-taken"  # an empty file, while the daemon waits for its broker's port


class InUse(AwradError):
    pass


class Damaged(AwradError):
    pass


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise AwradError(f"{path}: {error.strerror}; for the service's state, use sudo") from error
    except OSError as error:
        raise AwradError(f"{path}: {error.strerror}") from error
    except sqlite3.Error as error:
        damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        raise (Damaged if damaged else AwradError)(f"{path}: {error}") from error


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    """Makes the folder if need be, and gives its descriptor."""
    with named_errors(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """The one-daemon lock. It is on the folder itself, so it needs no writable disk and dies with its process."""
    with opened(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InUse(f"{folder}: another Awrad daemon is using this state; stop it first") from None
        yield


def in_use(folder: Path) -> bool:
    try:
        with held(folder):
            return False
    except InUse:
        return True


def is_paused(folder: Path) -> bool:
    with named_errors(folder):
        return (folder / PAUSED).exists()


def set_paused(folder: Path, paused: bool) -> None:
    with opened(folder) as descriptor, named_errors(folder):
        if paused:
            (folder / PAUSED).touch()
        else:
            (folder / PAUSED).unlink(missing_ok=True)
        os.fsync(descriptor)
