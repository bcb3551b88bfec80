"""`awrad align`."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from awrad import config
from awrad.align.aligner import Aligner, Piece
from awrad.align.formats import WRITERS
from awrad.align.segments import segments
from awrad.assembly import load_models
from awrad.audio import files
from awrad.errors import AwradError
from awrad.link.player import write_html
from awrad.pipeline import Models
from awrad.program import complain


def align(options: Namespace) -> int:
    _check_outputs(options)
    models, status = load_models(config.load(config.find(options.config))), 0
    # The bar would tangle with results on the same terminal.
    hidden = not sys.stderr.isatty() or (options.output is None and sys.stdout.isatty() and options.format != "json")
    for file in options.files:
        with Progress(console=Console(stderr=True), transient=True, disable=hidden, redirect_stdout=False) as bar:
            task = bar.add_task(escape(Path(file).name), total=1)
            try:
                _align_one(file, models, options, lambda share, task=task: bar.update(task, completed=share))  # type: ignore[misc]
            except AwradError as error:
                bar.stop()
                complain(error)
                status = 1
    return status


def _align_one(file: str, models: Models, options: Namespace, progress: Callable[[float], None]) -> None:
    """A damaged file gets a whole, valid result for what it does hold, and then its error."""
    aligner, blocks, faults = Aligner(models), files.read(file, progress), list[AwradError]()
    first = next(blocks)  # a file with nothing to read leaves no result

    def pieces() -> Iterator[Piece]:
        yield from aligner.feed(first)
        try:
            for samples in blocks:
                yield from aligner.feed(samples)
        except AwradError as error:
            faults.append(error)
        yield from aligner.finish()

    lexicon = models.language.lexicon
    with _output(_destination(file, options)) as out:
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
def _output(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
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
