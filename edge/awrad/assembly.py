"""The one place where a pipeline is made from the settings and the store."""

import re
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from awrad import shipped
from awrad.config import Config, state_dir, suggest
from awrad.dhikr import own, routines
from awrad.dhikr.heads import Heads
from awrad.dhikr.own import Own
from awrad.dhikr.routines import Routine
from awrad.errors import AwradError
from awrad.pipeline import Models, Pipeline
from awrad.quran.lexicon import Lexicon
from awrad.store import Store
from awrad.voices import voice
from awrad.voices.encoder import Encoder
from awrad.voices.gallery import Gallery


@dataclass(frozen=True)
class Assembly:
    """All that a pipeline is made of. It holds nothing about any stream."""

    models: Models
    gallery: Gallery | None = None
    only_voice: str | None = None
    flags: bool = True
    start: int | None = None
    """The verse at which the reciter will probably begin."""

    def pipeline(self) -> Pipeline:
        """For a fresh stream."""
        pipeline = Pipeline(self.models, self.gallery, self.only_voice, self.flags)
        if self.start is not None:
            pipeline.expect(self.start)
        return pipeline


def load_models(config: Config) -> Models:
    """Once for each run."""
    models = Models.load(_path(config.acoustic_model))
    typed = {id: Own(text) for id, text in config.phrases.items()}
    for id in typed:
        own.check(id, typed)
    _start(config, models.language.lexicon)
    if config.voice_encoder:
        Encoder(voice_encoder(config))  # a wrong path is refused now, not taken later for a fault of the store
    heads = _path(config.heads)
    return replace(models, heads=Heads(heads, models.language.phrases)) if heads else models


def assemble(models: Models, config: Config, store: Store) -> Assembly:
    """`store` is only read. On an `AwradError`, the daemon tries again with an empty one."""
    gallery = Gallery.load(store.items(voice.KIND), voice_encoder(config))
    start = _start(config, models.language.lexicon)
    return Assembly(with_own_phrases(models, config, store), gallery, config.only_voice, config.flags, start)


def as_the_daemon_would(config: Config) -> Assembly:
    """For a command that hears with the user's settings, phrases and voices, and stores nothing."""
    models = load_models(config)
    with closing(Store.if_any(state_dir())) as store:
        return assemble(models, config, store)


def with_own_phrases(models: Models, config: Config, store: Store) -> Models:
    mine = own_phrases(config, store)
    return replace(models, language=models.language.with_phrases(own.combine(mine))) if mine else models


def own_phrases(config: Config, store: Store) -> dict[str, Own]:
    """A phrase in the settings takes its text from there, and what was taught from the store."""
    stored = {id: Own.decode(id, value) for id, value in store.items(own.KIND).items()}
    return stored | {id: replace(stored.get(id, Own()), text=text) for id, text in config.phrases.items()}


def voice_encoder(config: Config) -> Path:
    return _path(config.voice_encoder) or shipped.VOICE_ENCODER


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
