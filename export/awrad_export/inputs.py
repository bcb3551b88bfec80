"""Reads what a user hands to an export: recordings, checkpoints, and folders on the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from awrad.audio import files
from awrad.audio.samples import Samples
from awrad.errors import AwradError


def recording(path: Path) -> Samples:
    return np.concatenate(list(files.read(path)))


@contextmanager
def expecting(path: Path | str, kind: str) -> Iterator[None]:
    """Unpickling and parsing can raise nearly anything."""
    try:
        yield
    except AwradError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise AwradError(f"{error.filename or path}: {error.strerror}") from error
        raise AwradError(f"{path}: not {kind}") from error


def tensors(path: Path) -> Any:
    import torch

    return torch.load(path, map_location="cpu", weights_only=True)  # anything else can run code


def fetch(model: str, *choices: list[str]) -> Path:
    """A local path as it is. Of a hub id, the first choice of files whose first pattern the repository has."""
    if Path(model).exists():
        return Path(model)
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        for patterns in choices:
            folder = Path(snapshot_download(model, allow_patterns=patterns))  # reads HF_TOKEN, or the saved login
            if any(folder.glob(patterns[0])):
                break
    except (OSError, ValueError) as error:
        raise AwradError(
            f"{model}: no such path, and the Hugging Face hub did not give it (a private model needs HF_TOKEN)"
        ) from error
    return folder
