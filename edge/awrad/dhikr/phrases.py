"""The phrases that Awrad knows outside the Quran."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

from awrad.acoustic.phonemes import spell
from awrad.dhikr.arabic import say
from awrad.search.graph import Wording

AND = spell("wa")  # as in "subhanallah, wal-hamdulillah, wallahu akbar"


@dataclass(frozen=True)
class Phrase:
    id: str
    kind: str
    """`dhikr`, `formula` or `other`."""
    texts: tuple[str, ...]

    def wordings(self) -> list[Wording]:
        wordings = []
        for first, *rest in map(say, self.texts):
            if self.kind == "dhikr":
                shortest = min(first, key=len)[:1]
                first = first | {AND + way: cost + 1 for way, cost in first.items() if way.startswith(shortest)}
            wordings.append(Wording(self.id, (first, *rest)))
        return wordings


def built_in() -> list[Phrase]:
    table = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
    return [Phrase(name, kind, tuple(texts)) for kind, phrases in table.items() for name, texts in phrases.items()]
