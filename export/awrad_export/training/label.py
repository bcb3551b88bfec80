"""Labels raw recitation: cuts it at pauses, and finds each piece in the Quran.

A label is the text's own phonemes, but the shipped model chose the text: the set is model-labelled.
"""

import json
from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from awrad import shipped
from awrad.acoustic.model import AcousticModel, StreamingModel
from awrad.acoustic.phonemes import spell
from awrad.audio import gate
from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError
from awrad.program import complain
from awrad.quran.lexicon import Lexicon, reading_form
from awrad_export import inputs, parity
from awrad_export.output import replacing

MAX_ERROR = {"pro": 0.2, "amateur": 0.3}  # of a piece's sounds
MAX_SLIP = 3  # sounds in a row: more is a word said or left out
MIN_SOUNDS = 7
SHORT_SOUNDS, SHORT_ERROR = 24, 0.4  # a piece this short resembles many places, so gets this share of the error
MAX_S = 32  # in a clip
JOINED = 3  # pieces tried together, since a doubled stop can look like a pause
PAUSE_FRAMES, PAUSE_DB = 12, 12.0  # a pause is 0.24 s, on average this far below the recitation
LEAD_FRAMES = 40  # 0.8 s kept before a clip's first phoneme fires


def find(lexicon: Lexicon, heard: bytes, max_error: float) -> tuple[range, list[str]] | None:
    """The words that were heard, and their phonemes."""
    if len(heard) < MIN_SOUNDS or not (rough := fuzz.partial_ratio_alignment(heard, lexicon.reading, score_cutoff=60)):
        return None
    first, last = lexicon.word_at(rough.dest_start), lexicon.word_at(rough.dest_end - 1)
    readings = [
        (words, label)
        for start, end in product(range(max(0, first - 1), first + 2), range(last - 1, min(last + 2, lexicon.words)))
        if (words := range(start, end + 1))
        for label in _readings(lexicon, words)
    ]
    words, label = min(readings, key=lambda reading: Levenshtein.distance(heard, spell(reading[1])))
    wanted = spell(label)
    edits = [op for op in Levenshtein.opcodes(heard, wanted) if op.tag != "equal"]
    slips = [max(op.src_end - op.src_start, op.dest_end - op.dest_start) for op in edits]
    limit = max_error * len(wanted) * (1 if len(wanted) > SHORT_SOUNDS else SHORT_ERROR)
    return (words, label) if sum(slips) <= limit and max(slips, default=0) <= MAX_SLIP else None


def _readings(lexicon: Lexicon, words: range) -> Iterator[list[str]]:
    """In one breath, and stopping at the end of each verse."""
    verses = [lexicon.words_of(lexicon.verse_of(word)) for word in words]
    for breaths in ([words] * len(words), [range(max(v.start, words.start), min(v.stop, words.stop)) for v in verses]):
        forms = map(reading_form, words, breaths)
        yield [phoneme for word, form in zip(words, forms, strict=True) for phoneme in lexicon.phonemes(word, form)]


def label(audio: Samples, model: AcousticModel, lexicon: Lexicon, max_error: float) -> Iterator[dict[str, Any]]:
    padded = np.pad(audio, (0, RATE + -len(audio) % gate.FRAME))
    best = parity.streamed(model.stream(), model.chunk, padded).argmax(1)
    fired = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    if not len(fired):
        return
    tokens, levels = [model.tokens[token] for token in best[fired]], gate.measure(padded)
    mean = np.convolve(levels, np.ones(PAUSE_FRAMES) / PAUSE_FRAMES, "same")
    quiet = np.percentile(mean[fired[0] : fired[-1] + 1], 60) - PAUSE_DB
    cuts = [(0, 0)]  # the first token and the first frame of each piece
    for index in range(1, len(fired)):
        gap = mean[fired[index - 1] : fired[index]]
        if len(gap) >= PAUSE_FRAMES and gap.min() < quiet and tokens[index][0] not in "aiuQ":  # no word begins so
            cuts.append((index, int(fired[index - 1] + gap.argmin())))
    cuts.append((len(fired), min(len(levels), int(fired[-1]) + 3 * LEAD_FRAMES)))
    piece = 0
    while piece < len(cuts) - 1:
        (first, frame), piece = cuts[piece], piece + 1
        start = max(frame, int(fired[first]) - LEAD_FRAMES) * model.frame
        for joined, (stop, end) in enumerate(cuts[piece : piece + JOINED]):
            samples = min(len(audio), end * model.frame) - start
            if 0 < samples <= MAX_S * RATE and (found := find(lexicon, spell(tokens[first:stop]), max_error)):
                ref = "-".join(":".join(map(str, lexicon.locate(word))) for word in (found[0][0], found[0][-1]))
                yield {"ref": ref, "label": " ".join(found[1]), "start": start, "samples": samples}
                piece += joined
                break


def _save(recording: Path, clips: list[dict[str, Any]], folder: Path) -> None:
    """An index, and a link to the recording. Both carry its whole name, so that no two collide."""
    link = folder / f"{recording.parent.name}--{recording.name}.audio"
    with replacing(link) as draft:
        draft.symlink_to(recording.resolve())
    with replacing(link.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(clips, ensure_ascii=False), encoding="utf-8")


def main(options: Namespace) -> int:
    found, output = sorted(options.folder.glob("[!.]*/[!.]*")), options.output.resolve()
    if not (recordings := [path for path in found if path.is_file() and path.parent.resolve() != output]):
        raise AwradError(f"{options.folder}: needs a folder of recordings for each reciter")
    model, lexicon, status = StreamingModel(shipped.PHONEME_MODEL), Lexicon(shipped.LEXICON), 0
    for recording in recordings:
        try:
            audio = inputs.recording(recording)
        except AwradError as error:
            complain(error, "awrad-export")
            status = 1
            continue
        speaker = {"voice": recording.parent.name, "group": options.group}
        if clips := [speaker | clip for clip in label(audio, model, lexicon, MAX_ERROR[options.group])]:
            _save(recording, clips, options.output)
        print(f"{recording}: {len(clips)} clips, {sum(clip['samples'] for clip in clips) / len(audio):.0%} of it")
    return status
