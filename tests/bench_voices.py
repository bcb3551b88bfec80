"""What recognising voices adds to the pipeline's CPU time. Usage: python tests/bench_voices.py RECORDING"""

import sys
import time

import numpy as np

from awrad import shipped
from awrad.audio.samples import RATE
from awrad.pipeline import Models, Pipeline
from awrad.voices.encoder import Encoder
from awrad.voices.gallery import Gallery
from voice_support import read, voice_of

models, encoder, audio = Models.load(), Encoder(shipped.VOICE_ENCODER), read(sys.argv[1])
gallery = Gallery(encoder, {"me": voice_of(audio[: 30 * RATE], models, encoder)})
pipelines = [Pipeline(models), Pipeline(models, gallery), Pipeline(models, gallery, "me")]
cpu = np.zeros(len(pipelines))
for block in np.array_split(audio, len(audio) // (5 * RATE)):  # in turn, so that other load falls on all alike
    for index, pipeline in enumerate(pipelines):
        started = time.thread_time()
        pipeline.feed(block)
        cpu[index] += time.thread_time() - started
print(f"share of the pipeline: naming {1 - cpu[0] / cpu[1]:.1%}, only my voice {1 - cpu[0] / cpu[2]:.1%}")
