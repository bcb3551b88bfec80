"""Events as lines for people to read."""

from awrad.events import Count, Event, Flag, Formula, Lost, Reciter, Target, Verse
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
        case Flag():
            kind = event.kind.replace("_", " ") + (f" to {event.to}" if event.to else "")
            return f"{kind} at {event.surah}:{event.ayah}, word {event.word}{': corrected' if event.cleared else ''}"
        case Target():
            return f"{event.phrase} reached {event.target}{f': {event.routine} is complete' if event.complete else ''}"
        case Reciter():
            return f"reciter: {event.name or 'a stranger'}"
    return None
