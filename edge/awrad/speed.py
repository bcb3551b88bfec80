"""Times a pipeline, stage by stage. The clocks are put on from outside, so the daemon pays nothing for them."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, TypeVar

import numpy as np

from awrad.acoustic.model import AcousticModel, LogProbs, Step
from awrad.assembly import Assembly
from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError
from awrad.events import Event

MAX_LOAD = 0.7  # of a core while hearing speech; the rest is for bursts
MIN_HEARD = 0.5  # of a recording, for it to say much about speech
EASY_LOAD = 0.35  # a hot Pi may halve its clock

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Speed:
    seconds: float
    """Of audio."""
    stages: dict[str, float]
    """CPU seconds per audio second. `gate` is all that is in no other stage."""
    chunk_s: float
    chunk_times: list[float]
    """Seconds on the wall for each chunk, so other programs' load shows in them."""
    events: list[Event]
    heard: float = 1.0
    """The share of the audio on which the model ran."""

    @property
    def load(self) -> float:
        """The share of one core."""
        return sum(self.stages.values())

    @property
    def keeps_up(self) -> bool:
        return self.load <= MAX_LOAD

    @property
    def verdict(self) -> str:
        if not self.keeps_up:
            return "this processor will fall behind; check its cooling and power, or use a faster board"
        if self.heard < MIN_HEARD:
            return f"none: the model rested for {1 - self.heard:.0%} of this recording; try one with more speech"
        if sum(self.chunk_times) / self.seconds > MAX_LOAD:
            return "this processor is fast enough, but other programs take too much of it"
        return "this processor keeps up" + (" easily" if self.load <= EASY_LOAD else ", with little to spare")


def measure(assembly: Assembly, blocks: Iterable[Samples]) -> Speed:
    """Feeds a fresh pipeline one chunk at a time, as the daemon does. Making the blocks is not counted."""
    clocks, models = _Clocks(), assembly.models
    model = _TimedModel(models.acoustic, clocks)
    pipeline = replace(assembly, models=replace(models, acoustic=model)).pipeline()
    stages: dict[str, Any] = {"search": pipeline.interpreter, "voices": pipeline.watcher, "heads": pipeline.heads}
    for name, stage in stages.items():
        if stage:
            stage.hear = clocks.timed(name, _eager(stage.hear))
    feed, events, times, samples = clocks.timed("all", pipeline.feed), [], [], 0
    for chunk in _chunks(blocks, model.chunk):
        began = time.perf_counter()
        events += feed(chunk)
        times.append(time.perf_counter() - began)
        samples += len(chunk)
    if samples < model.chunk:
        raise AwradError("the recording is too short to time")
    events += clocks.timed("all", pipeline.finish)()
    spent, seconds = clocks.spent, samples / RATE
    gate = spent.pop("all") - sum(spent.values())
    loads = {name: cpu / seconds for name, cpu in {"gate": gate, **spent}.items()}
    return Speed(seconds, loads, model.chunk / RATE, times, events, min(1, model.samples / samples))


class _Clocks:
    def __init__(self) -> None:
        self.spent: dict[str, float] = {}

    def timed(self, name: str, function: Callable[P, T]) -> Callable[P, T]:
        self.spent.setdefault(name, 0.0)

        def call(*arguments: P.args, **options: P.kwargs) -> T:
            began = time.thread_time()
            result = function(*arguments, **options)
            self.spent[name] += time.thread_time() - began
            return result

        return call


class _TimedModel:
    def __init__(self, model: AcousticModel, clocks: _Clocks) -> None:
        self.tokens, self.chunk, self.frame, self.delay = model.tokens, model.chunk, model.frame, model.delay
        self._model, self._clocks, self.samples = model, clocks, 0

    def stream(self) -> Step:
        timed = self._clocks.timed("model", self._model.stream())

        def step(samples: Samples, light: bool = False) -> LogProbs:
            self.samples += len(samples)
            return timed(samples, light)

        return step


def _eager(generator: Callable[P, Iterable[T]]) -> Callable[P, list[T]]:
    """So that its work is done while its clock runs."""
    return lambda *arguments, **options: list(generator(*arguments, **options))


def _chunks(blocks: Iterable[Samples], size: int) -> Iterator[Samples]:
    rest: Samples = np.zeros(0, np.float32)
    for block in blocks:
        rest = np.concatenate([rest, block])
        while len(rest) >= size:
            yield rest[:size]
            rest = rest[size:]
    if len(rest):
        yield rest
