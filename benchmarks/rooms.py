"""Scores the `passages` recordings through an echoing hall, and with a second talker in the background.

Usage: python benchmarks/rooms.py SHARED    (the folder that holds score.py and corpus/)
"""

import json
import subprocess
import sys
import wave
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from awrad.audio import files
from awrad.audio.samples import RATE, Samples

ECHO_S = 1.5  # to fall by 60 dB
ECHO_DB = 3.0  # the echo's energy over the direct sound's: some metres from the reciter
TALKER_DB = -10.0


def read(path: Path) -> Samples:
    return np.concatenate(list(files.read(path)))


def write(path: Path, audio: Samples) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((audio * (16_000 / np.abs(audio).max())).astype("<i2").tobytes())


def hall(audio: Samples) -> Samples:
    seconds = np.arange(round(ECHO_S * RATE)) / RATE
    response = np.random.default_rng(0).standard_normal(len(seconds)) * 10 ** (-3 * seconds / ECHO_S) * (seconds > 0.01)
    response *= 10 ** (ECHO_DB / 20) / np.linalg.norm(response)
    response[0] = 1
    size = 1 << (len(audio) + len(response)).bit_length()
    return np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(response, size))[: len(audio)].astype(np.float32)


def main(shared: Path) -> None:
    corpus = shared / "corpus"
    cases = [case for line in (corpus / "manifest.jsonl").open() if (case := json.loads(line))["set"] == "passages"]
    english = read(corpus / "negatives/english-0.opus")

    def talker(audio: Samples) -> Samples:
        return audio + np.resize(english, len(audio)) * float(audio.std() / english.std() * 10 ** (TALKER_DB / 20))

    rooms: list[Callable[[Samples], Samples]] = [hall, talker]
    for room in rooms:
        with TemporaryDirectory() as folder:
            Path(folder, "passages").mkdir()
            for case in cases:
                write(Path(folder, case["file"]), room(read(corpus / case["file"])))
            Path(folder, "manifest.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
            print(room.__name__, flush=True)
            subprocess.run([sys.executable, shared / "score.py", "passages", "--corpus", folder], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
