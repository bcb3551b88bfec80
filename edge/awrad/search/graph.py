"""Everything that can be recognised, as a graph of sounds that is built only where the search goes.

Words are numbered: the Quran's first, then the words of every wording of every phrase.
Costs are in nats.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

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

Spellings = dict[bytes, float]
"""The ways to say a word, each with its cost when speech runs on after it."""


@dataclass(frozen=True)
class Wording:
    phrase: str
    words: tuple[Spellings, ...]


Arc = tuple["Node", int, float]
"""Where a sound leads, which sound, and the cost of any that are missed on the way."""


class Word:
    """A tree of the word's spellings, from `start`."""

    __slots__ = ("end", "ends_phrase", "nodes", "number", "pause", "run_on", "spellings", "start")

    def __init__(self, number: int, spellings: Spellings, run_on: float | None, pause: float, leave: float) -> None:
        self.number, self.spellings, self.run_on, self.pause = number, spellings, run_on, pause
        self.ends_phrase = False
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
        self._phrase_words = [(wording, index) for wording in wordings for index in range(len(wording.words))]
        self.openings = {
            lexicon.words + offset: wording.phrase
            for offset, (wording, index) in enumerate(self._phrase_words)
            if index == 0
        }
        """The first word of each wording, and its phrase."""
        self._phrases: list[Word] = [
            self._phrase_word(lexicon.words + offset) for offset in range(len(self._phrase_words))
        ]
        self._words: dict[int, Word] = {}

    def phrase_ended_by(self, number: int) -> str | None:
        if number < self.lexicon.words:
            return None
        wording, index = self._phrase_words[number - self.lexicon.words]
        return wording.phrase if index == len(wording.words) - 1 else None

    def word(self, number: int) -> Word:
        if number >= self.lexicon.words:
            return self._phrases[number - self.lexicon.words]
        if number not in self._words:
            if len(self._words) >= MAX_WORDS:
                self._forget()
            self._words[number] = self._quran_word(number)
        return self._words[number]

    def entrances(self, number: int) -> list[Arc]:
        start = self.word(number).start
        return start.arcs or self.arcs(start)

    def arcs(self, node: Node) -> list[Arc]:
        arcs: list[Arc] = []
        self._reach(node, 0.0, 0.0, arcs)  # which may build the next word, and so forget this one
        node.arcs = arcs
        return arcs

    def _reach(self, node: Node, missed: float, cost: float, arcs: list[Arc]) -> None:
        for sound, target in node.following.items():
            arcs.append((target, sound, cost + missed))
            if missed + MISSED[sound] <= MAX_MISSED:
                self._reach(target, missed + MISSED[sound], cost, arcs)
        if node.ending is not None and node.word.run_on is not None:
            self._reach(self.word(node.word.number + 1).start, missed, cost + node.ending + node.word.run_on, arcs)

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
        return Word(
            number, spellings, run_on if number + 1 < lexicon.words else None, pause, LEAVE_VERSE * (not ends_verse)
        )

    def _phrase_word(self, number: int) -> Word:
        wording, index = self._phrase_words[number - self.lexicon.words]
        if index == len(wording.words) - 1:
            last = Word(number, wording.words[index], None, 0, 0)
            last.ends_phrase = True
            return last
        return Word(number, wording.words[index], 0, PAUSE_IN_PHRASE, LEAVE_PHRASE)

    def _forget(self) -> None:
        """Drops the older half. Readings that are still in one of those words go on from it as before."""
        for number in list(self._words)[: MAX_WORDS // 2]:
            for node in self._words.pop(number).nodes:
                node.arcs = None
