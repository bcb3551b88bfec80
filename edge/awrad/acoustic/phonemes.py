"""The 27 sounds that Awrad tells apart.

Length, doubling and emphasis are merged: ordinary speakers vary them freely, and what is left
still identifies the words. A spelling is `bytes`, one index into `SOUNDS` for each sound.
"""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

SOUNDS = "aiuʔbtθʒħxdðrzsʃʕɣfqklmnhwj"
BLANK = len(SOUNDS)
_NASALS = {"ñ": "n", "ŋ": "n"}
_SILENT = {"<blank>", "Q"}  # the echo of qalqala is not a sound of its own


def sound_of(phoneme: str) -> int:
    """The sound of one of `quranic-phonemizer`'s phonemes, or `BLANK`."""
    return BLANK if phoneme in _SILENT else SOUNDS.index(_NASALS.get(phoneme, phoneme)[0])


def spell(phonemes: Iterable[str]) -> bytes:
    return squeeze(map(sound_of, phonemes))


def squeeze(sounds: Iterable[int]) -> bytes:
    """Drops blanks and says a doubled sound once."""
    return bytes(map(itemgetter(0), groupby(bytes(sounds).replace(bytes([BLANK]), b""))))
