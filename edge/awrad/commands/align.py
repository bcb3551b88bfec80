"""`awrad align`."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TextIO

from awrad import batch, config
from awrad.align.aligner import Aligner, Piece
from awrad.align.formats import WRITERS
from awrad.align.segments import segments
from awrad.assembly import load_models, with_own_phrases
from awrad.audio import files
from awrad.errors import AwradError
from awrad.link.player import write_html
from awrad.pipeline import Models
from awrad.store import Store


def align(options: Namespace) -> int:
    _check_outputs(options)
    settings = config.load(config.find(options.config))
    with closing(Store.if_any(config.state_dir())) as store:
        models = with_own_phrases(load_models(settings), settings, store)
    # The bar would tangle with results on the same terminal.
    hidden = not sys.stderr.isatty() or (options.output is None and sys.stdout.isatty() and options.format != "json")
    return batch.run(partial(_align, models, options), options.files, options.jobs, None if hidden else _bar)


@contextmanager
def _bar(file: str) -> Iterator[batch.Progress]:
    from rich.console import Console  # slow to import, and only a terminal needs it
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(Path(file).name), total=1)
        yield lambda share: bar.update(task, completed=share)


def _align(models: Models, options: Namespace, file: str, printed: TextIO, progress: batch.Progress) -> None:
    """A damaged file gets a whole, valid result for what it does hold, and then its error."""
    aligner, faults, blocks = Aligner(models), list[AwradError](), files.read(file, progress)
    first = next(blocks)  # a file with nothing to read leaves no result

    def pieces() -> Iterator[Piece]:
        yield from aligner.feed(first)
        try:
            for samples in blocks:
                yield from aligner.feed(samples)
        except AwradError as error:
            faults.append(error)
        yield from aligner.finish()

    lexicon, path = models.language.lexicon, _destination(file, options)
    with _output(path) if path else nullcontext(printed) as out:
        (WRITERS | {"html": write_html})[options.format](out, file, segments(pieces(), lexicon), lexicon)
    if faults:
        raise faults[0]


def _destination(file: str, options: Namespace) -> Path | None:
    return options.output / f"{Path(file).stem}.{options.format}" if options.output else None


def _check_outputs(options: Namespace) -> None:
    if options.output is None:
        if len(options.files) > 1 and options.format != "json":
            raise AwradError(f"several files as {options.format} need --output FOLDER")
        return
    for path, times in Counter(_destination(file, options) for file in options.files).items():
        if times > 1:
            raise AwradError(f"{path} would be written for {times} of the files: align them separately")
        if path and path.exists() and not options.force:
            raise AwradError(f"{path} already exists; --force replaces it")


@contextmanager
def _output(path: Path) -> Iterator[TextIO]:
    draft = path.with_name(f".{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", newline="") as out:
            yield out
        draft.replace(path)
    except OSError as error:
        raise AwradError(f"{path}: {error.strerror}") from error
    finally:
        if draft.is_file():
            draft.unlink()
