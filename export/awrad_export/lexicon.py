"""Builds the Quran lexicon from `quranic-phonemizer`."""

from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from quranic_phonemizer import Phonemizer

from awrad.acoustic.phonemes import SOUNDS, spell
from awrad.errors import AwradError
from awrad.quran.lexicon import FORMS, GRAM, gram_keys, reading_form, word_spans
from awrad_export.output import replacing, report

SURAHS, VERSES, WORDS = 114, 6236, 77_433
PAUSE_SIGNS = set("ۖۗۘۚۛۜ")  # every stop sign but the one that forbids stopping

Form = list[tuple[str, int, int]]
"""Each phoneme, with the span in the word of the letters that write it."""


@dataclass
class Verse:
    text: str
    words: list[list[Form]]

    def stop_signs(self) -> list[bool]:
        spans = word_spans(self.text)
        following = [start for start, _ in spans[1:]] + [len(self.text)]
        return [bool(PAUSE_SIGNS & set(self.text[end:until])) for (_, end), until in zip(spans, following, strict=True)]

    def reading(self) -> list[bytes]:
        forms = [word[reading_form(i, range(len(self.words)))] for i, word in enumerate(self.words)]
        return [spell(phoneme for phoneme, _, _ in form) for form in forms]


@cache
def _hafs() -> Any:
    return Phonemizer(extra_phonemes=("emphatic_fatha",))


def _forms(result: Any) -> list[Form]:
    spans = word_spans(result.text())
    if len(spans) != len(result.words):
        raise AwradError(f"the text from {result.words[0].ref} does not split into its numbered words")
    ranges = {sound: group.ranges for group in result.highlights() for sound in group.sound_ids}
    forms: list[Form] = [[] for _ in spans]
    for sound in result.sounds:
        start, end = spans[sound.word_id.value]
        # A sound merged across two words is written in both; keep the part in its own word.
        own = [(max(a, start), min(b, end)) for a, b in ranges.get(sound.id, ()) if a < end and b > start]
        first, last = (own[0][0], own[-1][1]) if own else (end, end)
        forms[sound.word_id.value].append((sound.token, first - start, last - start))
    return forms


def read_surah(surah: int) -> list[Verse]:
    """Four readings, stopping after no word, the even words, the odd words and all, give every form."""
    joined = _hafs().analyse(str(surah))
    refs = [word.ref for word in joined.words]
    stopped = [_hafs().analyse(str(surah), stop_refs=stops) for stops in (refs[::2], refs[1::2], refs)]
    none, even, odd, every = map(_forms, [joined, *stopped])
    words = [[none[i], (even, odd)[i % 2][i], (odd, even)[i % 2][i], every[i]] for i in range(len(refs))]
    return [
        Verse(_hafs().analyse(verse).text(), [words[i] for i in indices])
        for verse, indices in groupby(range(len(refs)), lambda i: refs[i].rpartition(":")[0])
    ]


def export(path: Path) -> str:
    with ProcessPoolExecutor() as pool:
        surahs = list(pool.map(read_surah, range(1, SURAHS + 1)))
    verses = [verse for surah in surahs for verse in surah]
    forms = [form for verse in verses for word in verse.words for form in word]
    if (len(verses), len(forms)) != (VERSES, WORDS * FORMS):
        raise AwradError(f"expected {VERSES} verses and {WORDS} words, got {len(verses)} and {len(forms) // FORMS}")
    phonemes = [phoneme for form in forms for phoneme in form]
    tokens = {token: index for index, token in enumerate(sorted({token for token, _, _ in phonemes}))}
    spellings = [word for verse in verses for word in verse.reading()]
    reading = b"".join(spellings)
    keys = gram_keys(reading)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(
            file,
            text=np.frombuffer("\n".join(verse.text for verse in verses).encode(), np.uint8),
            surah_verses=np.array([len(surah) for surah in surahs], np.uint16),
            verse_words=np.array([len(verse.words) for verse in verses], np.uint8),
            stop_signs=np.array([sign for verse in verses for sign in verse.stop_signs()], np.uint8),
            tokens=np.array(list(tokens)),
            phonemes=np.array([tokens[token] for token, _, _ in phonemes], np.uint8),
            letters=np.array([(start, end) for _, start, end in phonemes], np.uint8),
            form_lengths=np.array([len(form) for form in forms], np.uint8),
            reading=np.frombuffer(reading, np.uint8),
            reading_lengths=np.array([len(word) for word in spellings], np.uint8),
            gram_counts=np.bincount(keys, minlength=len(SOUNDS) ** GRAM).astype(np.uint16),
            gram_places=np.argsort(keys, kind="stable").astype(np.int32),
        )
    return f"{len(verses)} verses, {len(spellings)} words, {len(tokens)} phonemes"


def main(options: Namespace) -> None:
    report(options.output, export(options.output))
