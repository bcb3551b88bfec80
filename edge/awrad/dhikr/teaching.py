"""Learns how someone says a phrase from three sayings of it. Only their sounds are kept, never the audio."""

from collections.abc import Iterable
from itertools import combinations

from rapidfuzz.distance import Levenshtein

from awrad.acoustic.hearing import Heard
from awrad.acoustic.phonemes import BLANK, squeeze
from awrad.acoustic.sounds import Sound, SoundFinder
from awrad.dhikr.own import MAX_SOUNDS
from awrad.errors import AwradError

TAKES = 3
MIN_AGREEMENT = 0.55  # between any two sayings: 1 less their normalised edit distance
NOISE_SOUNDS = 3  # this few between pauses are a cough or a click
MAX_BREATHS = 24


def breaths(chunks: Iterable[Heard], live: bool = False) -> list[bytes]:
    """The sounds between pauses. A live stream is listened to until the speaker falls silent."""
    finder, found = SoundFinder(), [bytearray()]
    for heard in chunks:
        for item in finder.find(heard):
            if isinstance(item, Sound):
                if item.posterior[BLANK] < 0.5:
                    found[-1].append(item.best)
            elif len(found[-1]) > NOISE_SOUNDS:
                found.append(bytearray())
            else:
                found[-1].clear()
        if len(found) > MAX_BREATHS or sum(map(len, found)) > 2 * TAKES * MAX_SOUNDS:
            raise AwradError("that was too much speech: say only the phrase, three times")
        if live and finder.silent and len(found) > 1:
            break
    return [squeeze(sounds) for sounds in found if len(sounds) > NOISE_SOUNDS]


def learn(said: list[bytes]) -> list[bytes]:
    """The three sayings in these breaths; a long phrase may take several breaths each time."""
    if len(said) < TAKES:
        raise AwradError(f"heard {len(said)} of {TAKES} sayings: say the phrase three times, with a pause after each")
    splits = [
        [squeeze(b"".join(part)) for part in (said[:a], said[a:b], said[b:])]
        for a, b in combinations(range(1, len(said)), 2)
    ]
    takes = max(splits, key=_agreement)
    if len(said) > TAKES and _agreement(said) >= _agreement(takes) - 0.1:  # it was said more than three times
        takes = said[:TAKES]
    if _agreement(takes) < MIN_AGREEMENT:
        raise AwradError("the three sayings sounded too different: come closer, and say it the same way each time")
    return list(dict.fromkeys(takes))


def _agreement(takes: list[bytes]) -> float:
    return min(Levenshtein.normalized_similarity(a, b) for a, b in combinations(takes, 2))
