"""Where the files that ship with Awrad are installed."""

from importlib.resources import files
from pathlib import Path

_FOLDER = Path(str(files("awrad_models")))

PHONEME_MODEL = _FOLDER / "phoneme-net.int8.onnx"
VOICE_ENCODER = _FOLDER / "voice-encoder.int8.onnx"
LEXICON = _FOLDER / "quran-hafs.npz"
DEMO = _FOLDER / "demo.opus"
