"""Does one job for each of many files, on all cores, and prints just what one process would have."""

import gc
import os
import signal
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from io import StringIO
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple, TextIO, cast

from awrad import memory
from awrad.errors import AwradError
from awrad.program import complain

REPORT_S = 0.2  # between a worker's reports; at each it also learns whether it is still wanted
MAX_HELD = 8 << 20  # characters of output that wait for their turn; beyond that, the workers wait instead

Progress = Callable[[float], None]
"""Is told the share of a file that has been read."""
Job = Callable[[str, TextIO, Progress], None]
"""Takes a file, where to print, and whom to keep telling of its progress. An `AwradError` fails that file alone."""


def run(
    job: Job,
    files: Sequence[str],
    workers: int | None = None,
    watch: Callable[[str], AbstractContextManager[Progress]] | None = None,
) -> int:
    """Gives the exit status. `watch` shows the progress of the file whose turn it is."""
    status, workers = 0, count_workers(files, workers)
    with _forked(job, files, workers) if workers > 1 else nullcontext(job) as do:
        for file in files:
            try:
                with watch(file) if watch else nullcontext(lambda _: None) as progress:
                    do(file, sys.stdout, progress)
            except AwradError as error:
                complain(error)
                status = 1
    return status


def count_workers(files: Sequence[str], wanted: int | None) -> int:
    """Call it with the models loaded. One means no worker: this process does the work."""
    if wanted is not None and wanted < 1:
        raise AwradError("--jobs must be 1 or more")
    if any(map(_is_stream, files)):
        return 1
    # A worker shares the models, and needs less of its own than this process has allocated.
    fitting = int(memory.available() / memory.of_process("RssAnon"))
    return max(1, min(len(files), wanted or min(len(os.sched_getaffinity(0)), fitting)))


def _is_stream(file: str) -> bool:
    """Reading one can wait for ever, and a worker that waits cannot be called off."""
    with suppress(OSError):
        return Path(file).is_fifo() or Path(file).is_char_device()
    return False


class _Report(NamedTuple):
    text: str
    share: float = 1.0
    last: bool = False
    error: AwradError | None = None


@contextmanager
def _forked(job: Job, files: Sequence[str], count: int) -> Iterator[Job]:
    """Forked, so that the models are neither loaded nor held again. The standard pools would not do: they hand
    over a result only whole, and either hang when a worker is killed or outlive a parent that is."""
    context, lines, workers = get_context("fork"), list[Connection](), []
    gc.freeze()  # or each worker's collector would touch, and so copy, every page
    try:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # workers keep it so: Ctrl-C is ours
        try:
            for _ in range(count):
                ours, theirs = context.Pipe()
                lines.append(ours)
                with theirs:
                    (worker := context.Process(target=_work, args=(job, theirs, lines))).start()
                workers.append(worker)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield _Relay(job, files, lines).next_file
    finally:
        for line in lines:
            line.close()
        for worker in workers:
            worker.join()


class _Relay:
    """Hands out the files in order, and passes on what the workers report in that order."""

    def __init__(self, job: Job, files: Sequence[str], lines: list[Connection]) -> None:
        self._job, self._undone = job, deque(enumerate(files))
        self._busy: dict[Connection, int] = {}
        self._reports: defaultdict[int, deque[_Report]] = defaultdict(deque)
        self._turn, self._held = -1, 0
        for line in lines:
            self._assign(line)

    def next_file(self, file: str, out: TextIO, progress: Progress) -> None:
        self._turn += 1
        while True:
            self._receive()
            if self._undone and self._undone[0][0] == self._turn:  # no worker is left to take it
                self._undone.popleft()
                return self._job(file, out, progress)
            if not self._reports[self._turn]:
                raise AwradError(f"{file}: its worker was stopped, perhaps for want of memory; try --jobs 1")
            report = self._reports[self._turn].popleft()
            self._held -= len(report.text)
            out.write(report.text)
            progress(report.share)
            if report.last:
                del self._reports[self._turn]
                if report.error:
                    raise report.error
                return

    def _receive(self) -> None:
        """Until there is a report of the file whose turn it is, or no worker has that file."""
        while not self._reports[self._turn] and self._turn in self._busy.values():
            heard = [line for line, index in self._busy.items() if index == self._turn or self._held < MAX_HELD]
            for line in cast(list[Connection], wait(heard)):
                try:
                    report: _Report = line.recv()
                except (EOFError, OSError):
                    del self._busy[line]
                    continue
                index = self._busy[line]
                if report.text or report.last or index == self._turn:
                    self._reports[index].append(report)
                    self._held += len(report.text)
                if report.last:
                    self._assign(line)

    def _assign(self, line: Connection) -> None:
        self._busy.pop(line, None)
        if self._undone:
            self._busy[line], file = self._undone.popleft()
            with suppress(ConnectionError):  # the next `recv` tells of it
                line.send(file)


def _work(job: Job, line: Connection, parents: list[Connection]) -> None:
    """Ends, tidying up as it goes, once the parent has closed the line or died."""
    for inherited in parents:
        inherited.close()
    due = 0.0

    def send(report: _Report) -> None:
        try:
            line.send(report)
        except ConnectionError:
            sys.exit()  # not an error, which the job would take for a fault of its file
        out.seek(0)
        out.truncate()

    def progress(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            send(_Report(out.getvalue(), share))
            due = time.monotonic() + REPORT_S

    with StringIO() as out, suppress(EOFError, ConnectionError):
        while True:
            file, error = line.recv(), None
            try:
                job(file, out, progress)
            except AwradError as fault:
                error = fault
            send(_Report(out.getvalue(), last=True, error=error))
