import json
import re

import numpy as np
import pytest

from awrad.acoustic import wav2vec2
from awrad.audio.samples import RATE
from awrad.errors import AwradError
from awrad.pipeline import Models
from support import awrad, write
from voice_support import assert_complaint, export_here, read

pytestmark = pytest.mark.export


def small_model(folder, phonemes, **settings):
    """With the vocabulary of hetchyy/r15_95m, and like it two more columns than names."""
    from awrad_export.wav2vec2 import transformers

    (folder / "vocab.json").write_text(json.dumps({t: i for i, t in enumerate(["[PAD]", "[UNK]", "|", *phonemes])}))
    transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json", unk_token="[UNK]", pad_token="[PAD]").save_pretrained(
        folder
    )
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    sizes = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 128}
    stem = {"conv_dim": (64, 64, 64), "conv_kernel": (160, 2, 2), "conv_stride": (80, 2, 2)}
    positions = {"num_conv_pos_embeddings": 32, "num_conv_pos_embedding_groups": 2}
    config = transformers.Wav2Vec2Config(
        vocab_size=len(phonemes) + 5, layerdrop=0, apply_spec_augment=False, **sizes | stem | positions | settings
    )
    return transformers.Wav2Vec2ForCTC(config)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, lexicon):
    """Learns three generated phrases by heart, each phoneme spread evenly over them: CTC would take far longer."""
    import torch

    from awrad_export import demo, speech

    torch.manual_seed(0)
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("small")
    net = small_model(folder, lexicon.tokens, feat_extract_norm="layer", do_stable_layer_norm=True, conv_bias=True)
    said = [speech.speak(speech.written(phrase), 150) for phrase in demo.DHIKR]
    audio, labels = np.zeros(90 * RATE, np.float32), torch.zeros(90 * RATE // 320, dtype=torch.long)
    at = 0
    while at + len(said[which := rng.integers(3)]) < len(audio):
        audio[at : at + len(said[which])] = said[which]
        columns = [3 + lexicon.tokens.index(phoneme) for word in speech.written(demo.DHIKR[which]) for phoneme in word]
        frames = np.flatnonzero(abs(said[which]) > 0.01)[-1] // 320
        labels[at // 320 :][:frames] = torch.tensor(columns)[torch.arange(frames) * len(columns) // frames]
        at += len(said[which]) + rng.integers(RATE // 2)
    optimiser, steps = torch.optim.AdamW(net.parameters()), 400
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for _ in range(steps):
        starts = rng.integers(len(audio) // 320 - 101, size=4)
        rows = np.stack([audio[start * 320 :][: 100 * 320 + 80] for start in starts]) / audio.std()
        rows = rows * rng.uniform(0.7, 1.5, (4, 1)) + rng.standard_normal(rows.shape) * rng.uniform(0, 0.6, (4, 1)) ** 2
        logits = net(torch.from_numpy(rows).float()).logits.transpose(1, 2)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, torch.stack([labels[s : s + 100] for s in starts])).backward()
        optimiser.step()
        schedule.step()
    net.save_pretrained(folder)
    new = [np.pad(one, (0, RATE // 4)) for one in said for _ in range(4)]
    write(folder / "new.wav", np.concatenate(new))
    assert export_here("wav2vec2", folder, "--output", folder / "small.onnx", "--speech", folder / "new.wav") == 0
    return folder


@pytest.mark.system
def test_a_wav2vec2_with_our_phonemes_counts(trained):
    done = awrad("replay", "--json", "--acoustic-model", trained / "small.onnx", trained / "new.wav")
    totals = {event["phrase"]: event["total"] for event in map(json.loads, done.stdout.splitlines())}
    assert totals == {"subhanallah": 4, "alhamdulillah": 4, "allahuakbar": 4}


@pytest.mark.system
@pytest.mark.parametrize("seed", range(4))
def test_chunks_lose_and_double_no_frame(trained, seed):
    """Each row is replaced by the first sample of its frame, which here is that sample's place in the stream."""
    model, rng = wav2vec2.Wav2Vec2Model(trained / "small.onnx"), np.random.default_rng(seed)
    real = model.whole
    model.whole = lambda audio: audio[:: model.frame][: len(real(audio))]
    ends = np.cumsum(rng.integers(1, 3, 8)) * model.chunk
    places, step = np.arange(ends[-1], dtype=np.float32), model.stream()
    rows = np.concatenate([step(part) for part in np.split(places, ends[:-1])])
    assert np.array_equal(rows, (places[:: model.frame] - model.delay).clip(0))


@pytest.mark.corpus
def test_wav2vec2_base_960h_exports_and_is_refused(shared, tmp_path, capsys):
    speech = write(
        tmp_path / "english.wav", read(shared / "corpus/negatives/english-0.opus")[: 15 * RATE]
    )  # one sentence
    path = tmp_path / "english.onnx"
    assert export_here("wav2vec2", "facebook/wav2vec2-base-960h", "--output", path, "--speech", speech) == 0
    clean, _, chunked = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert clean >= 98
    assert chunked >= 97
    with pytest.raises(AwradError, match=r"english\.onnx: its tokens are not the Hafs phonemes: it has ' A B"):
        Models.load(path)


def test_what_cannot_be_exported_leaves_the_old_model(tmp_path, lexicon, capsys):
    (output := tmp_path / "out/model.onnx").parent.mkdir()
    output.write_text("old")

    def refused(cause, *options):
        assert_complaint(export_here("wav2vec2", tmp_path, "--output", output, *options), capsys, cause)

    refused("not a wav2vec2 CTC model")
    small_model(tmp_path, lexicon.tokens, conv_stride=(80, 2, 1)).save_pretrained(tmp_path)
    refused("a frame for every 320 samples")
    small_model(tmp_path, lexicon.tokens).wav2vec2.save_pretrained(tmp_path)
    refused("it has no lm_head")
    small_model(tmp_path, lexicon.tokens).save_pretrained(tmp_path)
    refused("too few to check parity", "--speech", write(tmp_path / "silence.wav", np.zeros(RATE)))
    assert [path.read_text() for path in output.parent.iterdir()] == ["old"]
