"""Learns from many people's speech how to compare embeddings."""

from pathlib import Path

import numpy as np

from awrad.audio.samples import RATE
from awrad.errors import AwradError
from awrad.voices.encoder import Embeddings, Encoder, average
from awrad_export.training import shards

CROP = 4 * RATE  # samples: near the daemon's window
CROPS = 24  # at most from each voice, so that none outweighs the rest
MIN_VOICES = 50  # fewer give a covariance that is mostly chance
RIDGE = 0.2  # of the mean variance, added to each: a direction that the cohort lacks is not blown up


def whitening(encoder: Encoder, folder: Path) -> Embeddings:
    """The mean of the voices, then the rows of a matrix that gives every direction about the same variance."""
    voices = []
    for clips in shards.by_voice(shards.read(folder)).values():
        audio = np.concatenate([clip.audio for clip in clips])
        if (count := len(audio) // CROP) >= 2:
            starts = np.unique(np.linspace(0, count - 1, CROPS).astype(int)) * CROP
            voices.append(np.stack([encoder.embed(audio[start : start + CROP]) for start in starts]))
    if len(voices) < MIN_VOICES:
        raise AwradError(f"{folder}: a cohort needs {MIN_VOICES} voices of {2 * CROP // RATE} s, not {len(voices)}")
    means = np.stack([average(crops) for crops in voices])
    within = np.concatenate([crops - crops.mean(0) for crops in voices])
    variances, directions = np.linalg.eigh(np.cov(means.T) + np.cov(within.T))
    return np.vstack([means.mean(0), directions / np.sqrt(variances / variances.mean() + RIDGE)]).astype(np.float32)
