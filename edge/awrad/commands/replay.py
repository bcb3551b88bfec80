"""`awrad replay`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from awrad import config
from awrad.assembly import assemble, check_routines, chosen_routines, load_models
from awrad.audio import files
from awrad.describe import describe
from awrad.dhikr.routines import Progress
from awrad.errors import AwradError
from awrad.events import Event
from awrad.pipeline import Pipeline
from awrad.program import complain
from awrad.store import Store


def replay(options: Namespace) -> int:
    settings = config.load(config.find(options.config), **config.typed(options))
    models, status = load_models(settings), 0
    for file in options.files:
        with closing(Store.if_any(config.state_dir())) as store:
            pipeline, language = assemble(models, settings, store)
        check_routines(settings, [phrase.id for phrase in language.phrases])
        lines, progress = 0, Progress(chosen_routines(settings))
        try:
            for event in progress.follow(_events(pipeline, file)):
                if options.json:
                    print(json.dumps({"file": file, **event.as_json()}))
                elif line := describe(event, language.lexicon):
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
