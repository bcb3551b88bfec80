"""Events as lines for people to read."""

from awrad.events import Count, Event, Formula, Lost, Verse
from awrad.quran.lexicon import Lexicon


def describe(event: Event, lexicon: Lexicon) -> str | None:
    """None for events too frequent or too slight to be worth a line."""
    match event:
        case Verse():
            return f"{event.surah}:{event.ayah}  {lexicon.text(lexicon.verse(event.surah, event.ayah))}"
        case Count():
            return f"{event.phrase}  {event.total}{'' if event.delta > 0 else '  (one withdrawn)'}"
        case Formula():
            return event.name
        case Lost():
            return "place lost"
    return None
