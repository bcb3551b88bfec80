import json
import re

import numpy as np
import pytest
import soxr

from awrad.audio.samples import RATE
from awrad.pipeline import Models
from awrad.voices.encoder import Encoder
from support import DEMO_COUNTS, DEMO_VERSES, counts, replay, verses, write
from voice_support import MODELS, assert_complaint, export_here

pytestmark = pytest.mark.export


def losses(capsys):
    return map(float, re.search(r"loss ([\d.]+) before, ([\d.]+) after", capsys.readouterr().out).groups())


@pytest.fixture(scope="module")
def labelled(tmp_path_factory, demo):
    folder = tmp_path_factory.mktemp("training")
    for voice, speed in (("low", 1), ("high", 1.1)):
        (folder / "raw" / voice).mkdir(parents=True)
        write(folder / "raw" / voice / "ikhlas.wav", soxr.resample(demo, speed * RATE, RATE))
    assert export_here("label", folder / "raw", "--output", folder / "set") == 0
    return folder / "set"


def test_labels_are_the_text_of_what_was_recited(labelled, models, lexicon):
    from awrad_export.speech import verse
    from awrad_export.training import shards

    index = json.loads((labelled / "low--ikhlas.wav.json").read_text())
    clips = dict(zip([clip["ref"] for clip in index], shards.by_voice(shards.read(labelled))["low"], strict=True))
    for ayah, words in ((1, 4), (3, 4), (4, 5)):
        clip = clips[f"112:{ayah}:1-112:{ayah}:{words}"]
        assert clip.label == [phoneme for word in verse(lexicon, 112, ayah) for phoneme in word]
        assert verses(replay(models, clip.audio)) == [f"112:{ayah}"]


@pytest.mark.parametrize("chunk", [8, 16, 32])
def test_training_hears_what_streaming_hears(demo, chunk):
    import torch

    from awrad_export import network, parity, phonemes
    from awrad_export.training import augment, batched

    net, audio = network.load(MODELS / "phoneme-net.pt"), demo[: 2 * batched.BLOCK * network.HOP]
    with torch.no_grad():
        whole = batched.logits(net, augment.log_mel(batched.power_spectrum(torch.from_numpy(audio)[None])), chunk)
    streamed = parity.streamed(phonemes.torch_stream(net), chunk * phonemes.FRAME, audio)
    assert np.abs(whole[0].softmax(-1).numpy() - np.exp(streamed)).max() < 1e-3


def test_the_echo_is_as_long_at_any_pace(monkeypatch):
    import torch

    from awrad_export.training import augment

    for step in ("change_voice", "add_talker", "add_microphone", "log_mel", "mask"):
        monkeypatch.setattr(augment, step, lambda power, *_: power)
    audio, frames, rung = torch.nn.functional.pad(torch.randn(16, 4800), (0, 36160)), torch.full((16,), 256.0), []
    for pace in (1, 3):
        torch.manual_seed(0)
        dry = augment.change_pace(augment.power_spectrum(audio), frames, frames / pace, 256).sum(2)
        torch.manual_seed(0)
        wet = augment.augment(audio, frames, frames / pace, 256, audio[0]).sum(2)
        rung.append(((wet > dry.amax(1, keepdim=True) / 1000) & (dry == 0)).sum().item())
    assert rung[0] > 100
    assert rung[1] == pytest.approx(rung[0], rel=0.2)


def test_the_second_talker_is_quieter_and_never_alone():
    import torch

    from awrad_export.training.augment import add_talker

    torch.manual_seed(0)
    power = torch.rand(32, 50, 201) * torch.logspace(-2, 2, 32)[:, None, None]
    power[-1] = 0
    added = (add_talker(power, 1) - power).sum((1, 2))
    decibels = 10 * torch.log10(added / power.sum((1, 2)))[1:-1]
    assert -20.01 < decibels.min() < decibels.max() < -6.99
    assert added[-1] == 0


def test_a_phoneme_fine_tune_lowers_the_loss_exports_and_runs(labelled, tmp_path, demo, capsys):
    checkpoint, model = tmp_path / "tuned.pt", tmp_path / "tuned.onnx"
    start = ["--start", MODELS / "phoneme-net.pt"]
    assert export_here("train-phonemes", labelled, *start, "--steps", 8, "--rows", 2, "--output", checkpoint) == 0
    before, after = losses(capsys)
    assert after < before
    assert export_here("phonemes", checkpoint, "--output", model) == 0
    events = replay(Models.load(model), demo)
    assert (counts(events), verses(events)) == (DEMO_COUNTS, DEMO_VERSES)


@pytest.mark.parametrize("seed", range(3))
def test_a_stand_in_needs_only_the_rank_that_its_inputs_have(seed):
    import torch

    from awrad_export.training.light import low_rank

    torch.manual_seed(seed)
    linear, x = torch.nn.Linear(64, 192).requires_grad_(False), torch.randn(4000, 15) @ torch.randn(15, 64)
    inputs, wanted = torch.nn.functional.pad(x, (0, 1), value=1).double(), linear(x)
    enough, too_few = ((low_rank(linear, inputs.T @ inputs, n)(x) - wanted).norm() / wanted.norm() for n in (16, 12))
    assert enough < 0.001 < 0.01 < too_few


def test_an_export_with_stand_ins_hears_the_demo_either_way(labelled, tmp_path, demo, capsys, monkeypatch):
    from awrad_export.training import light

    monkeypatch.setattr(light, "BATCHES", 4)
    checkpoint, model = MODELS / "phoneme-net.pt", tmp_path / "light.onnx"
    assert export_here("phonemes", checkpoint, "--light", labelled, "--output", model) == 0
    assert "light phonemes agree" in capsys.readouterr().out
    models = Models.load(model)
    assert not np.array_equal(*(models.acoustic.stream()(demo[RATE : RATE + 5120], mode) for mode in (False, True)))
    events = replay(models, demo)
    assert (counts(events), verses(events)) == (DEMO_COUNTS, DEMO_VERSES)


def test_training_can_start_from_whisper(labelled, tmp_path, capsys):
    import torch

    from awrad_export import network
    from awrad_export.training.whisper import start, transformers

    sizes = {"d_model": 64, "encoder_layers": 3, "encoder_attention_heads": 1, "encoder_ffn_dim": 256}
    whisper = transformers.WhisperModel(transformers.WhisperConfig(decoder_layers=0, **sizes))
    whisper.save_pretrained(tmp_path)
    net, _ = start(str(tmp_path), ["<blank>"])
    assert torch.equal(net.layers[2].qkv.weight[64:128], whisper.encoder.layers[2].self_attn.k_proj.weight)
    assert (
        export_here("train-phonemes", labelled, "--start", tmp_path, "--steps", 20, "--output", tmp_path / "a.pt") == 0
    )
    before, after = losses(capsys)
    assert after < before
    assert network.load(tmp_path / "a.pt").width == 64


def test_a_voice_fine_tune_lowers_the_loss_and_is_another_encoder(labelled, tmp_path, capsys):
    from awrad import shipped

    checkpoint, start = tmp_path / "tuned.pth", ["--start", MODELS / "voice-encoder.pth"]
    assert export_here("train-voices", labelled, *start, "--steps", 12, "--rows", 4, "--output", checkpoint) == 0
    before, after = losses(capsys)
    assert after < before
    assert export_here("ecapa", checkpoint, "--output", tmp_path / "tuned.onnx") == 0
    assert Encoder(tmp_path / "tuned.onnx").fingerprint != Encoder(shipped.VOICE_ENCODER).fingerprint


def test_a_bad_training_set_is_refused_in_one_line(tmp_path, tasbeeh, capsys):
    def refused(cause):
        status = export_here(
            "train-phonemes", tmp_path, "--start", MODELS / "phoneme-net.pt", "--output", tmp_path / "x"
        )
        assert_complaint(status, capsys, cause)

    refused("holds no labelled clips")
    (index := tmp_path / "a.json").write_text("[{}]")
    refused("needs one recording")
    write(tmp_path / "a.wav", tasbeeh)
    refused("not a list of clips")
    clip = {"voice": "v", "group": "pro", "label": "a", "start": 0, "samples": 100}
    for change, cause in (({"start": 10**6}, "not in the recording"), ({"label": "p"}, "'p'"), ({}, "two or more")):
        index.write_text(json.dumps([clip | change]))
        refused(cause)
    assert_complaint(export_here("label", tmp_path), capsys, "for each reciter")
