"""People's own phrases, and their changes to the built-in ones. docs/dhikr.md gives the stored form."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from rapidfuzz.distance import Levenshtein

from awrad.acoustic.phonemes import SOUNDS, spell
from awrad.dhikr.phrases import Phrase, built_in
from awrad.errors import AwradError

KIND = "phrase"  # of item in the store
ID = re.compile(r"\w[\w-]{0,47}")
MAX_PHRASES, MAX_CHARACTERS = 200, 600
MIN_SOUNDS, MAX_SOUNDS = 7, 200  # fewer occur by chance in any speech; more outlast the search's memory
MIN_LIKENESS = 0.33  # of a taught saying to its phrase's text: any accent keeps more
MIN_EDITS = 4  # between two phrases, so that an accent cannot turn one into the other


@dataclass(frozen=True)
class Own:
    text: str | None = None
    taught: tuple[str, ...] = ()
    """In the letters of `SOUNDS`."""
    off: bool = False

    def encode(self) -> bytes:
        return json.dumps(asdict(self), ensure_ascii=False).encode()

    @staticmethod
    def decode(id: str, stored: bytes) -> "Own":
        try:
            fields = json.loads(stored)
            return Own(fields["text"], tuple(fields["taught"]), fields["off"])
        except (ValueError, KeyError, TypeError):
            raise AwradError(f"the stored phrase {id!r} is damaged: awrad phrases remove {id}") from None

    def teach(self, sayings: list[bytes]) -> "Own":
        return replace(self, taught=tuple("".join(SOUNDS[sound] for sound in saying) for saying in sayings))


def combine(own: Mapping[str, Own]) -> list[Phrase]:
    """The built-in phrases with these added. One that is off is still recognised, so that no other counts for it."""
    if len(own) > MAX_PHRASES:
        raise AwradError(f"at most {MAX_PHRASES} own phrases can be kept")
    phrases = {phrase.id: phrase for phrase in built_in()}
    for id, mine in own.items():
        base = phrases.get(id, Phrase(id, "dhikr", ()))
        texts = (*base.texts, mine.text) if mine.text else base.texts
        phrases[id] = Phrase(id, "other" if mine.off else base.kind, texts, tuple(map(spell, mine.taught)))
    # An everyday phrase that someone wants counted must not compete with itself.
    wanted = [saying for id in own for saying in phrases[id].sayings()]
    for phrase in list(phrases.values()):
        if phrase.kind == "other" and phrase.id not in own and wanted:
            texts = tuple(
                t for t, saying in zip(phrase.texts, phrase.sayings(), strict=True) if not _is_like(saying, wanted)
            )
            phrases[phrase.id] = replace(phrase, texts=texts)
    return list(phrases.values())


def check(id: str, own: Mapping[str, Own]) -> None:
    """Raises, with what to do, unless that one of these phrases can be counted reliably."""
    if not ID.fullmatch(id):
        raise AwradError(f"the id {id!r} must be up to 48 letters, digits, dashes or underscores")
    if any(phrase.id == id and phrase.kind != "dhikr" for phrase in built_in()) or id == "takbir":
        raise AwradError(f"the id {id!r} is reserved: choose another")
    mine = own[id]
    if len(mine.text or "") > MAX_CHARACTERS:
        raise AwradError(f"{id} is too long to count: use its opening sentence")
    try:
        sayings = Phrase(
            id, "dhikr", () if mine.text is None else (mine.text,), tuple(map(spell, mine.taught))
        ).sayings()
    except AwradError as error:
        raise AwradError(f"{id}: {error}") from None
    if any(len(saying) < MIN_SOUNDS for saying in sayings):
        raise AwradError(f"{id} is too short to tell from other speech: add a word to it")
    if any(len(saying) > MAX_SOUNDS for saying in sayings):
        raise AwradError(f"{id} is too long to count: use its opening sentence")
    typed = next(replace(phrase, taught=()) for phrase in combine(own) if phrase.id == id).sayings()
    for taught in map(spell, mine.taught):
        if typed and max(Levenshtein.normalized_similarity(taught, saying) for saying in typed) < MIN_LIKENESS:
            raise AwradError(f"that did not sound like {id}: say that phrase, or teach it under a new id")
    for other in combine({key: value for key, value in own.items() if key != id}):
        if other.id != id and other.kind != "other" and any(_is_like(saying, sayings) for saying in other.sayings()):
            raise AwradError(f"{id} sounds too like {other.id} to tell apart: use {other.id}, or add a word to it")


def _is_like(saying: bytes, others: list[bytes]) -> bool:
    return any(Levenshtein.distance(saying, other, score_cutoff=MIN_EDITS) < MIN_EDITS for other in others)
