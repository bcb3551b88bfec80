"""The Quran in the reading of Hafs: its text, and how each word is said.

Verses and words are numbered from 0 through the whole Quran. docs/design.md describes the file.
"""

import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awrad.acoustic.phonemes import SOUNDS, sound_of, squeeze

GRAM = 4  # sounds in an index key: five seldom survive a learner's errors, three occur everywhere
FORMS = 4
JOINED, PAUSAL, OPENING = 0, 1, 2
"""A word's forms: `PAUSAL` stops on it (waqf), `OPENING` starts on it (ibtida), and their sum does both."""

# Stop signs and section marks stand alone, with no letter. No word begins with ta marbuta: the
# source text has a space before one in 5:52, and is kept as it is.
_WORD = re.compile(r"\S*[ء-يٱ]\S*(?: ة\S*)?")


class Ref(NamedTuple):
    surah: int
    ayah: int

    def __str__(self) -> str:
        return f"{self.surah}:{self.ayah}"


def reading_form(word: int, breath: range) -> int:
    """The form of a word among those said in one breath."""
    return OPENING * (word == breath[0]) + PAUSAL * (word == breath[-1])


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text)]


def gram_keys(sounds: bytes) -> NDArray[np.int32]:
    """The index key of each run of `GRAM` sounds."""
    digits = np.frombuffer(sounds, np.uint8).astype(np.int32)
    keys = digits[: max(0, len(digits) - GRAM + 1)]
    for offset in range(1, GRAM):
        keys = keys * len(SOUNDS) + digits[offset : offset + len(keys)]
    return keys


class Lexicon:
    def __init__(self, path: Path) -> None:
        self._path = path
        with np.load(path) as file:
            self._texts: list[str] = file["text"].tobytes().decode().split("\n")
            self.tokens: list[str] = file["tokens"].tolist()
            self.surah_starts: list[int] = _starts(file["surah_verses"]).tolist()
            """The first verse of each surah, then the number of verses."""
            self.verse_starts: list[int] = _starts(file["verse_words"]).tolist()
            """The first word of each verse, then the number of words."""
            self.stop_signs: bytes = file["stop_signs"].tobytes()
            """For each word, 1 where the mushaf invites a pause after it."""
            self._phonemes: bytes = file["phonemes"].tobytes()
            self._form_starts = _starts(file["form_lengths"]).data
            self.reading: bytes = file["reading"].tobytes()
            """The sounds of the whole Quran, stopping at the end of each verse."""
            self.word_offsets = _starts(file["reading_lengths"]).data
            """Where each word starts in `reading`, then its length."""
            self.gram_starts = _starts(file["gram_counts"])
            self.gram_places: NDArray[np.int32] = file["gram_places"]
            """Offsets into `reading`, sorted by key; a key's share begins at `gram_starts[key]`."""
        self._sound_table = bytes(map(sound_of, self.tokens)).ljust(256, b"\0")
        self.words: int = self.verse_starts[-1]
        self.verses = len(self._texts)

    def verse_of(self, word: int) -> int:
        return bisect_right(self.verse_starts, word) - 1

    def word_at(self, offset: int) -> int:
        return bisect_right(self.word_offsets, offset) - 1

    def words_of(self, verse: int) -> range:
        return range(self.verse_starts[verse], self.verse_starts[verse + 1])

    def ref(self, verse: int) -> Ref:
        surah = bisect_right(self.surah_starts, verse)
        return Ref(surah, verse - self.surah_starts[surah - 1] + 1)

    def locate(self, word: int) -> tuple[int, int, int]:
        """Surah, ayah and word, each counted from 1."""
        verse = self.verse_of(word)
        return *self.ref(verse), word - self.verse_starts[verse] + 1

    def verse(self, surah: int, ayah: int) -> int:
        if not 1 <= surah < len(self.surah_starts):
            raise ValueError(f"there is no surah {surah}")
        first, end = self.surah_starts[surah - 1 : surah + 1]
        if not 1 <= ayah <= end - first:
            raise ValueError(f"surah {surah} has {end - first} verses")
        return first + ayah - 1

    def text(self, verse: int) -> str:
        return self._texts[verse]

    def word_text(self, word: int) -> str:
        verse = self.verse_of(word)
        start, end = word_spans(self._texts[verse])[word - self.verse_starts[verse]]
        return self._texts[verse][start:end]

    def phonemes(self, word: int, form: int) -> list[str]:
        return [self.tokens[token] for token in self._phonemes[self._slice(word, form)]]

    def spelling(self, word: int, form: int) -> bytes:
        return squeeze(self._phonemes[self._slice(word, form)].translate(self._sound_table))

    def letters(self, word: int, form: int) -> list[list[int]]:
        """For each phoneme, the start and end in `word_text` of the letters that write it."""
        spans: list[list[int]] = self._letters[self._slice(word, form)].tolist()
        return spans

    @cached_property
    def _letters(self) -> NDArray[np.uint8]:
        with np.load(self._path) as file:
            letters: NDArray[np.uint8] = file["letters"]
        return letters

    def _slice(self, word: int, form: int) -> slice:
        index = word * FORMS + form
        return slice(self._form_starts[index], self._form_starts[index + 1])


def _starts(lengths: NDArray[np.integer]) -> NDArray[np.int32]:
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, dtype=np.int32, out=starts[1:])
    return starts
