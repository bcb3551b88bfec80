"""`awrad align`."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from awrad import config
from awrad.align.aligner import Aligner, Piece
from awrad.align.formats import WRITERS
from awrad.align.segments import segments
from awrad.assembly import load_models, with_own_phrases
from awrad.audio import files
from awrad.errors import AwradError
from awrad.link.player import write_html
from awrad.pipeline import Models
from awrad.program import complain
from awrad.store import Store


def align(options: Namespace) -> int:
    _check_outputs(options)
    settings, status = config.load(config.find(options.config)), 0
    with closing(Store.if_any(config.state_dir())) as store:
        models = with_own_phrases(load_models(settings), settings, store)
    # The bar would tangle with results on the same terminal.
    hidden = not sys.stderr.isatty() or (options.output is None and sys.stdout.isatty() and options.format != "json")
    for file in options.files:
        with Progress(console=Console(stderr=True), transient=True, disable=hidden, redirect_stdout=False) as bar:
            try:
                _align_one(file, models, options, bar)
            except AwradError as error:
                bar.stop()
                complain(error)
                status = 1
    return status


def _align_one(file: str, models: Models, options: Namespace, bar: Progress) -> None:
    """A damaged file gets a whole, valid result for what it does hold, and then its error."""
    task, aligner, faults = bar.add_task(escape(Path(file).name), total=1), Aligner(models), list[AwradError]()
    blocks = files.read(file, lambda share: bar.update(task, completed=share))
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
