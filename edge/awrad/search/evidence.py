"""How much a heard sound speaks for each expected one, against its being any other Arabic speech.

Every score in the search is such a log-likelihood ratio, in nats. Other speech therefore scores
0, and a reading gains only where it predicts the sounds better than the language alone does.
"""

from math import log

import numpy as np

from awrad.acoustic.phonemes import BLANK, SOUNDS
from awrad.acoustic.sounds import Sound
from awrad.quran.lexicon import Lexicon

ALIKE = ("aiu", "mn", "ln", "lr", "ʔʕh", "hħ", "ħx", "xɣq", "ɣr", "kq", "td", "tk", "dð", "ðz", "sθʃ", "sz", "θf",
         "ʒz", "ʒd", "bm", "bd", "wu", "ji", "wl")  # fmt: skip
SOFTEN = 0.7  # power on the posteriors: the model is surer than it is right
MISTAKEN_ALIKE = 0.03  # chance that a sound was really a given one of its look-alikes
MISTAKEN_ANY = 0.06  # chance that it was any sound at all
SPURIOUS = 0.03  # chance that a clear sound stands for nothing in the text
SPURIOUS_FAINT = 1.0  # weight of the blank's share toward the same
UNUSUAL = 0.15  # share of other speech that does not follow the sound patterns of Arabic


class Weigher:
    def __init__(self, lexicon: Lexicon) -> None:
        count = len(SOUNDS)
        triples = np.diff(lexicon.gram_starts[::count]).reshape(count * count, count).astype(np.float64)
        common = triples.sum(0) / triples.sum()
        usual = (triples + common) / (triples.sum(1, keepdims=True) + 1)
        self._language = (1 - UNUSUAL) * usual + UNUSUAL * common
        meant = np.eye(count)
        for group in ALIKE:
            members = list(map(SOUNDS.index, group))
            meant[np.ix_(members, members)] += MISTAKEN_ALIKE
        meant = (1 - MISTAKEN_ANY) * meant / meant.sum(1, keepdims=True) + MISTAKEN_ANY * common
        # Rows: what was heard, with the blank. Columns: what was meant, with "nothing".
        self._likelihood = np.zeros((count + 1, count + 1))
        self._likelihood[:count, :count] = meant / common
        self._likelihood[BLANK, :count] = MISTAKEN_ANY
        self._likelihood[:, BLANK] = SPURIOUS
        self._likelihood[BLANK, BLANK] = SPURIOUS_FAINT

    def weigh(self, sound: Sound, before: bytes | bytearray) -> list[float]:
        """The score for each sound that may have been meant, and at `BLANK` for none."""
        likelihood = sound.posterior**SOFTEN @ self._likelihood
        expected = self._language[before[-2] * len(SOUNDS) + before[-1]]
        scores: list[float] = (np.log(likelihood) - log(likelihood[:BLANK] @ expected + likelihood[BLANK])).tolist()
        return scores
