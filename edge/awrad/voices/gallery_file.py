"""A gallery that `awrad-export ecapa` wrote: JSON, with each voice's stored bytes in Base64."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from pathlib import Path

from awrad import bounded
from awrad.errors import AwradError
from awrad.voices.voice import Voice, checked_name

MAX_BYTES = 16 << 20  # about 5,000 voices


def write(path: Path, voices: Mapping[str, Voice]) -> None:
    encoded = {name: b64encode(voice.to_bytes()).decode() for name, voice in voices.items()}
    path.write_text(json.dumps({"voices": encoded}, ensure_ascii=False, indent=0), encoding="utf-8")


def read(path: Path) -> dict[str, Voice]:
    data = bounded.read(path, MAX_BYTES, "the limit for a gallery")
    try:
        voices = json.loads(data)["voices"].items()
        return {checked_name(name): Voice.from_bytes(name, b64decode(text)) for name, text in voices}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise AwradError(f"{path}: not a gallery made by awrad-export") from error
