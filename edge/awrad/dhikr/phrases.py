"""The phrases that Awrad knows outside the Quran."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise

from awrad.acoustic.phonemes import spell, squeeze
from awrad.dhikr.arabic import say
from awrad.search.graph import Wording

AND, AND_COST = spell("wa"), 1.0  # as in "subhanallah, wal-hamdulillah, wallahu akbar"
TAUGHT_WORD = 5  # sounds: a taught phrase has no known words, so it is cut into pieces of about this length


@dataclass(frozen=True)
class Phrase:
    id: str
    kind: str
    """`dhikr`, `formula` or `other`."""
    texts: tuple[str, ...]
    taught: tuple[bytes, ...] = ()
    """The sounds of someone saying it."""

    @property
    def text(self) -> str:
        return self.texts[0] if self.texts else self.id

    def wordings(self) -> list[Wording]:
        wordings = []
        for first, *rest in map(say, self.texts):
            if self.kind == "dhikr":
                joined = min(first, key=len)[:1]
                first = first | {AND + way: cost + AND_COST for way, cost in first.items() if way.startswith(joined)}
            wordings.append(Wording(self.id, (first, *rest)))
        for sounds in self.taught:
            pieces = max(2, len(sounds) // TAUGHT_WORD)
            cuts = [len(sounds) * piece // pieces for piece in range(pieces + 1)]
            wordings.append(Wording(self.id, tuple({sounds[a:b]: 0.0} for a, b in pairwise(cuts))))
        return wordings

    def sayings(self) -> list[bytes]:
        """The sounds of each wording, said alone."""
        typed = []
        for first, *rest in map(say, self.texts):
            ways = [max(first, key=len), *(min(word, key=lambda way: (word[way], len(way))) for word in rest)]
            typed.append(squeeze(b"".join(ways)))
        return [*typed, *self.taught]


def built_in() -> list[Phrase]:
    table = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
    return [Phrase(name, kind, tuple(texts)) for kind, phrases in table.items() for name, texts in phrases.items()]
