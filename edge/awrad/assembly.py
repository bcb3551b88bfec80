"""The one place where a pipeline is made from the settings and the store."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from awrad.config import Config, suggest
from awrad.dhikr import own, routines
from awrad.dhikr.heads import Heads
from awrad.dhikr.own import Own
from awrad.dhikr.routines import Routine
from awrad.errors import AwradError
from awrad.interpreter import Language
from awrad.pipeline import Models, Pipeline
from awrad.quran.lexicon import Lexicon
from awrad.store import Store
from awrad.voices import voice
from awrad.voices.encoder import Encoder
from awrad.voices.gallery import Gallery


class Assembly(NamedTuple):
    pipeline: Pipeline
    language: Language


def load_models(config: Config) -> Models:
    """Once for each run."""
    models = Models.load(_path(config.acoustic_model))
    typed = {id: Own(text) for id, text in config.phrases.items()}
    for id in typed:
        own.check(id, typed)
    _start(config, models.language.lexicon)
    if encoder := _path(config.voice_encoder):
        Encoder(encoder)  # a wrong path is refused now, not taken later for a fault of the store
    heads = _path(config.heads)
    return replace(models, heads=Heads(heads, models.language.phrases)) if heads else models


def assemble(models: Models, config: Config, store: Store) -> Assembly:
    """Called for each stream: each file of a replay, each opening of the microphone, and after an item changes.

    `store` is for reading, and is closed afterwards. On an `AwradError`, the daemon tries again with an empty one.
    """
    models = with_own_phrases(models, config, store)
    gallery = Gallery.load(store.items(voice.KIND), _path(config.voice_encoder))
    pipeline = Pipeline(models, gallery, config.only_voice, config.flags)
    if (verse := _start(config, models.language.lexicon)) is not None:
        pipeline.expect(verse)
    return Assembly(pipeline, models.language)


def with_own_phrases(models: Models, config: Config, store: Store) -> Models:
    mine = own_phrases(config, store)
    return replace(models, language=models.language.with_phrases(own.combine(mine))) if mine else models


def own_phrases(config: Config, store: Store) -> dict[str, Own]:
    """A phrase in the settings takes its text from there, and what was taught from the store."""
    stored = {id: Own.decode(id, value) for id, value in store.items(own.KIND).items()}
    return stored | {id: replace(stored.get(id, Own()), text=text) for id, text in config.phrases.items()}


def chosen_routines(config: Config) -> list[Routine]:
    known = routines.known(config.targets)
    return [known[id] for id in dict.fromkeys([*config.routines, *config.targets])]


def check_routines(config: Config, phrases: list[str]) -> None:
    for routine in chosen_routines(config):
        for phrase in routine.targets.keys() - phrases:
            raise AwradError(f"the routine {routine.id} has an unknown phrase {phrase!r}{suggest(phrase, phrases)}")


def _path(setting: str | None) -> Path | None:
    return Path(setting).expanduser() if setting else None


def _start(config: Config, lexicon: Lexicon) -> int | None:
    if config.start is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,3})\s*(?:[:.]\s*(\d{1,3})\s*)?", config.start)):
        raise AwradError(f"start must be SURAH:AYAH, such as 2:255, not {config.start!r}")
    try:
        return lexicon.verse(int(match[1]), int(match[2] or 1))
    except ValueError as error:
        raise AwradError(f"start: {error}") from None
