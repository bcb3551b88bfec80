"""`awrad enrol`, `awrad identify` and `awrad voices`."""

import json
import logging
from argparse import Namespace
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Any, TextIO

import numpy as np

from awrad import batch, config, shipped
from awrad.acoustic.model import AcousticModel, StreamingModel
from awrad.assembly import voice_encoder
from awrad.audio import files, microphone
from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError
from awrad.store import Store
from awrad.voices import gallery_file
from awrad.voices.encoder import SHORTEST_S, Encoder, average
from awrad.voices.gallery import Gallery, check_encoder
from awrad.voices.speech import speech_in
from awrad.voices.voice import CENTROIDS, KIND, Voice, checked_name

LEAST_S = 10  # of speech to enrol: less makes a voice that is seldom recognised
MICROPHONE_S = 30  # of speech to enrol from the microphone
WAIT_S = 120  # for that much speech
FILE_S = 300  # of speech are taken from each file: more changes nothing, and memory stays flat
FEW = 3  # names shown for a recording

log = logging.getLogger(__name__)


def enrol(options: Namespace) -> None:
    settings = config.load(config.find(options.config), microphone=options.microphone)
    name, encoder = checked_name(options.name), Encoder(options.encoder or voice_encoder(settings))
    voice = Voice(encoder.fingerprint, np.zeros((0, encoder.size), np.float32))
    if name in (stored := _stored()):
        voice = check_encoder(name, Voice.from_bytes(name, stored[name]), encoder)
    model = StreamingModel(shipped.PHONEME_MODEL)
    if options.files:
        speech = np.concatenate([_speech_of(file, model) for file in options.files])
    else:
        with closing(microphone.capture(settings.microphone)) as source:
            log.info("recite, and say some dhikr, until this stops: about %d seconds", MICROPHONE_S)
            speech = _first(MICROPHONE_S, speech_in(_until(WAIT_S, source), model))
    if len(speech) < LEAST_S * RATE:
        raise AwradError(f"heard {len(speech) / RATE:.1f} s of speech; enrolling needs {LEAST_S} s, and 30 s is better")
    # One crop more than there are centroids tells an enrolled voice from a published gallery's.
    _change({name: voice.with_more(encoder.embed_crops(speech, CENTROIDS + 1)).to_bytes()})
    print(f"{name}: {'added' if name in stored else 'enrolled from'} {len(speech) / RATE:.0f} s of speech")


def identify(options: Namespace) -> int:
    settings = config.load(config.find(options.config))
    if not (gallery := Gallery.load(_stored(), options.encoder or voice_encoder(settings))):
        raise AwradError("nobody is enrolled with this encoder: run awrad enrol NAME FILE...")
    model = StreamingModel(shipped.PHONEME_MODEL)

    def identify_one(file: str, out: TextIO, _: batch.Progress) -> None:
        found = _identified(gallery, _speech_of(file, model))
        nearest = ", ".join(f"{match['name']} {match['score']:.2f}" for match in found["nearest"])
        line = f"{file}: {found['name'] or 'unknown'} ({nearest or 'too little speech'})"
        print(json.dumps({"file": file, **found}) if options.json else line, file=out)

    return batch.run(identify_one, options.files, workers=1)  # minutes of speech are held for each file


def show(options: Namespace) -> None:
    if not (stored := _stored()):
        log.info("nobody is enrolled: run awrad enrol NAME FILE...")
    for name, data in stored.items():
        try:
            print(f"{name}\tencoder {Voice.from_bytes(name, data).encoder}")
        except AwradError as error:
            print(f"{name}\t{error}")


def rename(options: Namespace) -> None:
    stored, new = _stored(), checked_name(options.new)
    old = _enrolled(options.name, stored)
    if new in stored:
        raise AwradError(f"{new!r} is already enrolled")
    _change({old: None, new: stored[old]})


def forget(options: Namespace) -> None:
    stored = _stored()
    _change({_enrolled(name, stored): None for name in options.names})


def load(options: Namespace) -> None:
    stored = _stored()
    voices = {name: voice.to_bytes() for name, voice in gallery_file.read(options.gallery).items()}
    if taken := [name for name, data in voices.items() if stored.get(name, data) != data]:
        raise AwradError(f"{taken[0]!r} is already enrolled: rename or forget that voice first")
    _change(dict(voices))
    print(f"loaded {len(voices)} voices")


def _identified(gallery: Gallery, speech: Samples) -> dict[str, Any]:
    if len(speech) < SHORTEST_S * RATE:
        return {"name": None, "score": 0.0, "nearest": []}
    nearest = gallery.nearest(average(gallery.encoder.embed_crops(speech)), FEW)
    return {"name": gallery.name_of(nearest[0]), "score": nearest[0].score, "nearest": [m._asdict() for m in nearest]}


def _speech_of(file: str, model: AcousticModel) -> Samples:
    return _first(FILE_S, speech_in(files.read(file), model))


def _first(seconds: float, blocks: Iterable[Samples]) -> Samples:
    return np.concatenate([np.zeros(0, np.float32), *_until(seconds, blocks)])


def _until(seconds: float, blocks: Iterable[Samples]) -> Generator[Samples, None, None]:
    for block in blocks:
        yield block
        if (seconds := seconds - len(block) / RATE) <= 0:
            return


def _enrolled(name: str, stored: dict[str, bytes]) -> str:
    if (name := checked_name(name)) not in stored:
        raise AwradError(f"{name!r} is not enrolled; awrad voices lists those who are")
    return name


def _stored() -> dict[str, bytes]:
    with closing(Store(config.state_dir())) as store:
        return store.items(KIND)


def _change(changes: dict[str, bytes | None]) -> None:
    with closing(Store(config.state_dir())) as store:
        store.change_items(KIND, changes)
