"""How well `awrad align` times words, and what it costs on a short recording and on a long one.

Usage: python benchmarks/align.py CORPUS
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from awrad.audio.samples import RATE
from rooms import read, write

AWRAD = Path(sys.executable).with_name("awrad")
FOUND_S = 1.0  # a word further than this from its true start was not found
MINUTES = (18, 180)


def accuracy(corpus: Path) -> None:
    errors = []
    for case in map(json.loads, (corpus / "manifest.jsonl").open()):
        if "words" in case:
            result = json.loads(subprocess.check_output([AWRAD, "align", corpus / case["file"]]))
            starts = [(ref, s["time_from"] + start) for s in result["segments"] for ref, start, _ in s["words"]]
            errors += [min((abs(at - true) for r, at in starts if r == ref), default=99) for ref, true in case["words"]]
    found = [error for error in errors if error < FOUND_S]
    print(f"found {len(found)} of {len(errors)} words; median, p90 error {np.percentile(found, [50, 90]).round(2)} s")


def cost(corpus: Path) -> None:
    for minutes in MINUTES:
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as elsewhere:
            elsewhere.submit(record, corpus, Path(folder, "a.wav"), minutes).result()
            usage = os.wait4(subprocess.Popen([AWRAD, "align", f"{folder}/a.wav", "--output", folder]).pid, 0)[2]
        print(f"{minutes} minutes: {usage.ru_utime + usage.ru_stime:.1f} CPU s, peak {usage.ru_maxrss // 1024} MiB")


def record(corpus: Path, path: Path, minutes: int) -> None:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    write(path, np.resize(read(corpus / "passages/auwal17-36.opus"), minutes * 60 * RATE))


if __name__ == "__main__":
    accuracy(Path(sys.argv[1]))
    cost(Path(sys.argv[1]))
