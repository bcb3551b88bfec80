"""How much a heard sound speaks for each expected one, against its being any other Arabic speech.

Every score in the search is such a log-likelihood ratio, in nats. Other speech therefore scores
0, and a reading gains only where it predicts the sounds better than the language alone does.
"""

import numpy as np
from numpy.typing import NDArray

from awrad.acoustic.phonemes import BLANK, SOUNDS
from awrad.acoustic.sounds import Sound
from awrad.quran.lexicon import Lexicon

ALIKE = ("aiu", "mn", "ln", "lr", "ʔʕh", "hħ", "ħx", "xɣq", "ɣr", "kq", "td", "tk", "dð", "ðz", "sθʃ", "sz", "θf",
         "ʒz", "ʒd", "bm", "bd", "wu", "ji", "wl")  # fmt: skip
SOFTEN = 0.7  # power on the posteriors: the model is surer than it is right
UNUSUAL = 0.15  # share of other speech that does not follow the sound patterns of Arabic
SPURIOUS_FAINT = 1.0  # weight of the blank's share toward a sound's standing for nothing
# Chances, in clear speech and in murky speech, that a sound:
MISTAKEN_ALIKE = (0.01, 0.04)  # was really a given one of its look-alikes
MISTAKEN_ANY = (0.02, 0.1)  # was any sound at all
SPURIOUS = (0.015, 0.05)  # stands for nothing in the text


class Weigher:
    def __init__(self, lexicon: Lexicon) -> None:
        count = len(SOUNDS)
        triples = np.diff(lexicon.gram_starts[::count]).reshape(count * count, count).astype(np.float64)
        common = triples.sum(0) / triples.sum()
        usual = (triples + common) / (triples.sum(1, keepdims=True) + 1)
        # The last column lets other speech, like the text, explain a sound as nothing.
        language = np.pad((1 - UNUSUAL) * usual + UNUSUAL * common, ((0, 0), (0, 1)), constant_values=1)
        self._language = language.astype(np.float32)
        clear, murky = (
            _likelihoods(common, *chances) for chances in zip(MISTAKEN_ALIKE, MISTAKEN_ANY, SPURIOUS, strict=True)
        )
        self._likelihoods = [(clear + murk * (murky - clear)).astype(np.float32) for murk in np.linspace(0, 1, 11)]

    def weigh(self, sound: Sound, before: bytes | bytearray) -> list[float]:
        """The score for each sound that may have been meant, and at `BLANK` for none."""
        likelihood = (sound.posterior**SOFTEN).dot(self._likelihoods[round(10 * sound.murk)])
        otherwise = likelihood.dot(self._language[before[-2] * len(SOUNDS) + before[-1]])
        scores: list[float] = np.log(likelihood / otherwise).tolist()
        return scores


def _likelihoods(common: NDArray[np.float64], alike: float, anything: float, spurious: float) -> NDArray[np.float64]:
    """Rows: what was heard, with the blank. Columns: what was meant, with "nothing"."""
    meant = np.eye(BLANK)
    for group in ALIKE:
        members = list(map(SOUNDS.index, group))
        meant[np.ix_(members, members)] += alike
    table = np.full((BLANK + 1, BLANK + 1), anything)
    table[:BLANK, :BLANK] += (1 - anything) * meant / meant.sum(1, keepdims=True) / common
    table[:, BLANK] = spurious
    table[BLANK, BLANK] = SPURIOUS_FAINT
    return table
