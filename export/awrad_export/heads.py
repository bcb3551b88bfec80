"""Fetches keyword heads from the Hugging Face hub, and the two feature models that they read."""

import logging
import shutil
from argparse import Namespace
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from huggingface_hub import HfApi

from awrad.dhikr.head_features import FILES
from awrad.dhikr.heads import NAME, Heads
from awrad.dhikr.phrases import built_in
from awrad.errors import AwradError
from awrad_export.output import replacing

RELEASE = "https://github.com/dscripka/openWakeWord/releases/download/v0.5.1"  # where openwakeword 0.6.0 gets them
TIMEOUT_S = 30  # without a byte: the connection is dead


def fetch_heads(repository: str, folder: Path) -> None:
    api = HfApi()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # or it logs every retry
    try:
        for name in api.list_repo_files(repository):
            if NAME.fullmatch(name) and Path(name).name == name:
                shutil.copyfile(api.hf_hub_download(repository, name, cache_dir=folder.parent / "hub"), folder / name)
    except Exception as error:  # the client also passes on those of whichever HTTP library its version uses
        cause = str(error).strip().partition("\n")[0]
        raise AwradError(f"{repository}: cannot download from {api.endpoint}: {cause}") from error
    if not any(folder.iterdir()):
        raise AwradError(f"{repository}: holds no tasbeeh_PHRASE.onnx or dhikr_PHRASE_FRAMES.onnx")


def fetch_features(source: str, folder: Path) -> None:
    """`source` is a URL or a folder."""
    base = source.rstrip("/") if "://" in source else Path(source).resolve().as_uri()
    for name in FILES:
        try:
            with urlopen(f"{base}/{name}", timeout=TIMEOUT_S) as reply:
                model = reply.read()
        except (OSError, HTTPException, ValueError) as error:
            raise AwradError(f"{source}: cannot fetch {name}: {getattr(error, 'reason', error)}") from error
        (folder / name).write_bytes(model)


def main(options: Namespace) -> None:
    with replacing(options.output) as draft:
        if options.output.exists() and any(options.output.iterdir()):
            raise AwradError(f"{options.output}: not empty; remove it, or choose another --output")
        draft.mkdir()
        fetch_heads(options.repository, draft)
        fetch_features(options.features or RELEASE, draft)
        heads = Heads(draft, built_in()).heads
    for head in heads:
        print(f"{head.phrase}: {head.frames} frames, threshold {head.threshold}")
    print(f'To count with them, put heads = "{options.output.resolve()}" in the config file.')
