"""What HTTP serves: the page's own files and the Quran's text. They are the same on every device, and hold no data."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from awrad.juz import juz_of
from awrad.quran.lexicon import Lexicon, word_spans

FOLDER = Path(__file__).with_name("page")
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
_SURAH = re.compile(r"/quran/([1-9][0-9]{0,2})\.json")


class Document(NamedTuple):
    type: str
    body: bytes


class Site:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        # A request only ever chooses from this table, so no path can lead out of the folder.
        self._files = {f"/{path.relative_to(FOLDER)}": path for path in FOLDER.rglob("*") if path.suffix in TYPES}
        self._files["/"] = FOLDER / "index.html"

    def get(self, path: str) -> Document | None:
        if file := self._files.get(path):
            return Document(TYPES[file.suffix], file.read_bytes())
        if (match := _SURAH.fullmatch(path)) and int(match[1]) < len(self._lexicon.surah_starts):
            return Document("application/json", json.dumps(self._surah(int(match[1])), ensure_ascii=False).encode())
        return None

    def _surah(self, surah: int) -> dict[str, object]:
        lexicon = self._lexicon
        verses = range(*lexicon.surah_starts[surah - 1 : surah + 1])
        return {
            "basmala": None if surah in (1, 9) else lexicon.text(0),  # al-Fatiha's is a verse; at-Tawba has none
            "verses": [passage(lexicon.text(verse)) | {"juz": juz_of(lexicon.ref(verse))} for verse in verses],
        }


def passage(text: str) -> dict[str, object]:
    """As mushaf.js takes it. The page cuts the text where it is told to, so its words are numbered as ours are."""
    return {"text": text, "spans": word_spans(text)}
