"""Follows the whole Quran from posteriors simulated out of its text, with no audio and no model.

Usage: python benchmarks/simulation.py
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product

import numpy as np
from rapidfuzz.distance import LCSseq

from awrad import shipped
from awrad.acoustic.hearing import Heard
from awrad.acoustic.phonemes import BLANK, squeeze
from awrad.audio.gate import FRAME
from awrad.audio.samples import RATE
from awrad.dhikr.phrases import built_in
from awrad.events import Event, Verse, Word
from awrad.interpreter import Interpreter, Language
from awrad.quran.lexicon import Lexicon, reading_form

ERROR_RATES = (0.0, 0.15, 0.3)
CHUNK_FRAMES = 16
SOUND_FRAMES = 6  # about eight sounds a second
BREATH_S = 0.9
START_WORDS = 14  # recited from each random start
STARTS = 500

Script = Iterable[bytes | float]
"""Sounds said in one breath, or seconds of quiet."""


@cache
def language() -> Language:
    return Language(Lexicon(shipped.LEXICON), built_in())


def breath(words: range) -> bytes:
    return squeeze(b"".join(language().lexicon.spelling(word, reading_form(word, words)) for word in words))


def recital(first: int, end: int) -> Iterator[bytes | float]:
    """These words, breathing at the end of each verse and at each stop sign."""
    lexicon = language().lexicon
    for word in range(first, end):
        if word + 1 in (end, lexicon.words_of(lexicon.verse_of(word)).stop) or lexicon.stop_signs[word]:
            yield breath(range(first, word + 1))
            yield BREATH_S
            first = word + 1


def _garble(sounds: bytes, error: float, rng: random.Random) -> Iterator[tuple[int, int]]:
    """Each sound heard and its runner-up. Of the errors, half substitute, 35% drop and 15% add a sound."""
    reading = language().lexicon.reading
    for sound in sounds:
        chance, other = rng.random(), rng.choice(reading)
        while other == sound:
            other = rng.choice(reading)
        if chance >= 0.85 * error:
            yield sound, other
        if chance < 0.5 * error or 0.85 * error <= chance < error:
            yield other, rng.choice(reading)  # the true sound is not even second


def _chunks(script: Script, error: float, rng: random.Random, sound_frames: int) -> Iterator[Heard]:
    rows: list[tuple[int, int, float, float]] = []  # sound, runner-up, posterior, level
    start, quiet = 0, (BLANK, BLANK, 1.0, -70.0)
    for part in [*script, 1.0]:
        if isinstance(part, bytes):
            for sound, second in _garble(part, error, rng):
                sure = rng.uniform(0.95 - 1.5 * error, 1)  # a model that errs more is also less sure
                rows += [(BLANK, BLANK, 1.0, -25.0)] * (sound_frames - 1) + [(sound, second, sure, -25.0)]
        else:
            rows += [quiet] * round(part * RATE / FRAME)
        while len(rows) >= CHUNK_FRAMES:
            posteriors = np.zeros((CHUNK_FRAMES, BLANK + 1), np.float32)
            for frame, (sound, second, sure, _) in enumerate(rows[:CHUNK_FRAMES]):
                posteriors[frame, second] += 1 - sure
                posteriors[frame, sound] += sure
            levels = np.array([row[3] for row in rows[:CHUNK_FRAMES]], np.float32)
            yield Heard(start, start + CHUNK_FRAMES * FRAME, levels, -70.0, posteriors, np.zeros(0, np.float32))
            del rows[:CHUNK_FRAMES]
            start += CHUNK_FRAMES * FRAME


def simulate(
    script: Script, error: float = 0, seed: int = 0, sound_frames: int = SOUND_FRAMES, into: Interpreter | None = None
) -> list[Event]:
    interpreter, at = into or Interpreter(language(), 0), 0.0
    events: list[Event] = []
    for heard in _chunks(script, error, random.Random(seed), sound_frames):
        at = heard.end / RATE
        events += interpreter.hear(heard, at)
    return [*events, *interpreter.settle(at)]


def follow_surah(surah: int, error: float) -> Counter[str]:
    lexicon = language().lexicon
    first, end = lexicon.surah_starts[surah - 1 : surah + 1]
    basmala = [] if surah in (1, 9) else list(recital(0, lexicon.verse_starts[1]))
    events = simulate([*basmala, *recital(lexicon.verse_starts[first], lexicon.verse_starts[end])], error, surah)
    heard = [lexicon.verse(event.surah, event.ayah) for event in events if isinstance(event, Verse)]
    found = LCSseq.similarity(heard, range(first, end))
    kinds = Counter(event.type for event in events)
    whole = heard == list(range(first, end))
    return Counter(
        exact=whole, to_end=end - 1 in heard, missed=end - first - found, false=len(heard) - found
    ) + Counter(flags=kinds["flag"], counts=kinds["count"])


def lock(seed: int, error: float) -> str:
    """Where the first word shown after a start at a random word lies: `right`, `identical`, `wrong` or `none`."""
    lexicon, rng = language().lexicon, random.Random(seed)
    first = rng.randrange(lexicon.verse_starts[1], lexicon.words - START_WORDS)
    said = range(first, first + START_WORDS)
    for event in simulate(recital(said.start, said.stop), error, seed):
        if isinstance(event, Word):
            word = lexicon.words_of(lexicon.verse(event.surah, event.ayah))[event.word - 1]
            if said.start <= word <= said.stop:
                return "right"
            # The word shown may have only begun: the words before it, and its first sounds, must be the same.
            same = any(
                breath(range(word - n, word + 1)).startswith(breath(said[: n + 1])[: len(breath(said[:n])) + 1])
                or (n > 1 and breath(range(word - n, word)) == breath(said[:n]))
                for n in range(1, min(word, START_WORDS - 1) + 1)
            )
            return "identical" if same else "wrong"
    return "none"


def main() -> None:
    with ProcessPoolExecutor() as pool:
        for error in ERROR_RATES:
            surahs = sum(pool.map(follow_surah, *zip(*product(range(1, 115), [error]), strict=True)), Counter[str]())
            starts = Counter(pool.map(lock, range(STARTS), [error] * STARTS, chunksize=20))
            print(f"{error:.0%} error: 114 surahs {dict(surahs)}; {STARTS} starts {dict(starts)}", flush=True)


if __name__ == "__main__":
    main()
