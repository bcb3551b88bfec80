"""Finds places anywhere in the Quran that the latest sounds may come from, and hands them to the search."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein

from awrad.acoustic.phonemes import BLANK
from awrad.quran.lexicon import GRAM, Lexicon, gram_keys
from awrad.search.beam import BEAM, Search

QUERY = 24  # latest sounds that vote
REACH = 56  # sounds that a new place may explain in hindsight
COMMON = 1500  # places: an n-gram with more says nothing
DRIFT = 3  # sounds by which the votes for one place may disagree
VOTED = 24  # places with the most votes, which get a rough alignment
OPENING_SOUNDS = range(4, 21)  # an utterance this short has too few n-grams, so it meets every verse opening
OPENINGS = 12
TRIED = 6  # places with the best rough alignments, which the search aligns in full
ERROR_COST = 2.5  # nats an edit, in a rough alignment
SLACK = 3  # sounds by which a rough alignment may misplace a word


@dataclass(frozen=True, slots=True)
class Place:
    score: float
    """An estimate of the score of the reading that the place would give."""
    entries: list[tuple[int, int, float]]
    """When, at which word and at what cost that reading may enter."""


class Anchor:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._verse_offsets = [lexicon.word_offsets[word] for word in lexicon.verse_starts]
        self._openings = lru_cache(maxsize=None)(self._cut_openings)

    def propose(self, search: Search, since: int, near: int | None, cost: Callable[[int], float]) -> None:
        """`since` bounds the hindsight, `near` is the expected word, and `cost` prices entering at a word."""
        start = max(since, search.now - REACH)
        steps = [search.step(at) for at in range(start, search.now)]
        clear = [i for i, step in enumerate(steps) if step.scores[BLANK] < step.gain - 1]
        every = search.sounds(start, search.now)
        heard = bytes(every[i] for i in clear)
        if len(heard) < GRAM:
            return
        ends = self._vote(heard[-QUERY:], near)
        for length in [
            len(clear) - n
            for n, i in enumerate(clear)
            if any(s.paused for s in steps[clear[n - 1] + 1 if n else 0 : i + 1])
        ]:
            if length in OPENING_SOUNDS:
                ends += self._open(heard[-length:])
        gains = [0.0, *accumulate(steps[i].gain for i in clear)]
        free = [steps[i].free[0] for i in clear]
        times = [start + i for i in clear]
        offsets = self._lexicon.word_offsets
        followed = {
            node.word.number: score for node, (score, _) in search.readings.items() if score > search.best - BEAM / 2
        }
        places: dict[int, Place] = {}
        for end in ends:
            word = self._lexicon.word_at(min(end, offsets[-1]) - 1)
            if word not in places and (place := self._align(heard, end, gains, free, times, cost)):
                if place.score > search.best - BEAM / 2 and not any(w in followed for w in (word - 1, word, word + 1)):
                    places[word] = place
        for place in sorted(places.values(), key=lambda place: -place.score)[:TRIED]:
            first = max(start, place.entries[0][0] - SLACK)
            search.realign(
                first, lambda now, near=place.entries: [(w, c) for at, w, c in near if abs(at - now) <= SLACK]
            )

    def _vote(self, heard: bytes, near: int | None) -> list[int]:
        """Offsets in the reading at which `heard` may end. An n-gram votes by its rarity."""
        lexicon = self._lexicon
        keys = gram_keys(heard)
        firsts, lasts = lexicon.gram_starts[keys], lexicon.gram_starts[keys + 1]
        counts = np.where(lasts - firsts > COMMON, 0, lasts - firsts)
        if not counts.any():
            return []
        hits = np.concatenate(
            [lexicon.gram_places[a : a + n] for a, n in zip(firsts.tolist(), counts.tolist(), strict=True)]
        )
        hits += np.repeat(len(heard) - np.arange(len(keys), dtype=np.int32), counts)
        # One sort of packed integers orders the hits by place and carries along which n-gram voted.
        packed = np.sort(hits * QUERY + np.repeat(np.arange(len(keys), dtype=np.int32), counts))
        ends, voters = np.divmod(packed, QUERY)
        weights = np.log(len(lexicon.reading) / np.maximum(counts, 1)) * np.linspace(0.6, 1, len(keys))
        totals = np.concatenate([[0], np.cumsum(weights[voters])])
        firsts = np.flatnonzero(np.diff(ends, prepend=-DRIFT - 1) > DRIFT)
        lasts = np.append(firsts[1:], len(ends))
        votes, places = totals[lasts] - totals[firsts], ends[(firsts + lasts) // 2]
        if near is not None:
            votes += 8 / (1 + np.abs(places - lexicon.word_offsets[near]) / 300)
        top = np.argpartition(-votes, VOTED)[:VOTED] if len(votes) > VOTED else np.arange(len(votes))
        best: list[int] = places[top[np.argsort(-votes[top], kind="stable")]].tolist()
        return best

    def _open(self, heard: bytes) -> Iterator[int]:
        for _, _, verse in process.extract(heard, self._openings(len(heard)), scorer=Indel.distance, limit=OPENINGS):
            yield self._verse_offsets[verse] + len(heard)

    def _cut_openings(self, length: int) -> list[bytes]:
        return [self._lexicon.reading[offset : offset + length] for offset in self._verse_offsets[:-1]]

    def _align(
        self,
        heard: bytes,
        end: int,
        gains: list[float],
        free: list[float],
        times: list[int],
        cost: Callable[[int], float],
    ) -> Place | None:
        lexicon = self._lexicon
        first = max(0, end - len(heard))
        blocks = Levenshtein.editops(heard, lexicon.reading[first : end + 1]).as_matching_blocks()[:-1]
        total, best, chosen = 0.0, -np.inf, None
        later_a, later_b = len(heard), None
        for index in range(len(blocks) - 1, -1, -1):
            a, b, size = blocks[index]
            gap = later_a - a - size
            total += (
                gains[a + size] - gains[a] - ERROR_COST * (gap if later_b is None else max(gap, later_b - b - size))
            )
            if total + free[a] > best:
                best, chosen = total + free[a], index
            later_a, later_b = a, b
        if chosen is None:
            return None
        a, b, _ = blocks[chosen]
        word = lexicon.word_at(first + b)
        entries = []
        for number in range(max(0, word - 1), min(word + 3, lexicon.words)):
            index = a + lexicon.word_offsets[number] - first - b
            if -SLACK <= index < len(heard):
                entries.append((times[max(0, index)], number, cost(number)))
        if not entries:
            return None
        return Place(best - min(cost for _, _, cost in entries), entries)
