"""Helpers for the tests of voices and of exports."""

import json
import subprocess
from pathlib import Path

import numpy as np

from awrad.audio import files
from awrad.cli import parser
from awrad.pipeline import Pipeline
from awrad.program import execute
from awrad.voices.speech import speech_in
from awrad.voices.voice import CENTROIDS, Voice
from support import AWRAD

MODELS = Path(__file__).parents[1] / "models"


def command(*arguments):
    """Runs a voice command in this process, and gives its exit status."""
    return execute(parser(), list(map(str, arguments)))


def export(*arguments, **options):
    return subprocess.run([f"{AWRAD}-export", *map(str, arguments)], capture_output=True, text=True, **options)


def export_here(*arguments):
    """Spares the seconds that importing PyTorch takes."""
    from awrad_export.cli import main

    return main(list(map(str, arguments)))


def assert_complaint(status, capsys, cause):
    error = capsys.readouterr().err
    assert (status, error.count("\n")) == (1, 1), error
    assert cause in error


def read(path):
    return np.concatenate(list(files.read(path)))


def cases(shared, name):
    every = map(json.loads, (shared / "corpus/manifest.jsonl").read_text().splitlines())
    return [case | {"path": shared / "corpus" / case["file"]} for case in every if case["set"] == name]


def voice_of(audio, models, encoder):
    speech = np.concatenate(list(speech_in([audio], models.acoustic)))
    return Voice(encoder.fingerprint, encoder.embed_crops(speech, CENTROIDS + 1))


def hear(models, audio, gallery, only=None):
    pipeline = Pipeline(models, gallery, only)
    return pipeline.feed(audio) + pipeline.finish()
