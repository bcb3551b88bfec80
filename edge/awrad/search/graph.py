"""Everything that can be recognised, as a graph of sounds that is built only where the search goes.

Words are numbered: the Quran's first, then the phrases'. Wordings of a phrase that open alike share those words.
Costs are in nats.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from operator import itemgetter

from awrad.acoustic.phonemes import BLANK, SOUNDS
from awrad.quran.lexicon import FORMS, PAUSAL, Lexicon

MISSED = [2.0 if sound in "ʔh" else 3.0 for sound in SOUNDS]  # a sound of the text was not heard
MAX_MISSED = 6.0  # in a row
TRAILING_OFF = 0.6  # share of that cost before a pause, where voices fade
RUN_ON = 1.5  # a word's stopping form, with no pause heard after it
NEXT_SURAH = 3.0  # running on with no basmala
PAUSE_AT_SIGN, PAUSE_AT_WORD, PAUSE_IN_PHRASE = 0.3, 1.5, 3.5
LEAVE_VERSE, LEAVE_PHRASE = 3.0, 6.0  # before its end
MAX_WORDS = 800  # of the Quran, kept built
MAX_DOORS = 32  # sets of them

Spellings = dict[bytes, float]
"""The ways to say a word, each with its cost when speech runs on after it."""


@dataclass(frozen=True)
class Wording:
    phrase: str
    words: tuple[Spellings, ...]


Arc = tuple[float, int, "Node"]
"""The cost of any sounds that are missed on the way to one, that sound, and where it leads."""
Entries = tuple[tuple[float, int], ...]
"""What it costs to begin a run at each of some words, and the word. Cheapest first."""
Door = tuple[float, int, float, "Node"]
"""An entry, then the cost and the end of an arc from its word's start."""


class Word:
    """A tree of the word's spellings, from `start`."""

    __slots__ = ("end", "ends", "following", "nodes", "number", "pause", "run_on", "spellings", "start")

    def __init__(self, number: int, spellings: Spellings, run_on: float, pause: float, leave: float) -> None:
        self.number, self.spellings, self.run_on, self.pause = number, spellings, run_on, pause
        self.following: list[int] = []
        self.ends: str | None = None
        """The phrase of which it is the last word."""
        self.start, self.end = Node(self, BLANK), Node(self, BLANK)
        """Before the word; and after it and a pause."""
        self.nodes = [self.start, self.end]
        self.end.ending, self.end.unsaid, self.end.leave = 0.0, 0.0, leave
        for spelling, cost in spellings.items():
            node, unsaid = self.start, sum(map(MISSED.__getitem__, spelling))
            for sound in spelling:
                if sound not in node.following:
                    node.following[sound] = Node(self, sound)
                    self.nodes.append(node.following[sound])
                node, unsaid = node.following[sound], unsaid - MISSED[sound]
                if unsaid < node.unsaid:
                    node.unsaid, node.leave = unsaid, unsaid + leave
            node.ending = cost


class Node:
    """A point in a word, just after a sound."""

    __slots__ = ("arcs", "ending", "following", "leave", "sound", "unsaid", "word")

    def __init__(self, word: Word, sound: int) -> None:
        self.word, self.sound = word, sound
        self.following: dict[int, Node] = {}
        self.arcs: list[Arc] | None = None
        self.ending: float | None = None
        """If a spelling ends here, its cost."""
        self.unsaid = self.leave = inf
        """The cost of calling the word finished here; and of then leaving the text."""


class Graph:
    def __init__(self, lexicon: Lexicon, wordings: Sequence[Wording]) -> None:
        self.lexicon = lexicon
        self.openings: dict[int, str] = {}
        """The words with which a phrase may begin, and the phrase."""
        self._phrases: list[Word] = []
        self._opened_by: dict[int, int] = {}  # for the last word of each wording
        self._words: dict[int, Word] = {}
        self.doors = lru_cache(MAX_DOORS)(self._doors)
        firsts: dict[str, list[int]] = {}
        for wording in wordings:
            self._add(wording, firsts.setdefault(wording.phrase, []))

    def phrase_ended_by(self, number: int) -> str | None:
        return self.word(number).ends if number >= self.lexicon.words else None

    def again(self, last: int, cost: float) -> Entries:
        """Into the wording that ends with this word."""
        return ((cost, self._opened_by[last]),)

    def word(self, number: int) -> Word:
        if number >= self.lexicon.words:
            return self._phrases[number - self.lexicon.words]
        if number not in self._words:
            if len(self._words) >= MAX_WORDS:
                self._forget()
            self._words[number] = self._quran_word(number)
        return self._words[number]

    def arcs(self, node: Node) -> list[Arc]:
        """Cheapest first."""
        arcs: list[Arc] = []
        self._reach(node, 0.0, 0.0, arcs)  # which may build the next word, and so forget this one
        arcs.sort(key=itemgetter(0))
        node.arcs = arcs
        return arcs

    def _doors(self, entries: Entries) -> list[list[Door]]:
        """For each sound, the ways into those words on it."""
        doors: list[list[Door]] = [[] for _ in SOUNDS]
        for entry_cost, number in entries:
            start = self.word(number).start
            for cost, sound, target in start.arcs or self.arcs(start):
                doors[sound].append((entry_cost, number, cost, target))
        return doors

    def _reach(self, node: Node, missed: float, cost: float, arcs: list[Arc]) -> None:
        for sound, target in node.following.items():
            arcs.append((cost + missed, sound, target))
            if missed + MISSED[sound] <= MAX_MISSED:
                self._reach(target, missed + MISSED[sound], cost, arcs)
        if node.ending is not None:
            for number in node.word.following:
                self._reach(self.word(number).start, missed, cost + node.ending + node.word.run_on, arcs)

    def _quran_word(self, number: int) -> Word:
        lexicon = self.lexicon
        verse = lexicon.verse_of(number)
        ends_verse = number + 1 == lexicon.verse_starts[verse + 1]
        pause = 0 if ends_verse else PAUSE_AT_SIGN if lexicon.stop_signs[number] else PAUSE_AT_WORD
        spellings: Spellings = {}
        for form in range(FORMS):
            cost = min(pause, RUN_ON) if form & PAUSAL else 0
            spelling = lexicon.spelling(number, form)
            spellings[spelling] = min(cost, spellings.get(spelling, cost))
        run_on = NEXT_SURAH if ends_verse and verse + 1 in lexicon.surah_starts else 0
        word = Word(number, spellings, run_on, pause, LEAVE_VERSE * (not ends_verse))
        word.following = [number + 1] if number + 1 < lexicon.words else []
        return word

    def _add(self, wording: Wording, choices: list[int]) -> None:
        """`choices` are the first words of the phrase's other wordings."""
        words = []
        for index, spellings in enumerate(wording.words, 1):
            ends = wording.phrase if index == len(wording.words) else None
            word = next((w for w in map(self.word, choices) if (w.spellings, w.ends) == (spellings, ends)), None)
            if word is None:
                costs = (0.0, 0.0) if ends else (PAUSE_IN_PHRASE, LEAVE_PHRASE)
                word = Word(self.lexicon.words + len(self._phrases), spellings, 0, *costs)
                word.ends = ends
                self._phrases.append(word)
                choices.append(word.number)
            words.append(word.number)
            choices = word.following
        self.openings[words[0]], self._opened_by[words[-1]] = wording.phrase, words[0]

    def _forget(self) -> None:
        """Drops the older half. Readings that are still in one of those words go on from it as before."""
        for number in list(self._words)[: MAX_WORDS // 2]:
            for node in self._words.pop(number).nodes:
                node.arcs = None
