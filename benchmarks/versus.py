"""The live pipeline beside int8 wav2vec2-base, on the same audio, on one thread, in one run.

Usage: python benchmarks/versus.py RECITATION    (needs the export extra; downloads facebook/wav2vec2-base-960h)
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from optimum.exporters.onnx import onnx_export_from_model

from awrad.acoustic.wav2vec2 import Wav2Vec2Model
from awrad.audio import files
from awrad.audio.samples import RATE
from awrad.pipeline import Models, Pipeline
from awrad_export import graphs, parity, wav2vec2

SECONDS = 120
PASS_S = 10  # a pass over a longer piece costs more for each second, which would flatter us
ROUNDS = 3  # in turn, keeping the quickest, so that other load falls on all alike


def baselines(folder: Path) -> dict[str, Wav2Vec2Model]:
    original = wav2vec2.Original("facebook/wav2vec2-base-960h")
    with graphs.hushed():
        onnx_export_from_model(original.net, folder, task="automatic-speech-recognition", do_validation=False)
    found = {}
    for name, quantise in (("plain int8", graphs.quantise), ("int8 in blocks", graphs.quantise_in_blocks)):
        quantise(folder / "model.onnx", path := folder / f"{name}.onnx", wav2vec2.EXACT)
        graphs.describe(path, tokens=original.tokens(), normalise=True)
        found[name] = Wav2Vec2Model(path)
    return found


def main(recitation: str) -> None:
    audio, models = np.concatenate(list(files.read(recitation)))[: SECONDS * RATE], Models.load()
    pieces = np.array_split(audio, len(audio) // (PASS_S * RATE))
    chunks = np.array_split(audio, len(audio) // models.acoustic.chunk)

    def cost(job: Callable[[], object], samples: int) -> float:
        began = time.thread_time()
        job()
        return (time.thread_time() - began) / (samples / RATE)

    def follow(lightly: bool) -> None:
        pipeline = Pipeline(models)
        pipeline.thrifty = lightly
        for chunk in chunks:
            pipeline.feed(chunk)

    with TemporaryDirectory() as folder:
        plain, blocks = baselines(Path(folder)).values()
    jobs: dict[str, Callable[[], float]] = {
        "Awrad, the whole pipeline": lambda: cost(lambda: follow(lightly=True), len(audio)),
        "Awrad, never hearing lightly": lambda: cost(lambda: follow(lightly=False), len(audio)),
        "wav2vec2-base, plain int8, one pass": lambda: cost(lambda: list(map(plain.whole, pieces)), len(audio)),
        "wav2vec2-base, int8 in blocks, one pass": lambda: cost(lambda: list(map(blocks.whole, pieces)), len(audio)),
        "wav2vec2-base, plain int8, chunked live": lambda: cost(
            lambda: parity.streamed(plain.stream(), plain.chunk, audio[: len(audio) // 4]), len(audio) // 4
        ),
    }
    quickest = np.min([[job() for job in jobs.values()] for _ in range(ROUNDS)], axis=0)
    for name, seconds in zip(jobs, quickest, strict=True):
        print(f"{name:42}{seconds:.4f} CPU s per audio s {seconds / quickest[0]:6.1f}x")


if __name__ == "__main__":
    main(sys.argv[1])
