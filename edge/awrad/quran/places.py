"""Where a reciter is likely to begin, as costs in nats: the prior on position."""

from math import log

from awrad.quran.lexicon import Lexicon
from awrad.search.graph import Entries

# With nothing known: about the logarithm of how many such places there are.
SURAH_START, VERSE_START, AFTER_SIGN, ANY_WORD = 6.5, 10.0, 12.0, 14.0
FATIHA = 6.0
BETWEEN_SURAHS = 4.5  # for the start of any, after a basmala or the end of one
# Around the last word shown.
RESUME = 2.0
NEAR, FURTHER = 3.5, 1.5  # the second for each e-fold of the distance, in verses for a verse's start, else in words
NEARBY = 7.5  # a cost below this is a step from the last word shown, not a new place
SKIP = 2.5  # more, for going forward: people repeat more often than they skip
WORDS_BACK, WORDS_AHEAD, VERSES_AROUND = 7, 3, 2  # tried on every sound; the anchor finds the rest


class Places:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self.fatiha = range(lexicon.verse_starts[1], lexicon.verse_starts[lexicon.surah_starts[1]])
        """Its words after the basmala, which is a formula until the surah is known."""
        self._surah_starts = {self.fatiha.start, *(lexicon.verse_starts[v] for v in lexicon.surah_starts[1:-1])}
        self.expected: int | None = None
        """The word after the last one shown."""
        self._bookmark: int | None = None  # the same outside al-Fatiha: the next rak'ah goes on from there
        self._between_surahs = False
        self._entries: Entries | None = None

    def move_to(self, word: int) -> None:
        self.expected = word % self._lexicon.words
        self._between_surahs, self._entries = word in self._surah_starts, None
        if word - 1 not in self.fatiha:
            self._bookmark = self.expected

    def basmala_said(self) -> None:
        self._between_surahs, self._entries = True, None

    def cost(self, word: int) -> float:
        lexicon = self._lexicon
        if word < self.fatiha.start:
            return float("inf")
        verse = lexicon.verse_of(word)
        opens = word == lexicon.verse_starts[verse]
        if opens and word in self._surah_starts:
            cost = BETWEEN_SURAHS if self._between_surahs else FATIHA if word == self.fatiha.start else SURAH_START
        else:
            cost = VERSE_START if opens else AFTER_SIGN if lexicon.stop_signs[word - 1] else ANY_WORD
        for place in {self.expected, self._bookmark}:
            if place == word:
                return RESUME
            if place is not None:
                distance = abs(verse - lexicon.verse_of(place)) if opens else abs(word - place)
                cost = min(cost, NEAR + FURTHER * log(1 + distance) + SKIP * (word > place))
        return cost

    def entries(self) -> Entries:
        if self._entries is None:
            lexicon = self._lexicon
            words = set(self._surah_starts if self._between_surahs else [self.fatiha.start])
            if self.expected is not None:
                verse = lexicon.verse_of(self.expected)
                words.update(range(self.expected - WORDS_BACK, self.expected + WORDS_AHEAD))
                words.update(lexicon.verse_starts[max(0, verse - VERSES_AROUND) : verse + VERSES_AROUND + 1])
            if self._bookmark is not None:
                words.add(self._bookmark)
            self._entries = tuple(
                sorted((self.cost(word), word) for word in words if self.fatiha.start <= word < lexicon.words)
            )
        return self._entries
