"""How both command-line programs start and end: one line for a fault, never a traceback."""

import argparse
import logging
import os
import signal
import sys
from importlib import import_module

from awrad.errors import AwradError


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up each time, since the live panel redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def complain(error: AwradError, program: str = "awrad") -> None:
    print(f"{program}: {' '.join(str(error).splitlines())}", file=sys.stderr)


def execute(parser: argparse.ArgumentParser, argv: list[str] | None) -> int:
    """Runs the `module:function` that the chosen command has as its `job`. Importing late keeps `--help` quick."""
    options = parser.parse_args(argv)
    logging.basicConfig(format="%(message)s", handlers=[_Stderr()])
    logging.getLogger("awrad").setLevel(logging.INFO)
    module, _, function = options.job.partition(":")
    try:
        status: int = getattr(import_module(module), function)(options) or 0
        sys.stdout.flush()
    except AwradError as error:
        complain(error, parser.prog)
        return 1
    except OSError as error:  # as when the output goes to a full disk
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        complain(AwradError(error), parser.prog)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status
