import json
import pickle

import numpy as np
import pytest

from awrad import shipped
from awrad.audio.samples import RATE
from awrad.errors import AwradError
from awrad.voices import gallery_file
from awrad.voices.encoder import Encoder
from awrad.voices.gallery import Gallery
from voice_support import MODELS, assert_complaint, command, export_here

pytestmark = pytest.mark.export

FULL_SIZE = [1024, 1024, 1024, 1024, 3072]  # of speechbrain/spkrec-ecapa-voxceleb


@pytest.fixture(scope="module")
def net():
    from awrad_export import voice_network

    return voice_network.load(MODELS / "voice-encoder.pth")


def encode_batch(net, audio):
    """SpeechBrain's own inference class around the same weights, then the 362-reciter model's normalisation."""
    import torch
    from speechbrain.inference.speaker import EncoderClassifier
    from speechbrain.lobes.features import Fbank
    from speechbrain.processing.features import InputNormalization

    modules = {
        "compute_features": Fbank(n_mels=80),
        "mean_var_norm": InputNormalization(norm_type="sentence", std_norm=False),
        "embedding_model": net.ecapa,
        "classifier": torch.nn.Identity(),
    }
    embedding = EncoderClassifier(modules, {}).encode_batch(torch.from_numpy(audio)[None]).squeeze()
    return torch.nn.functional.normalize(embedding, p=2, dim=0).numpy()


@pytest.mark.parametrize("seed", range(4))
def test_features_and_the_shipped_encoder_match_speechbrain(net, demo, seed):
    import torch

    from awrad_export.voice_network import Features

    rng = np.random.default_rng(seed)
    audio = demo[rng.integers(RATE) : rng.integers(2 * RATE, 20 * RATE)] * 10.0**-seed
    wanted = net.fbank(torch.from_numpy(audio)[None])[0]
    assert (Features(net.fbank)(torch.from_numpy(audio)) - wanted + wanted.mean(0)).abs().max() < 0.05  # dB
    encoder = Encoder(shipped.VOICE_ENCODER)
    assert encoder.fingerprint == net.fingerprint()
    assert encoder.embed(audio) @ encode_batch(net, audio) >= 0.99


def test_the_check_catches_other_weights(demo):
    from awrad_export import ecapa, voice_network

    other = voice_network.load(MODELS / "voice-encoder.pth")
    other.ecapa.mfa.conv.conv.weight.data[:100].neg_()
    with pytest.raises(AwradError, match="only"):
        ecapa.check(other, Encoder(shipped.VOICE_ENCODER), demo[: 3 * RATE])


def test_the_full_size_architecture_from_a_speechbrain_folder(tmp_path, demo, capsys):
    import torch

    from awrad_export.voice_network import VoiceNet

    torch.manual_seed(0)
    net, clips = VoiceNet(FULL_SIZE), demo[: 24 * RATE].reshape(24, RATE)
    for module in net.modules():
        if isinstance(module, torch.nn.BatchNorm1d):
            module.momentum = 1  # without real statistics, random weights give all speech the same embedding
    with torch.no_grad():
        net(torch.from_numpy(clips))
    torch.save(net.eval().ecapa.state_dict(), tmp_path / "embedding_model.ckpt")
    assert export_here("ecapa", tmp_path, "--output", tmp_path / "full.onnx") == 0
    print(capsys.readouterr().out)
    encoder = Encoder(tmp_path / "full.onnx")
    assert min(encoder.embed(clip) @ encode_batch(net, clip) for clip in clips[1:4]) >= 0.99
    assert encoder.embed(clips[1]) @ encoder.embed(clips[20]) < 0.9


def test_a_published_gallery_names_as_its_source_does(tmp_path, net, demo, capsys):
    import soxr
    import torch

    rng = np.random.default_rng(0)
    probes = [soxr.resample(demo[at * RATE :][: 3 * RATE], RATE * rng.uniform(0.7, 1.5), RATE) for at in range(30)]
    embeddings = np.stack([encode_batch(net, probe) for probe in probes])
    centroids = embeddings[rng.integers(30, size=(362, 3))] + rng.standard_normal((362, 3, 192), np.float32) / 15
    centroids = torch.nn.functional.normalize(torch.from_numpy(centroids), dim=2)
    id_to_reciter = {str(index): f"القارئ {index}" for index in rng.permutation(362)}
    weights = torch.load(MODELS / "voice-encoder.pth") | {"classifier.weight": torch.zeros(7205, 192)}
    torch.save(weights, tmp_path / "encoder.pth")
    torch.save(centroids, tmp_path / "centroids.pt")
    (tmp_path / "metadata.json").write_text(json.dumps({"id_to_reciter": id_to_reciter}))

    assert export_here("ecapa", tmp_path, "--output", tmp_path / "reciters.onnx") == 0
    gallery = Gallery(Encoder(tmp_path / "reciters.onnx"), gallery_file.read(tmp_path / "reciters.gallery.json"))
    best = [torch.matmul(centroids, torch.from_numpy(e)).max(dim=1).values.argmax().item() for e in embeddings]
    assert len(set(best)) > 20
    found = [gallery.nearest(gallery.encoder.embed(probe))[0].name for probe in probes]
    assert found == [id_to_reciter[str(index)] for index in best]
    assert command("voices", "load", tmp_path / "reciters.gallery.json") == 0
    assert "loaded 362 voices" in capsys.readouterr().out

    torch.save(centroids[:, :2], tmp_path / "centroids.pt")
    assert_complaint(export_here("ecapa", tmp_path, "--output", tmp_path / "out/bad.onnx"), capsys, "of shape")
    assert not list(tmp_path.glob("out/*"))


def test_a_checkpoint_cannot_run_code(tmp_path, capsys):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    (tmp_path / "encoder.pth").write_bytes(pickle.dumps(Trap(), protocol=2))
    assert_complaint(export_here("ecapa", tmp_path, "--output", tmp_path / "out.onnx"), capsys, "not a checkpoint")
    assert [path.name for path in tmp_path.iterdir()] == ["encoder.pth"]
