"""A folder of openWakeWord keyword heads, laid out as `mZahran001/tasbeeh-kws` is."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from awrad.config import check_table, read_toml, suggest
from awrad.dhikr.head_features import FILES, WIDTH, Features, Frames, Network
from awrad.dhikr.phrases import Phrase
from awrad.errors import AwradError

SETTINGS, REFRACTORY = "thresholds.toml", "refractory_seconds"
NAME = re.compile(r"tasbeeh_(.+)\.onnx|dhikr_(.+)_\d+\.onnx")
STANDARD_FRAMES = 16  # openWakeWord's usual window
MAX_FRAMES = 250  # 20 s: no phrase is longer
STANDARD_THRESHOLD, OTHER_THRESHOLD = 0.3, 0.5  # scores: the best that the heads' author found for each kind of window
REFRACTORY_S = 1.2  # with less, the heads' author saw one saying fire two or three times
MAX_REFRACTORY_S = 60.0  # more is a slip, such as milliseconds
OPENING_WORDS = 2  # one is too few: "la ilaha" and "la hawla" are not taken for each other


class Head:
    def __init__(self, path: Path, phrase: Phrase, threshold: float | None) -> None:
        self.phrase, self.words = phrase.id, "".join(phrase.texts[:1]).split()
        self._network = Network(path)
        match [node.shape for node in self._network.inputs]:
            case [[_, int(frames), width]] if width == WIDTH and 0 < frames <= MAX_FRAMES:
                self.frames = frames
            case shapes:
                raise AwradError(f"{path}: not a head: it takes {shapes}, not [N, 1 to {MAX_FRAMES} frames, {WIDTH}]")
        try:
            is_score = 0 <= self.score(np.zeros((self.frames, WIDTH), np.float32)) <= 1
        except Exception:  # onnxruntime's errors share no narrower base
            is_score = False
        if not is_score:
            raise AwradError(f"{path}: not a head: it does not give one score from 0 to 1")
        self.threshold = threshold or (STANDARD_THRESHOLD if self.frames == STANDARD_FRAMES else OTHER_THRESHOLD)

    def score(self, history: Frames) -> float:
        """Of the latest window. One at a time, as openWakeWord exports heads with a fixed batch of one."""
        return float(self._network(history[None, -self.frames :]).item())

    def suppresses(self, other: "Head") -> bool:
        """Whether `other` is for a shorter phrase, and may fire on the opening of this one."""
        return len(other.words) < len(self.words) and other.words[:OPENING_WORDS] == self.words[:OPENING_WORDS]


class Heads:
    """Loaded once. It holds nothing about any stream, and serves them all."""

    def __init__(self, folder: Path, phrases: Sequence[Phrase]) -> None:
        known = {phrase.id: phrase for phrase in phrases if phrase.kind == "dhikr"}
        paths = _find(folder, list(known))
        settings = _settings(folder / SETTINGS, list(paths))
        self.refractory_s = settings.get(REFRACTORY, REFRACTORY_S)
        heads = [Head(path, known[phrase], settings.get(phrase)) for phrase, path in paths.items()]
        self.heads = sorted(heads, key=lambda head: -len(head.words))
        """The longest phrase first."""
        self.features = Features(folder)


def _find(folder: Path, known: list[str]) -> dict[str, Path]:
    try:
        models = sorted(path for path in folder.iterdir() if path.suffix == ".onnx" and path.name not in FILES)
    except OSError as error:
        raise AwradError(f"{folder}: {error.strerror}") from error
    paths: dict[str, Path] = {}
    for path in models:
        if path.name.startswith("."):  # macOS leaves a "._" twin of each file that it copies
            continue
        if not (name := NAME.fullmatch(path.name)):
            raise AwradError(f"{path}: a head is named tasbeeh_PHRASE.onnx or dhikr_PHRASE_FRAMES.onnx")
        phrase = name[1] or name[2]
        if phrase not in known:
            raise AwradError(f"{path}: unknown phrase {phrase!r}{suggest(phrase, known)}")
        if paths.setdefault(phrase, path) != path:
            raise AwradError(f"{path}: a second head for {phrase}, beside {paths[phrase].name}")
    if not paths:
        raise AwradError(f"{folder}: holds no heads; awrad-export heads fetches some")
    return paths


def _settings(path: Path, phrases: list[str]) -> dict[str, float]:
    settings = read_toml(path) if path.exists() else {}
    check_table(settings, dict.fromkeys([*phrases, REFRACTORY], float), str(path))
    for key, value in settings.items():
        most = MAX_REFRACTORY_S if key == REFRACTORY else 1
        if not 0 < value <= most:
            raise AwradError(f"{path}: {key} must be above 0 and at most {most:g}, not {value}")
    return settings
