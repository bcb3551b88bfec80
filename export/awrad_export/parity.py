"""The check that every export passes: it must agree with PyTorch, on clean speech and in noise."""

import time
from collections.abc import Callable
from itertools import groupby
from typing import TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein

from awrad.acoustic.model import LogProbs
from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError

NOISE_DB = 10  # a quantised model can pass clean speech and still fail in noise
MIN_AGREEMENT = 0.95  # of tokens; near ties flip a few on speech that is hard for the model
MIN_TOKENS = 50  # fewer cannot tell a good export from a bad one

Output = TypeVar("Output")


def check(
    original: Callable[[Samples], Output],
    exported: Callable[[Samples], Output],
    speech: Samples,
    agreement: Callable[[Output, Output], float],
    least: float = MIN_AGREEMENT,
) -> str:
    noise = np.random.default_rng(0).standard_normal(len(speech), np.float32) * speech.std() * 10 ** (-NOISE_DB / 20)
    results, cpu = [], 0.0
    for name, audio in (("clean", speech), ("noisy", speech + noise)):
        started = time.thread_time()
        output = exported(audio)
        cpu += time.thread_time() - started
        if not (found := agreement(original(audio), output)) >= least:  # so written that NaN fails
            raise AwradError(
                f"the int8 model agrees with PyTorch only {found:.1%} on {name} speech; {least:.0%} is due"
            )
        results.append(f"{found:.2%} {name}")
    speed = cpu / (2 * len(speech) / RATE)
    return f"agree with PyTorch {', '.join(results)}; {speed:.4f} CPU seconds per audio second"


def best_path(log_probs: LogProbs, blank: int = 0) -> list[int]:
    return [token for token, _ in groupby(log_probs.argmax(1).tolist()) if token != blank]


def same_tokens(wanted: list[int], found: list[int]) -> float:
    if len(wanted) < MIN_TOKENS:
        raise AwradError(f"only {len(wanted)} tokens were heard, too few to check parity: give more with --speech")
    return Levenshtein.normalized_similarity(wanted, found)


def streamed(step: Callable[[Samples], LogProbs], chunk: int, audio: Samples) -> LogProbs:
    return np.concatenate([step(part) for part in np.pad(audio, (0, -len(audio) % chunk)).reshape(-1, chunk)])
