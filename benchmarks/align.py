"""How well `awrad align` times words.

Usage: python benchmarks/align.py CORPUS
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

AWRAD = Path(sys.executable).with_name("awrad")
FOUND_S = 1.0  # a word further than this from its true start was not found


def accuracy(corpus: Path) -> None:
    errors = []
    for case in map(json.loads, (corpus / "manifest.jsonl").open()):
        if "words" in case:
            result = json.loads(subprocess.check_output([AWRAD, "align", corpus / case["file"]]))
            starts = [(ref, s["time_from"] + start) for s in result["segments"] for ref, start, _ in s["words"]]
            errors += [min((abs(at - true) for r, at in starts if r == ref), default=99) for ref, true in case["words"]]
    found = [error for error in errors if error < FOUND_S]
    print(f"found {len(found)} of {len(errors)} words; median, p90 error {np.percentile(found, [50, 90]).round(2)} s")


if __name__ == "__main__":
    accuracy(Path(sys.argv[1]))
