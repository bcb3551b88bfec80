"""Groups the words of a reading into recitals of verses, and says how clearly they were heard."""

from bisect import bisect_left
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from awrad.quran.lexicon import Lexicon
from awrad.search.beam import Search
from awrad.search.trace import Run, Span


@dataclass(slots=True)
class Visit:
    """The words heard of one verse in one recital of it, through any breaths and restarts."""

    verse: int
    words: range
    spans: list[Span]
    runs: list[Run]
    finished: bool = False

    @property
    def start(self) -> int:
        return self.spans[0][0].at

    @property
    def end(self) -> int:
        return self.spans[-1][1]

    def goes_on_with(self, word: int) -> bool:
        """Only going back to where it began, after reaching its last word, begins another recital."""
        return word in self.words and not (self.finished and word <= self.spans[0][0].word)


def visits(runs: list[Run], lexicon: Lexicon) -> list[Visit]:
    found: list[Visit] = []
    for run in runs:
        rest = run.spans
        while rest:
            words = lexicon.words_of(verse := lexicon.verse_of(rest[0][0].word))
            cut = bisect_left(rest, words.stop, key=lambda span: span[0].word)
            spans, rest = rest[:cut], rest[cut:]
            if not found or not found[-1].goes_on_with(spans[0][0].word):
                found.append(Visit(verse, words, [], []))
            visit, last = found[-1], spans[-1][0]
            visit.spans += spans
            visit.runs.append(run)
            visit.finished |= last.word == visit.words[-1] and (last is not run.marks[-1] or run.finished)
    return found


def clarity(spans: list[Span], search: Search) -> float:
    """1 less the normalised edit distance between what was heard and these words."""
    errors = length = 0
    for mark, end in spans:
        heard = search.sounds(mark.at, end)
        cut = len(heard) if end == search.now and not search.paused else None  # the word is still being said
        ways = [way[:cut] for way in search.graph.word(mark.word).spellings]
        errors += min(Levenshtein.distance(heard, way) for way in ways)
        length += max(len(heard), min(map(len, ways)))
    return round(1 - errors / max(1, length), 2)
