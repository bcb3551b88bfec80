"""What a reading of the speech so far says was said. Time is counted in sounds heard."""

from dataclasses import dataclass

LEFT = -1
"""In place of a word: the reading left the text here, for other speech or for a fresh entry."""


@dataclass(slots=True, eq=False)
class Mark:
    """A word began. Marks link backward, so readings share their common past."""

    word: int
    at: int
    score: float
    """Before the word, and before the cost of entering at it."""
    before: "Mark | None"
    entry: tuple[int, int, float]
    """`word`, `at` and `score` where this unbroken run of words began."""


Span = tuple[Mark, int]
"""A word, and the sound at which it ended."""


@dataclass(slots=True)
class Run:
    """Words said one after another, as the text has them."""

    marks: list[Mark]
    end: int
    score: float
    """At its end."""
    finished: bool
    """Its last word has been said to the end."""
    open: bool
    """Nothing else has been heard since."""

    @property
    def start(self) -> int:
        return self.marks[0].entry[1]

    @property
    def spans(self) -> list[Span]:
        return list(zip(self.marks, [*(mark.at for mark in self.marks[1:]), self.end], strict=True))

    @property
    def evidence(self) -> float:
        """Nats for these words against other speech, less the cost of their address."""
        return self.score - self.marks[0].entry[2]


def runs(mark: Mark | None, now: int, score: float, finished: bool, since: int) -> list[Run]:
    """The runs that reach past `since`, oldest first, each from its word that was under way then."""
    found: list[Run] = []
    run = Run([], now, score, finished, True)
    while mark is not None:
        if mark.word == LEFT:
            run = Run([], mark.at, mark.score, True, mark.at == now)
        else:
            if not run.marks:
                found.append(run)
            run.marks.append(mark)
        if mark.at <= since:
            break
        mark = mark.before
    for run in found:
        run.marks.reverse()
    return found[::-1]
