"""`awrad replay`."""

import json
from argparse import Namespace
from collections.abc import Iterator

from awrad import config
from awrad.audio import files
from awrad.describe import describe
from awrad.errors import AwradError
from awrad.events import Event
from awrad.pipeline import Models, Pipeline
from awrad.program import complain


def replay(options: Namespace) -> int:
    config.load(options.config)
    models, status = Models.load(), 0
    for file in options.files:
        lines = 0
        try:
            for event in _events(Pipeline(models), file):
                if options.json:
                    print(json.dumps({"file": file, **event.as_json()}))
                elif line := describe(event, models.language.lexicon):
                    if not lines:
                        print(file)
                    print(f"{int(event.at // 60):4}:{event.at % 60:04.1f}  {line}")
                    lines += 1
            if not options.json and not lines:
                print(f"{file}\n  no verse or dhikr heard")
        except AwradError as error:
            complain(error)
            status = 1
    return status


def _events(pipeline: Pipeline, file: str) -> Iterator[Event]:
    """What a damaged file does hold is reported before its error."""
    try:
        for samples in files.read(file):
            yield from pipeline.feed(samples)
    except AwradError:
        yield from pipeline.finish()
        raise
    yield from pipeline.finish()
