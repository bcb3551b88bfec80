"""Lists and changes phrases, for the command line and the phone. A change that is refused changes nothing."""

from dataclasses import replace
from typing import Any

from awrad.assembly import own_phrases
from awrad.config import Config, suggest
from awrad.dhikr import own
from awrad.dhikr.own import Own
from awrad.dhikr.phrases import built_in
from awrad.errors import AwradError
from awrad.store import Store


def listing(config: Config, store: Store) -> list[dict[str, Any]]:
    mine, given = own_phrases(config, store), {phrase.id for phrase in built_in()} | config.phrases.keys()
    return [
        {
            "id": phrase.id,
            "text": phrase.texts[0] if phrase.texts else None,
            "off": phrase.kind != "dhikr",
            "taught": bool(phrase.taught),
            "own": phrase.id not in given,
        }
        for phrase in own.combine(mine)
        if phrase.kind == "dhikr" or phrase.id in mine
    ]


def require(config: Config, store: Store, id: str) -> None:
    if id not in (known := _known(config, store)):
        raise AwradError(f"there is no phrase {id!r}{suggest(id, known)}")


def add(config: Config, store: Store, id: str, text: str) -> None:
    if id in _known(config, store):
        raise AwradError(f"there is already a phrase {id!r}: choose another id, or remove it first")
    _keep(config, store, id, Own(text))


def teach(config: Config, store: Store, id: str, sayings: list[bytes]) -> None:
    _keep(config, store, id, own_phrases(config, store).get(id, Own()).teach(sayings))


def switch(config: Config, store: Store, id: str, on: bool) -> None:
    require(config, store, id)
    _keep(config, store, id, replace(own_phrases(config, store).get(id, Own()), off=not on))


def remove(store: Store, id: str) -> None:
    if id not in store.items(own.KIND):
        raise AwradError(f"nothing was added or taught as {id!r}")
    store.change_items(own.KIND, {id: None})


def _known(config: Config, store: Store) -> list[str]:
    return [phrase["id"] for phrase in listing(config, store)]


def _keep(config: Config, store: Store, id: str, phrase: Own) -> None:
    phrases = own_phrases(config, store) | {id: phrase}
    own.check(id, phrases)
    own.combine(phrases)  # refuses one too many
    store.change_items(own.KIND, {id: phrase.encode()})
