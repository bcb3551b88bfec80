"""The one place where a pipeline is made from the settings and the store."""

from typing import NamedTuple

from awrad.config import Config
from awrad.interpreter import Language
from awrad.pipeline import Models, Pipeline
from awrad.store import Store


class Assembly(NamedTuple):
    pipeline: Pipeline
    language: Language


def assemble(models: Models, config: Config, store: Store) -> Assembly:
    """Called for each stream: each file of a replay, each opening of the microphone, and after an item changes.

    `store` is for reading, and is closed afterwards. On an `AwradError`, the daemon tries again with an empty one.
    """
    return Assembly(Pipeline(models), models.language)
