import sys

import numpy as np
import pytest

from awrad import shipped
from awrad.acoustic.model import StreamingModel
from awrad.audio import files
from awrad.errors import AwradError
from awrad.pipeline import Models
from support import DEMO_COUNTS, DEMO_VERSES, assert_refused, counts, replay, verses
from voice_support import MODELS, export

pytestmark = pytest.mark.export


@pytest.fixture(scope="module")
def net():
    from awrad_export import network

    return network.load(MODELS / "phoneme-net.pt")


def test_a_fresh_export_hears_the_demo(models, demo, tmp_path):
    done = export("phonemes", MODELS / "phoneme-net.pt", "--output", tmp_path / "net.onnx")
    assert "agree with PyTorch" in done.stdout, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["net.onnx"]
    events = replay(Models(StreamingModel(tmp_path / "net.onnx"), models.language), demo)
    assert (counts(events), verses(events)) == (DEMO_COUNTS, DEMO_VERSES)


@pytest.mark.corpus
def test_the_shipped_model_agrees_with_pytorch_on_learners(shared, net, models):
    from awrad_export import phonemes

    speech = np.concatenate(list(files.read(shared / "corpus/clips/learner-090-0.opus")))
    assert "agree" in phonemes.check(net, models.acoustic, np.tile(speech, 2))


def test_the_parity_check_catches_other_weights(models, demo):
    from awrad_export import network, phonemes

    other = network.load(MODELS / "phoneme-net.pt")
    other.layers[3].up.weight.data.neg_()
    with pytest.raises(AwradError, match="only"):
        phonemes.check(other, models.acoustic, demo)


@pytest.mark.corpus
def test_streaming_matches_the_network_as_it_was_trained(shared, demo, monkeypatch):
    import torch

    from awrad_export import network, parity, phonemes

    monkeypatch.syspath_prepend(shared / "recipe")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    import model as trained

    audio, checkpoint = demo[: 2 * 40960], shared / "models/phoneme-net.pt"
    with torch.no_grad():
        mel = trained.log_mel(trained.power_spectrum(torch.from_numpy(audio)[None]), trained.mel_filters())
        wanted = trained.load(checkpoint)[0](mel)[0].softmax(-1).numpy()
    ours = parity.streamed(phonemes.torch_stream(network.load(checkpoint)), 5120, audio)
    assert np.abs(np.exp(ours) - wanted).max() < 1e-3


def test_a_bad_checkpoint_leaves_the_old_model(tmp_path):
    (tmp_path / "net.onnx").write_text("old")
    assert_refused(export("phonemes", shipped.DEMO, "--output", tmp_path / "net.onnx"), "not a checkpoint")
    assert (tmp_path / "net.onnx").read_text() == "old"


def test_the_shipped_lexicon_is_what_the_exporter_builds(tmp_path):
    assert export("lexicon", "--output", tmp_path / "quran.npz").returncode == 0
    with np.load(tmp_path / "quran.npz") as built, np.load(shipped.LEXICON) as kept:
        assert built.files == kept.files
        assert all(np.array_equal(built[name], kept[name]) for name in kept.files)


@pytest.mark.system
def test_the_demo_can_be_made_again(models, tmp_path):
    assert export("demo", "--output", tmp_path / "demo.opus").returncode == 0
    events = replay(models, np.concatenate(list(files.read(tmp_path / "demo.opus"))))
    assert (counts(events), verses(events)) == (DEMO_COUNTS, DEMO_VERSES)
