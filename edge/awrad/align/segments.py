"""Joins pieces into segments: stretches of one verse, said in one breath."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from awrad.acoustic.sounds import Pause
from awrad.align.aligner import Piece
from awrad.align.timing import TimedWord
from awrad.quran.lexicon import Lexicon, word_spans

LONGEST_S = 30.0  # with no pause, a segment is cut at any word
REPEAT_WORDS, MISSING_WORDS = 70, 40  # a longer jump back or ahead is a new place


@dataclass
class Segment:
    start: float
    end: float
    special: str | None
    words: list[TimedWord] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """One for each word, with the signs that follow it; or the phrase."""
    confidences: list[float] = field(default_factory=list)
    repeated: list[int] = field(default_factory=list)
    """Indices into `words`."""
    missing: bool = False

    @property
    def confidence(self) -> float:
        return round(sum(self.confidences) / len(self.confidences), 2)

    @property
    def repeats(self) -> list[list[int]]:
        """`repeated`, cut into stretches of consecutive words."""
        stretches = groupby(enumerate(self.repeated), lambda item: self.words[item[1]].number - item[0])
        return [[index for _, index in stretch] for _, stretch in stretches]


def segments(pieces: Iterable[Piece], lexicon: Lexicon) -> Iterator[Segment]:
    segment: Segment | None = None
    furthest: int | None = None  # word, in this passage
    for piece in pieces:
        if segment and piece.start - segment.end > Pause.ABSENCE.value:
            furthest = None
        if segment and _ends(segment, piece, lexicon):
            yield segment
            segment = None
        segment = segment or Segment(piece.start, piece.end, piece.special)
        segment.end = piece.end
        segment.confidences.append(piece.confidence)
        if piece.special:
            segment.texts.append(piece.text)
            furthest = None if piece.special in ("Basmala", "Takbir") else furthest
        elif word := piece.word:
            surah = lexicon.locate(word.number)[0]
            ahead = word.number - furthest if furthest is not None and lexicon.locate(furthest)[0] == surah else 1
            if -REPEAT_WORDS < ahead <= 0:
                segment.repeated.append(len(segment.words))
            else:
                segment.missing |= 1 < ahead <= MISSING_WORDS
                furthest = word.number
            segment.words.append(word)
            segment.texts.append(_with_signs(lexicon, word.number))
    if segment:
        yield segment


def _ends(segment: Segment, piece: Piece, lexicon: Lexicon) -> bool:
    if piece.paused_before or piece.special or segment.special or piece.end - segment.start > LONGEST_S:
        return True
    if not piece.word or not segment.words:
        return bool(piece.word) != bool(segment.words)
    step = piece.word.number - segment.words[-1].number
    return not -REPEAT_WORDS < step <= MISSING_WORDS or lexicon.locate(piece.word.number)[2] == 1


def _with_signs(lexicon: Lexicon, word: int) -> str:
    verse = lexicon.verse_of(word)
    text, index = lexicon.text(verse), word - lexicon.verse_starts[verse]
    starts = [0, *(start for start, _ in word_spans(text)[1:]), len(text) + 1]
    return text[starts[index] : starts[index + 1] - 1]
