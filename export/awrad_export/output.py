"""An export either succeeds whole or leaves the old file as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from awrad.errors import AwradError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path in a scratch folder, which is moved to `path` if the block ends well."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
            draft = Path(folder, path.name)
            yield draft
            draft.replace(path)
    except OSError as error:
        raise AwradError(f"{path}: {error.strerror}") from error


def report(path: Path, facts: str) -> None:
    print(f"{path}: {path.stat().st_size / 1e6:.2f} MB; {facts}")
