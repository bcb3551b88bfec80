"""A training set: a folder of recordings, each with a JSON list of its clips under the same stem."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from awrad.audio.samples import Samples
from awrad.errors import AwradError
from awrad_export import inputs

NOISE = "noise"  # the group of background sounds
FULL_SCALE = 32767


@dataclass(frozen=True)
class Clip:
    voice: str
    group: str
    label: list[str]
    """Phonemes; none where the clip is not Arabic speech."""
    pcm: NDArray[np.int16]
    """The whole set is held in memory, at 115 MB an hour."""

    @property
    def audio(self) -> Samples:
        return np.divide(self.pcm, FULL_SCALE, dtype=np.float32)


def read(folder: Path) -> list[Clip]:
    clips = []
    for index in sorted(folder.glob("*.json")):
        beside = [path for path in folder.iterdir() if path.stem == index.stem and path != index]
        if len(beside) != 1:
            raise AwradError(f"{index}: needs one recording of the same name beside it, and has {len(beside)}")
        pcm = (inputs.recording(beside[0]).clip(-1, 1) * FULL_SCALE).astype(np.int16)
        with inputs.expecting(index, "a list of clips with voice, group, label, start and samples"):
            for clip in json.loads(index.read_text(encoding="utf-8")):
                if not len(part := pcm[clip["start"] : clip["start"] + clip["samples"]]):
                    raise AwradError(f"{index}: the clip at sample {clip['start']} is not in the recording")
                clips.append(Clip(str(clip["voice"]), str(clip["group"]), clip["label"].split(), part))
    if not clips:
        raise AwradError(f"{folder}: holds no labelled clips (see awrad-export label)")
    return clips


def by_voice(clips: Iterable[Clip]) -> dict[str, list[Clip]]:
    voices = defaultdict(list)
    for clip in clips:
        if clip.group != NOISE:
            voices[clip.voice].append(clip)
    return voices
