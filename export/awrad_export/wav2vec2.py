"""Exports a wav2vec2 CTC model through Optimum as int8 ONNX, and checks it against PyTorch."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from awrad import shipped
from awrad.acoustic.choice import mismatch
from awrad.acoustic.model import BLANK_TOKEN, LogProbs
from awrad.acoustic.wav2vec2 import FRAME, SPAN, Wav2Vec2Model
from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError
from awrad.quran.lexicon import Lexicon
from awrad_export import graphs, inputs, parity, torchaudio_stand_in  # noqa: F401
from awrad_export.output import replacing, report

# isort: split
import transformers
from optimum.exporters.onnx import onnx_export_from_model

EXACT = ("/lm_head/",)  # the output's small probabilities do not fit in eight bits
CHECKED_S = 60  # of the speech: attention's memory grows with the square of the length
MIN_CHUNKED = 0.9  # of tokens: a model that needs more context than a window holds is of no use live
WEIGHTS = (["*.safetensors", "*.json"], ["pytorch_model*.bin", "*.json"])


class Original:
    """The PyTorch model, with Transformers' own preprocessing."""

    def __init__(self, model: str) -> None:
        folder = inputs.fetch(model, *WEIGHTS)
        transformers.logging.set_verbosity_error()
        with inputs.expecting(model, "a wav2vec2 CTC model with its config, weights, vocab and preprocessor files"):
            self.net: Any
            self.net, loaded = transformers.Wav2Vec2ForCTC.from_pretrained(
                folder, weights_only=True, output_loading_info=True
            )
            self.extractor = transformers.Wav2Vec2FeatureExtractor.from_pretrained(folder)
            self.tokenizer = transformers.Wav2Vec2CTCTokenizer.from_pretrained(folder)
        if missing := [key for key in loaded["missing_keys"] if "masked_spec_embed" not in key]:  # for training only
            raise AwradError(f"{model}: not a trained wav2vec2 CTC model: it has no {missing[0]}")
        frames = [int(self.net._get_feat_extract_output_lengths(SPAN + n * FRAME)) for n in (0, 1000)]
        if self.extractor.sampling_rate != RATE or frames != [1, 1001]:
            raise AwradError(f"{model}: needs to take {RATE} Hz audio, and give a frame for every {FRAME} samples")
        self.blank: int = self.net.config.pad_token_id

    def tokens(self) -> list[str]:
        """By column. Padding, word breaks, other special tokens and columns without a name are all blank."""
        silent = {*self.tokenizer.all_special_tokens, self.tokenizer.word_delimiter_token}
        names = {index: name for name, index in self.tokenizer.get_vocab().items() if name not in silent}
        names[self.blank] = BLANK_TOKEN
        return [names.get(index, BLANK_TOKEN) for index in range(self.net.config.vocab_size)]

    def logits(self, audio: Samples) -> LogProbs:
        with torch.inference_mode():
            batch = self.extractor(audio, sampling_rate=RATE, return_tensors="pt")
            return np.asarray(self.net(batch.input_values).logits[0].numpy())


def export(original: Original, path: Path, speech: Samples) -> str:
    with replacing(path) as draft:
        with graphs.hushed():
            onnx_export_from_model(
                original.net, draft.parent / "float", task="automatic-speech-recognition", do_validation=False
            )
        graphs.quantise_in_blocks(draft.parent / "float/model.onnx", draft, EXACT)
        graphs.describe(draft, tokens=original.tokens(), normalise=original.extractor.do_normalize)
        return check(original, Wav2Vec2Model(draft), speech[: CHECKED_S * RATE])


def check(original: Original, model: Wav2Vec2Model, speech: Samples) -> str:
    if len(speech) < RATE:
        raise AwradError("too little speech to check parity: give more with --speech")
    whole = parity.check(
        lambda audio: parity.best_path(original.logits(audio), original.blank),
        lambda audio: parity.best_path(model.whole(audio), original.blank),
        speech,
        parity.same_tokens,
    )
    rows = model.whole(speech), parity.streamed(model.stream(), model.chunk, np.pad(speech, (0, model.delay)))
    chunked = parity.same_tokens(*(parity.best_path(log_probs, original.blank) for log_probs in rows))
    if chunked < MIN_CHUNKED:
        raise AwradError(f"in the daemon's chunks the model agrees only {chunked:.1%} with one pass over the speech")
    return f"tokens {whole} in one pass; in chunks they agree {chunked:.2%} with one pass"


def main(options: Namespace) -> None:
    speech, original = inputs.recording(options.speech), Original(options.model)
    report(options.output, export(original, options.output, speech))
    if fault := mismatch(original.tokens(), Lexicon(shipped.LEXICON).tokens):
        print(f"awrad will refuse this model, since {fault}")
