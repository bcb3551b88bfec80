"""Finds places anywhere in the Quran that the latest sounds may come from, and hands them to the search.

Three sieves, each finer and dearer: votes by n-gram, a rough alignment, and the search's own.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import inf, log

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein

from awrad.acoustic.phonemes import BLANK
from awrad.acoustic.sounds import by_murk
from awrad.quran.lexicon import GRAM, Lexicon, gram_keys
from awrad.quran.places import RESUME, Places
from awrad.search.beam import BEAM, Search
from awrad.search.graph import Entries

QUERY = 24  # latest sounds that vote
REACH = 56  # sounds that a new place may explain in hindsight
COMMON = 600  # places: an n-gram with more says little, and costs most
DRIFT = 3  # sounds by which the votes for one place may disagree
OLDEST_VOTE = 0.6  # weight, against the newest: the reciter may have only just jumped here
NEAR_VOTES, NEAR_SOUNDS = 8.0, 300  # for being at the expected word; and the distance that halves that
VOTED, VOTE_SHARE = 32, 0.6  # places with the most votes, and at least this share of the best's, are aligned roughly
OPENING_SOUNDS = range(4, 17)  # an utterance this short has too few n-grams, so it meets every verse's opening
OPENINGS = 8
TRIED = 6  # places with the best rough alignments, which the search aligns in full
TWIN = 0.5  # nats: so are all this close to the best, or a twin that was left out would lose to one that was not
ERROR_COST = (2.5, 1.7)  # nats an edit in a rough alignment, in clear and in murky speech
SLACK = 3  # sounds by which a rough alignment may misplace a word


@dataclass(frozen=True, slots=True)
class Recent:
    """The clear sounds among the latest."""

    sounds: bytes
    times: list[int]
    gains: list[float]
    """The running total of what a perfect reading would gain on them, from 0."""
    free: list[float]
    """The score with which a reading could enter at each."""
    error_cost: float
    fresh: int
    """How many have come since the pause that began this utterance; 0 if there was none."""
    unrecognised: int
    """How many have come since anything was recognised; 0 if that is out of reach."""


@dataclass(frozen=True, slots=True)
class Place:
    score: float
    """An estimate of the score of the reading that the place would give."""
    entries: list[tuple[int, int, float]]
    """When, at which word and at what cost that reading may enter."""

    def entries_at(self, now: int) -> Entries:
        return tuple(sorted((cost, word) for at, word, cost in self.entries if abs(at - now) <= SLACK))


class Anchor:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._verse_offsets = [lexicon.word_offsets[word] for word in lexicon.verse_starts[:-1]]
        self._openings = lru_cache(len(OPENING_SOUNDS) + 1)(self._cut_openings)

    def propose(self, search: Search, since: int, prior: Places, worth: float) -> None:
        """`since` bounds the hindsight. A place is aligned if it may come within `worth` nats of the best reading."""
        start = max(since, search.now - REACH)
        recent = _recent(search, start)
        if len(recent.sounds) < GRAM:
            return
        ends = self._vote(recent.sounds[-QUERY:], prior.expected)
        if recent.fresh in OPENING_SOUNDS:
            ends += self._open(recent.sounds[-recent.fresh :])
        if search.paused and recent.unrecognised > OPENING_SOUNDS[-1]:  # perhaps one verse, too garbled for n-grams
            ends += self._open(recent.sounds[-recent.unrecognised :])
        seen = {node.word.number for node, _ in search.contenders(BEAM / 2) if node}
        places = []
        for end in ends:
            word = self._lexicon.word_at(min(end, len(self._lexicon.reading)) - 1)
            if seen.isdisjoint((word - 1, word, word + 1)) and (
                place := self._align(recent, end, prior.cost, search.best - worth)
            ):
                seen.add(word)
                places.append(place)
        places.sort(key=lambda place: -place.score)
        for rank, place in enumerate(places):
            if rank < TRIED or place.score > places[0].score - TWIN:
                search.realign(max(start, place.entries[0][0] - SLACK), place.entries_at)

    def _vote(self, heard: bytes, near: int | None) -> list[int]:
        """Offsets in the reading at which `heard` may end, best first. An n-gram votes by its rarity."""
        lexicon, hits, weights = self._lexicon, [], list[float]()
        keys = gram_keys(heard)
        shares = zip(lexicon.gram_starts[keys].tolist(), lexicon.gram_starts[keys + 1].tolist(), strict=True)
        for index, (first, last) in enumerate(shares):
            if 0 < last - first <= COMMON:
                # Packed into one integer, a hit carries its voter through the sort.
                hits.append(lexicon.gram_places[first:last] * QUERY + ((len(heard) - index) * QUERY + len(weights)))
                age = OLDEST_VOTE + (1 - OLDEST_VOTE) * (index + 1) / len(keys)
                weights.append(age * log(len(lexicon.reading) / (last - first)))
        if not hits:
            return []
        ends, voters = np.divmod(np.sort(np.concatenate(hits)), QUERY)
        firsts = np.concatenate([[0], 1 + np.flatnonzero(ends[1:] - ends[:-1] > DRIFT)])
        votes, places = np.add.reduceat(np.take(weights, voters), firsts), ends[firsts]
        if near is not None:
            votes += NEAR_VOTES / (1 + np.abs(places - lexicon.word_offsets[near]) / NEAR_SOUNDS)
        strong = np.flatnonzero(votes >= VOTE_SHARE * votes.max())
        best: list[int] = places[strong[np.argsort(-votes[strong], kind="stable")[:VOTED]]].tolist()
        return best

    def _open(self, heard: bytes) -> Iterator[int]:
        for _, _, verse in process.extract(heard, self._openings(len(heard)), scorer=Indel.distance, limit=OPENINGS):
            yield self._verse_offsets[verse] + len(heard)

    def _cut_openings(self, length: int) -> list[bytes]:
        return [self._lexicon.reading[offset : offset + length] for offset in self._verse_offsets]

    def _align(self, recent: Recent, end: int, cost: Callable[[int], float], floor: float) -> Place | None:
        """Walks back along the best edit path, to the sound at which entering would pay most."""
        lexicon, heard, gains = self._lexicon, recent.sounds, recent.gains
        first = max(0, end - len(heard))
        blocks = Levenshtein.editops(heard, lexicon.reading[first : end + DRIFT]).as_matching_blocks()[:-1]
        total, best, entry, next_a, next_b = 0.0, floor, None, len(heard), 0
        for block in reversed(blocks):
            a, b, size = block.a, block.b, block.size
            total += gains[a + size] - gains[a] - recent.error_cost * (max(next_a - a, next_b - b) - size)
            if total + recent.free[a] > best:
                best, entry = total + recent.free[a], (a, first + b)
            next_a, next_b = a, b
        if entry is None or best - RESUME < floor:
            return None
        word, entries = lexicon.word_at(entry[1]), []
        for number in range(max(0, word - 1), min(word + 3, lexicon.words)):
            if -SLACK <= (index := entry[0] + lexicon.word_offsets[number] - entry[1]) < len(heard):
                entries.append((recent.times[max(0, index)], number, cost(number)))
        score = best - min((cost for _, _, cost in entries), default=inf)
        return Place(score, entries) if score > floor else None


def _recent(search: Search, start: int) -> Recent:
    every, sounds, steps, times, fresh = search.sounds(start, search.now), bytearray(), [], [], None
    for at in range(start, search.now):
        step = search.step(at)
        if step.paused and (fresh is None or not step.clutter or len(sounds) - fresh > OPENING_SOUNDS[-1] // 2):
            fresh = len(sounds)
        if step.scores[BLANK] < step.gain - 1:
            sounds.append(every[at - start])
            steps.append(step)
            times.append(at)
    gains = [0.0, *accumulate(step.gain for step in steps)]
    unrecognised = sum(at >= search.recognised for at in times) if search.recognised >= start else 0
    error_cost = by_murk(ERROR_COST, sum(step.murk for step in steps) / max(1, len(steps)))
    fresh = 0 if fresh is None else len(sounds) - fresh
    return Recent(bytes(sounds), times, gains, [step.free[0] for step in steps], error_cost, fresh, unrecognised)
