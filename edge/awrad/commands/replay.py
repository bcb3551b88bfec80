"""`awrad replay`."""

import json
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import TextIO

from awrad import batch, config
from awrad.assembly import as_the_daemon_would, check_routines, chosen_routines
from awrad.audio import files
from awrad.audio.samples import Samples
from awrad.describe import describe
from awrad.dhikr.routines import Progress
from awrad.errors import AwradError
from awrad.events import Event
from awrad.pipeline import Pipeline


def replay(options: Namespace) -> int:
    settings = config.load(config.find(options.config), **config.typed(options))
    assembly = as_the_daemon_would(settings)
    language = assembly.models.language
    check_routines(settings, [phrase.id for phrase in language.phrases])

    def replay_one(file: str, out: TextIO, progress: batch.Progress) -> None:
        lines, routines = 0, Progress(chosen_routines(settings))
        for event in routines.follow(_events(assembly.pipeline(), files.read(file, progress))):
            if options.json:
                print(json.dumps({"file": file, **event.as_json()}), file=out)
            elif line := describe(event, language.lexicon):
                if not lines:
                    print(file, file=out)
                print(f"{int(event.at // 60):4}:{event.at % 60:04.1f}  {line}", file=out)
                lines += 1
        if not options.json and not lines:
            print(f"{file}\n  no verse or dhikr heard", file=out)

    assembly.pipeline()  # a fault of the settings is told once, not for each file
    return batch.run(replay_one, options.files, options.jobs)


def _events(pipeline: Pipeline, blocks: Iterable[Samples]) -> Iterator[Event]:
    """What a damaged file does hold is reported before its error."""
    try:
        for samples in blocks:
            yield from pipeline.feed(samples)
    except AwradError:
        yield from pipeline.finish()
        raise
    yield from pipeline.finish()
