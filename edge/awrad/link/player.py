"""Writes an alignment as one HTML file that plays its recording. It needs no server, and holds no audio."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from html import escape
from itertools import accumulate
from pathlib import Path
from typing import Any, TextIO

from awrad.align.segments import Segment
from awrad.events import band
from awrad.link.site import FOLDER, TYPES, passage
from awrad.quran.lexicon import Lexicon

GAP = "…"
MODULES = ("player.js", "mushaf.js", "dom.js", "prefs.js", "strings.js", "vendor/surahs.js")
LICENCES = ("vendor/amiri-quran-LICENSE.txt", "vendor/quran-meta-LICENSE.txt")
PAGE = """<!doctype html>
<html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{style}
body {{ display: grid; grid-template-rows: auto 1fr; height: 100vh; max-width: 52rem; margin: auto; }}
header {{ display: flex; flex-wrap: wrap; align-items: center; gap: 0.75rem; padding: 0.75rem; }}
audio {{ flex: 1 1 18rem; }}
</style>
<header>
<audio id="audio" controls></audio>
<select id="mode" data-label="mode"></select>
<label id="missing" hidden><span data-text="chooseRecording"></span> <input id="file" type="file"></label>
</header>
<main id="text"></main>
<script type="application/json" id="alignment">{alignment}</script>
<script type="importmap">{imports}</script>
<script type="module">import "player.js";</script>
<pre hidden>{licences}</pre>
</html>
"""


def write_html(out: TextIO, name: str, segments: Iterable[Segment], lexicon: Lexicon) -> None:
    alignment = {"source": Path(name).resolve().as_uri(), "passages": list(_passages(segments, lexicon))}
    style = re.sub(r'(?<=url\(")[^"]+', lambda url: _inline(url[0]), _read("theme.css") + _read("mushaf.css"))
    page = PAGE.format(
        title=escape(Path(name).name.encode(errors="replace").decode()),
        style=style,
        alignment=json.dumps(alignment, ensure_ascii=False).replace("<", "\\u003c"),
        imports=json.dumps({"imports": {module: _inline(module) for module in MODULES}}),
        licences=escape("\n".join(map(_read, LICENCES))),
    )
    out.write(page)


def _passages(segments: Iterable[Segment], lexicon: Lexicon) -> Iterator[dict[str, Any]]:
    surah, previous = None, -1
    for segment in segments:
        if not segment.texts:
            continue
        texts = list(segment.texts)
        for index, word in enumerate(segment.words):
            # What was left out must show, or the page would pass a broken verse off as the text.
            if word.number != previous + 1 and lexicon.locate(word.number)[1:] != (1, 1):
                texts[index] = f"{GAP} {texts[index]}"
            previous = word.number
        found: dict[str, Any] = passage(" ".join(texts)) | {"band": band(segment.confidence)}
        if not segment.words:  # a formula is timed only as a whole
            whole = {"start": round(segment.start, 3), "end": round(segment.end, 3), "letters": []}
            yield found | {"spans": [(0, len(found["text"]))], "times": [whole]}
            continue
        last = segment.words[-1].number
        verse = lexicon.verse_of(last)
        if (ref := lexicon.ref(verse)).surah != surah:
            found["opens"] = surah = ref.surah
        if last == lexicon.words_of(verse)[-1]:
            found["ayah"] = ref.ayah
        found["times"] = [
            {
                "start": round(word.start, 3),
                "end": round(word.end, 3),
                "letters": [
                    (round(start, 3), end)
                    for (_, start, _), end in zip(
                        word.letters, accumulate(len(letter) for letter, _, _ in word.letters), strict=True
                    )
                ],
            }
            for word in segment.words
        ]
        yield found


def _read(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")


def _inline(name: str) -> str:
    """A page opened from a disk may not load modules from it, and an inlined one can import only by the map."""
    path = FOLDER / name
    body = _read(name).replace('from "./', 'from "').encode() if path.suffix == ".js" else path.read_bytes()
    return f"data:{TYPES[path.suffix].replace(' ', '')};base64,{b64encode(body).decode()}"
