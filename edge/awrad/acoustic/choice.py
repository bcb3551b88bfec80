"""Opens an acoustic model with the back end that it needs, if it speaks our phonemes."""

from collections.abc import Collection
from pathlib import Path

from awrad.acoustic import wav2vec2
from awrad.acoustic.model import BLANK_TOKEN, AcousticModel, StreamingModel, open_session
from awrad.errors import AwradError

SHOWN = 8  # tokens: enough to recognise an alphabet


def open_model(path: Path, phonemes: Collection[str]) -> AcousticModel:
    session = open_session(path)
    chunked = session.get_inputs()[0].name == wav2vec2.INPUT
    model: AcousticModel = wav2vec2.Wav2Vec2Model(path, session) if chunked else StreamingModel(path, session)
    if fault := mismatch(model.tokens, phonemes):
        raise AwradError(f"{path}: {fault}")
    return model


def mismatch(tokens: Collection[str], phonemes: Collection[str]) -> str | None:
    theirs, ours = set(tokens), {BLANK_TOKEN, *phonemes}
    for verb, odd in (("has", sorted(theirs - ours)), ("lacks", sorted(ours - theirs))):
        if odd:
            more = " ..." * (len(odd) > SHOWN)
            return f"its tokens are not the Hafs phonemes: it {verb} {' '.join(odd[:SHOWN])}{more}"
    return None
