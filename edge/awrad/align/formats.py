"""Writes segments as they come. docs/align.md describes each format."""

import csv
import json
from collections.abc import Callable, Iterable
from html import escape
from typing import Any, TextIO

from awrad.align.segments import Segment
from awrad.align.timing import Timed
from awrad.quran.lexicon import Lexicon

Writer = Callable[[TextIO, str, Iterable[Segment], Lexicon], None]
"""Takes the output, the recording's name, its segments and the lexicon."""


def as_json(number: int, segment: Segment, lexicon: Lexicon) -> dict[str, Any]:
    def relative(items: Iterable[Timed]) -> list[list[str | float]]:
        return [[what, round(start - segment.start, 3), round(end - segment.start, 3)] for what, start, end in items]

    refs = [":".join(map(str, lexicon.locate(word.number))) for word in segment.words]
    found: dict[str, Any] = {
        "segment": number,
        "time_from": round(segment.start, 3),
        "time_to": round(segment.end, 3),
        "ref_from": refs[0] if refs else "",
        "ref_to": refs[-1] if refs else "",
        "matched_text": " ".join(segment.texts),
        "confidence": segment.confidence,
        "has_missing_words": segment.missing,
        "has_repeated_words": bool(segment.repeated),
        "error": None if segment.texts else "not recognised",
    }
    if segment.repeated:
        found["repeated_ranges"] = [[refs[stretch[0]], refs[stretch[-1]]] for stretch in segment.repeats]
        found["repeated_text"] = [" ".join(segment.texts[index] for index in stretch) for stretch in segment.repeats]
    if segment.special:
        found["special_type"] = segment.special
    return found | {
        "words": relative((ref, word.start, word.end) for ref, word in zip(refs, segment.words, strict=True)),
        "letters": [relative(word.letters) for word in segment.words],
        "phonemes": [relative(word.phonemes) for word in segment.words],
    }


def write_json(out: TextIO, name: str, segments: Iterable[Segment], lexicon: Lexicon) -> None:
    out.write(f'{{"audio_id": {json.dumps(name)}, "segments": [')
    for number, segment in enumerate(segments, 1):
        out.write(", " * (number > 1) + json.dumps(as_json(number, segment, lexicon), ensure_ascii=False))
    out.write("]}\n")


def write_vtt(out: TextIO, name: str, segments: Iterable[Segment], lexicon: Lexicon) -> None:
    out.write("WEBVTT\n")
    for segment in segments:
        if segment.texts:
            stamps = ["", *(f"<{_clock(word.start)}>" for word in segment.words[1:])]
            text = " ".join(stamp + escape(text) for stamp, text in zip(stamps, segment.texts, strict=True))
            out.write(f"\n{_clock(segment.start)} --> {_clock(segment.end)}\n{text}\n")


def write_srt(out: TextIO, name: str, segments: Iterable[Segment], lexicon: Lexicon) -> None:
    for number, segment in enumerate((segment for segment in segments if segment.texts), 1):
        times = f"{_clock(segment.start)} --> {_clock(segment.end)}".replace(".", ",")
        out.write(f"{number}\n{times}\n{' '.join(segment.texts)}\n\n")


def write_csv(out: TextIO, name: str, segments: Iterable[Segment], lexicon: Lexicon) -> None:
    out.write("\ufeff")  # without it, Excel garbles Arabic
    table = csv.writer(out)
    table.writerow(["segment", "surah", "ayah", "word", "start", "end", "confidence", "text"])
    for number, segment in enumerate(segments, 1):
        for word in segment.words:
            times = (f"{word.start:.3f}", f"{word.end:.3f}")
            table.writerow(
                [number, *lexicon.locate(word.number), *times, word.confidence, lexicon.word_text(word.number)]
            )


def _clock(seconds: float) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{milliseconds:03}"


WRITERS: dict[str, Writer] = {"json": write_json, "vtt": write_vtt, "srt": write_srt, "csv": write_csv}
