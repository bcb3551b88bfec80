"""Tells a memoriser of skips, repeats and slips, from the jumps between runs of words.

Telling someone that they erred when they did not is the worse mistake, so a jump is judged only when
both of its sides were heard clearly and nothing unheard can lie between them.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from rapidfuzz.distance import Postfix, Prefix

from awrad.audio.samples import RATE
from awrad.events import Flag
from awrad.quran.visits import clarity
from awrad.search.beam import MEMORY, Search
from awrad.search.trace import Run

EVIDENCE = 14.0  # nats, for the run after the jump
MARGIN = 7.0  # nats over every reading that does not land there
CLARITY, CLARITY_FOR_WORD = 0.7, 0.8  # of the three words on each side
STRAY_SOUNDS = 2  # between the runs
GAP_S = 5.0  # between the runs: any longer, and the reciter may have chosen a new place
UNHEARD_SHARE = 0.7  # of the time that skipped words take: a longer gap may hide them
SKIPPED_SOUNDS = 4  # a shorter word is too easily missed
SKIPPED_WORDS, SKIPPED_VERSES = 3, 2  # at most: a longer jump is a choice
REPEATED_VERSES = 20
ALIKE_SOUNDS = 12  # shared by two places around a slip
SAME_JUMP = 12  # sounds


class Flagger:
    def __init__(self, search: Search) -> None:
        self._search, self._lexicon = search, search.graph.lexicon
        self._judged = -SAME_JUMP
        self._standing: deque[tuple[int, int, Flag]] = deque(maxlen=32)  # with the word, and when it was raised

    def review(self, before: Run | None, run: Run, at: float) -> Iterator[Flag]:
        """`run` is the locked run being recited, and `before` the one that it follows."""
        yield from self._clear(run, at)
        if before is None or abs(run.start - self._judged) < SAME_JUMP or run.evidence < EVIDENCE:
            return
        left, entered = before.marks[-1].word, run.marks[0].word

        def lands(runs: list[Run]) -> bool:
            return (
                bool(runs) and abs(runs[-1].marks[-1].word - run.marks[-1].word) <= 1 and runs[-1].start > before.start
            )

        if run.start - before.end > STRAY_SOUNDS or run.marks[0].at != run.start or len(run.marks) < 2:
            return
        if self._search.agreed(MARGIN, before.end, lands):
            self._judged = run.start
            if kind := self._judge(before, run):
                word, to = entered if kind == "repeat" else left + 1, None
                if kind == "slip":
                    word, other = self._parting(word, entered)
                    to = str(self._lexicon.ref(self._lexicon.verse_of(other)))
                flag = Flag(at, kind, *self._lexicon.locate(word), to)
                if kind != "repeat":
                    self._standing.append((word, run.start, flag))
                yield flag

    def _judge(self, before: Run, run: Run) -> str | None:
        search, lexicon = self._search, self._lexicon
        due, entered = before.marks[-1].word + 1, run.marks[0].word
        if due == entered or due == lexicon.words:
            return None
        clear = min(clarity(before.spans[-3:], search), clarity(run.spans[:3], search))
        gap_s = (search.step(run.start).sample - search.step(before.end - 1).sample) / RATE
        verse, due_verse = lexicon.verse_of(entered), lexicon.verse_of(due)
        same_surah = lexicon.ref(verse).surah == lexicon.ref(lexicon.verse_of(due - 1)).surah
        opens = entered == lexicon.verse_starts[verse]
        if same_surah and opens and 0 < due_verse - verse <= REPEATED_VERSES:
            return "repeat"
        if clear < CLARITY or gap_s > GAP_S or before.evidence < EVIDENCE:
            return None
        if same_surah and due < entered:
            sounds = lexicon.word_offsets[entered] - lexicon.word_offsets[due]
            if gap_s < UNHEARD_SHARE * sounds * self._pace(before):
                if opens and due == lexicon.verse_starts[due_verse] and verse - due_verse <= SKIPPED_VERSES:
                    return "skipped_verse"
                if entered - due <= SKIPPED_WORDS and sounds >= SKIPPED_SOUNDS and clear >= CLARITY_FOR_WORD:
                    return "skipped_word"
        elsewhere = not same_surah or abs(verse - due_verse) > 1
        return "slip" if elsewhere and lexicon.locate(due)[1:] != (1, 1) and self._alike(due, entered) else None

    def _pace(self, run: Run) -> float:
        """Seconds a sound."""
        first = max(run.start, run.end - 30)
        return (
            (self._search.step(run.end - 1).sample - self._search.step(first).sample)
            / RATE
            / max(1, run.end - 1 - first)
        )

    def _alike(self, due: int, entered: int) -> bool:
        reading = self._lexicon.reading
        offsets = [self._lexicon.word_offsets[word] for word in (due, entered)]
        behind = Postfix.similarity(*(reading[max(0, offset - ALIKE_SOUNDS) : offset] for offset in offsets))
        ahead = Prefix.similarity(*(reading[offset : offset + ALIKE_SOUNDS] for offset in offsets))
        return behind + ahead >= ALIKE_SOUNDS

    def _parting(self, due: int, entered: int) -> list[int]:
        """The first word that differs, in each of the two places."""
        reading, offsets = self._lexicon.reading, [self._lexicon.word_offsets[word] for word in (due, entered)]
        shared = Prefix.similarity(*(reading[offset : offset + MEMORY] for offset in offsets))
        return [self._lexicon.word_at(min(offset + shared, len(reading) - 1)) for offset in offsets]

    def _clear(self, run: Run, at: float) -> Iterator[Flag]:
        for standing in list(self._standing):
            word, raised, flag = standing
            if any(mark.word == word and raised < mark.at for mark in run.marks[:-1]):
                self._standing.remove(standing)
                yield replace(flag, at=at, cleared=True)
