"""The present state, as the retained topics and the terminal show it. docs/mqtt.md is the contract."""

from typing import Any

from awrad.dhikr.routines import Progress
from awrad.events import Count, Event, Flag, Idle, Lost, Reciter, Verse, Word, band
from awrad.quran.lexicon import Lexicon
from awrad.tally import Tally

NOWHERE = dict.fromkeys(("surah", "ayah", "word", "text", "word_text", "confidence", "band"))


class Board:
    def __init__(self, lexicon: Lexicon, tally: Tally, progress: Progress) -> None:
        self.progress = progress
        self._lexicon, self._tally = lexicon, tally
        self.position: dict[str, Any] = {"state": "idle", **NOWHERE}
        self.health: dict[str, Any] = {}
        self.phrases: dict[str, list[dict[str, Any]]] = {"phrases": []}
        self.begin()

    def begin(self) -> None:
        """A new stream, in which nobody has been recognised yet."""
        self._name(None, None)

    @property
    def counted(self) -> list[str]:
        return [phrase["id"] for phrase in self.phrases["phrases"] if not phrase["off"]]

    def place(self, state: str, surah: int, ayah: int, word: int, confidence: float | None) -> None:
        verse = self._lexicon.verse(surah, ayah)
        self.position = {
            "state": state,
            "surah": surah,
            "ayah": ayah,
            "word": word,
            "text": self._lexicon.text(verse),
            "word_text": self._lexicon.word_text(self._lexicon.words_of(verse)[word - 1]),
            "confidence": confidence,
            "band": None if confidence is None else band(confidence),
        }

    def apply(self, event: Event) -> None:
        match event:
            case Word():
                self.place("following", event.surah, event.ayah, event.word, event.confidence)
            case Lost():
                self.position = {"state": "lost", **NOWHERE}
            case Idle() if self.position["state"] != "ready":
                self.position = self.position | {"state": "idle"}
            case Count():
                self._tally.add(event.phrase, event.delta)
            case Verse() | Flag():
                self._tally.read(event)
            case Reciter():
                self._name(event.name, event.score)

    @property
    def counts(self) -> dict[str, Any]:
        tally = self._tally
        periods = {"sitting": tally.sitting, "today": tally.today, "all_time": tally.all_time}
        totals = {name: {phrase: max(0, sums[phrase]) for phrase in self.counted} for name, sums in periods.items()}
        self.progress.set_today(tally.today)
        return {"day": tally.day.isoformat(), **totals, "routines": self.progress.state()}

    def _name(self, reciter: str | None, score: float | None) -> None:
        self.reciter, self._tally.reciter = {"name": reciter, "score": score}, reciter or ""
