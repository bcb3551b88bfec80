"""Times the phonemes and letters of one word from the sounds heard in it."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate, groupby
from unicodedata import category

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from awrad.acoustic.phonemes import BLANK, sound_of
from awrad.quran.lexicon import FORMS, Lexicon

PHONEME_S = 0.07  # about the length of a short consonant

Timed = tuple[str, float, float]
"""Something, and its start and end in seconds."""


@dataclass(frozen=True)
class TimedWord:
    number: int
    start: float
    end: float
    confidence: float
    letters: list[Timed]
    phonemes: list[Timed]


def time_word(
    lexicon: Lexicon, word: int, likely_form: int, heard: bytes, edges: list[float], confidence: float
) -> TimedWord:
    """`edges` holds the start of each heard sound, then the end of the word."""
    form = min(range(FORMS), key=lambda f: (Levenshtein.distance(heard, lexicon.spelling(word, f)), f != likely_form))
    phonemes = lexicon.phonemes(word, form)
    sounded = [index for index, phoneme in enumerate(phonemes) if sound_of(phoneme) != BLANK]
    known = {0: edges[0], len(phonemes): edges[-1]}
    for block in Levenshtein.opcodes(heard, bytes(sound_of(phonemes[index]) for index in sounded)):
        if block.tag in ("equal", "replace"):
            for offset in range(block.src_end - block.src_start):
                known.setdefault(sounded[block.dest_start + offset], edges[block.src_start + offset])
    # A phoneme that was not heard shares the time of its neighbours.
    times = _spread(np.interp(range(len(phonemes) + 1), sorted(known), sorted(known.values())))
    text = lexicon.word_text(word)
    # A letter keeps its marks, and a silent letter goes with a sounded one, so that the letters add up to the word.
    bases = [index for index, character in enumerate(text) if category(character) == "Lo"]
    own = (
        bases[max(0, bisect_right(bases, start) - 1)] if end > start else 0
        for start, end in lexicon.letters(word, form)
    )
    starts = list(accumulate(own, max))
    firsts = [next(group) for _, group in groupby(range(len(phonemes)), starts.__getitem__)]
    cuts = [0, *(starts[first] for first in firsts[1:]), len(text)]
    moments = [*(times[first] for first in firsts), times[-1]]
    return TimedWord(
        word,
        edges[0],
        edges[-1],
        confidence,
        [(text[cuts[i] : cuts[i + 1]], moments[i], moments[i + 1]) for i in range(len(firsts))],
        [(phoneme, times[i], times[i + 1]) for i, phoneme in enumerate(phonemes)],
    )


def _spread(times: NDArray[np.float64]) -> list[float]:
    """The model fires a consonant and its vowel together, so each phoneme is given a least length."""
    least = np.arange(len(times)) * min(PHONEME_S, (times[-1] - times[0]) / (len(times) - 1))
    spread: list[float] = (np.minimum(np.maximum.accumulate(times - least), times[-1] - least[-1]) + least).tolist()
    return spread
