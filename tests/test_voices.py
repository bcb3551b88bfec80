import json
import os
import subprocess

import numpy as np
import pytest
import soxr

from awrad import config, shipped
from awrad.acoustic.hearing import Heard
from awrad.audio.samples import RATE
from awrad.errors import AwradError
from awrad.events import Count, Reciter
from awrad.pipeline import Models, Pipeline
from awrad.store import Store
from awrad.voices import gallery_file
from awrad.voices.encoder import Encoder, unit
from awrad.voices.gallery import Gallery
from awrad.voices.voice import MAX_CROPS, Voice
from awrad.voices.watcher import Watcher
from support import AWRAD, DEMO_COUNTS, DEMO_VERSES, counts, replay, verses, write
from voice_support import assert_complaint, command, hear, voice_of

GAP = np.zeros(3 * RATE, np.float32)


@pytest.fixture(scope="module")
def encoder():
    return Encoder(shipped.VOICE_ENCODER)


@pytest.fixture(scope="module")
def child(demo):
    """The demo's words in a higher voice."""
    return soxr.resample(demo, 1.35 * RATE, RATE)


@pytest.fixture(scope="module")
def voices(models, encoder, demo, child):
    return {"man": voice_of(demo, models, encoder), "child": voice_of(child, models, encoder)}


@pytest.fixture(scope="module")
def both(encoder, voices):
    return Gallery(encoder, voices)


@pytest.fixture(scope="module")
def alone(encoder, voices):
    return Gallery(encoder, {"man": voices["man"]})


def names(events):
    return [event.name for event in events if isinstance(event, Reciter)]


def stored():
    return Store(config.state_dir()).items("voice")


def store(**items):
    Store(config.state_dir()).change_items("voice", items)


def test_a_change_of_reciter_is_noticed_and_nothing_else_changes(models, both, alone, demo, child):
    audio = np.concatenate([demo, child, GAP, demo])
    events = hear(models, audio, both)
    assert [name for name in names(events) if name] == ["man", "child", "man"]
    assert [event for event in events if not isinstance(event, Reciter)] == replay(models, audio)
    assert names(hear(models, audio, alone)) == ["man", None, "man"]


def test_the_name_lapses_after_a_long_silence(models, both, tasbeeh):
    assert names(hear(models, np.concatenate([tasbeeh, *[GAP] * 6, tasbeeh]), both)) == ["man", None, "man"]


@pytest.mark.parametrize("gallery", ["both", "alone"])
def test_only_my_voice_is_followed_and_counted(models, demo, child, gallery, request):
    audio = np.concatenate([child, GAP, demo, GAP, child])
    assert sum(counts(replay(models, audio)).values()) > 20
    events = hear(models, audio, request.getfixturevalue(gallery), "man")
    assert (counts(events), verses(events)) == (DEMO_COUNTS, DEMO_VERSES)
    first = next(index for index, event in enumerate(events) if isinstance(event, Count))
    assert names(events[:first])[-1] == "man"


@pytest.mark.parametrize("seed", range(4))
def test_events_do_not_depend_on_block_sizes(models, both, tasbeeh, child, seed):
    rng, only = np.random.default_rng(seed), [None, "man"][seed % 2]
    audio = np.concatenate([tasbeeh, GAP[: rng.integers(len(GAP))], child[: 8 * RATE]])
    pipeline, cuts = Pipeline(models, both, only), np.sort(rng.integers(0, len(audio), 9**seed))
    events = [event for block in np.split(audio, cuts) for event in pipeline.feed(block)] + pipeline.finish()
    assert "man" in names(events)
    assert events == hear(models, audio, both, only)


@pytest.mark.parametrize("seed", range(8))
def test_the_watcher_gives_every_chunk_back_in_order_and_soon(both, demo, child, seed):
    rng, size, given = np.random.default_rng(seed), 5120, []
    watcher = Watcher(both, "man")
    posteriors = np.zeros((16, 28), np.float32)
    sources = [demo, child, rng.standard_normal(len(demo), np.float32), None]
    script = [source for _ in range(20) for source in [sources[rng.integers(4)]] * rng.choice([1, 3, 8, 20, 60])]
    for index, source in enumerate(script):
        samples, rows = (GAP, None) if source is None else (np.roll(source, -index * size), posteriors)
        heard = Heard(index * size, (index + 1) * size, np.zeros(16), -60, rows, samples[:size])
        given += [item.start for item in watcher.hear(heard, 0) if isinstance(item, Heard)]
        assert (index - len(given)) * size < 61 * RATE
    given += [item.start for item in watcher.finish(0) if isinstance(item, Heard)]
    assert given == [index * size for index in range(len(script))]


def test_naming_is_shed_and_taken_up_again_while_listening(models, both, demo):
    pipeline, heard = Pipeline(models, both), []
    for level, part in zip([0, 1, 0], np.array_split(demo, 3), strict=True):
        pipeline.economise(level)
        heard.append(pipeline.feed(part))
    assert list(map(names, heard)) == [["man"], [None], ["man"]]
    events = [event for part in heard for event in part] + pipeline.finish()
    assert (counts(events), verses(events)) == (DEMO_COUNTS, DEMO_VERSES)


def test_only_my_voice_is_never_shed_nor_left_without_its_voice(models, both, alone, child):
    pipeline = Pipeline(models, both, "man")
    pipeline.economise(2)
    with pytest.raises(AwradError, match="not enrolled"):
        Pipeline(models, None, "man")
    assert not counts(pipeline.feed(child) + pipeline.finish())
    with pytest.raises(AwradError, match="'child'"):
        Pipeline(models, alone, "child")


def test_no_encoder_is_opened_while_nobody_is_enrolled(tmp_path):
    assert Gallery.load({}, tmp_path / "absent.onnx") is None


@pytest.mark.parametrize("seed", range(5))
def test_centroids_find_a_voice_in_each_of_its_rooms(seed):
    rng = np.random.default_rng(seed)
    rooms = unit(rng.standard_normal(192, np.float32) + rng.standard_normal((3, 192), np.float32))
    crops = unit(np.repeat(rooms, rng.integers(4, 20, 3), 0))
    crops = rng.permutation(unit(crops + rng.standard_normal(crops.shape, np.float32) / 50))
    voice = Voice.from_bytes("a", Voice("f" * 16, crops).to_bytes())
    assert np.array_equal(voice.crops, crops)
    assert (rooms @ voice.centroids().T).max(1).min() > 0.95
    assert len(voice.with_more(np.tile(crops, (9, 1))).crops) == MAX_CROPS


def test_format_1_stays_readable():
    voice = Voice.from_bytes("a", b"\x010123456789abcdef\x02\x00" + b"\x00\x00\x80\x3f\x00\x00\x00\x00")
    assert (voice.encoder, voice.crops.tolist()) == ("0123456789abcdef", [[1, 0]])


def test_voices_that_cannot_be_used_are_left_out_and_kept(voices, caplog, capsys):
    good = voices["man"].to_bytes()
    foreign = Voice("0" * 16, voices["man"].crops).to_bytes()
    store(good=good, foreign=foreign, later=b"\x02" + good[1:], cut=good[:-1], empty=b"")
    before = stored()
    assert Gallery.load(before).names == ["good"]
    assert "4 of 5 voices are left out" in caplog.text
    for name, cause in (("foreign", "belongs to the encoder 0000"), ("later", "later release"), ("cut", "damaged")):
        assert_complaint(command("enrol", name, shipped.DEMO), capsys, cause)
    assert stored() == before


def test_enrol_identify_rename_and_forget(tmp_path, demo, child, capsys):
    name = "عبد الله '; --"
    late, other = write(tmp_path / "late.wav", demo[20 * RATE :]), write(tmp_path / "child.wav", child)
    assert command("enrol", name, write(tmp_path / "early.wav", demo[: 20 * RATE])) == 0
    capsys.readouterr()
    assert command("identify", late, other, write(tmp_path / "quiet.wav", GAP), "--json") == 0
    found = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [line["name"] for line in found] == [name, None, None]
    assert found[0]["nearest"] == [{"name": name, "score": found[0]["score"]}]

    size = len(stored()[name])
    assert command("enrol", name, shipped.DEMO) == command("enrol", "child", other) == 0
    assert len(stored()[name]) > size
    assert_complaint(command("voices", "rename", name, "child"), capsys, "already enrolled")
    assert_complaint(command("voices", "forget", "child", "nobody"), capsys, "'nobody' is not enrolled")
    assert command("voices", "rename", name, "father") == command("voices", "forget", "child") == command("voices") == 0
    assert [line.split("\t")[0] for line in capsys.readouterr().out.splitlines()] == ["father"]
    assert command("identify", tmp_path / "absent.wav", late) == 1
    assert "late.wav: father (father 0." in capsys.readouterr().out


def test_bad_input_is_refused_in_one_line(tmp_path, tasbeeh, capsys):
    hiss = np.random.default_rng(0).standard_normal(20 * RATE) / 50
    for arguments, cause in [
        (["enrol", "a", write(tmp_path / "short.wav", tasbeeh)], "enrolling needs 10 s"),
        (["enrol", "a", write(tmp_path / "hiss.wav", hiss)], "enrolling needs 10 s"),
        (["enrol", "a", shipped.DEMO, tmp_path / "absent.wav"], "No such file"),
        (["enrol", "a\nb", shipped.DEMO], "on one line"),
        (["enrol", " ", shipped.DEMO], "1 to 100"),
        (["enrol", "a", shipped.DEMO, "--encoder", shipped.PHONEME_MODEL], "not a voice encoder"),
        (["identify", shipped.DEMO], "nobody is enrolled"),
        (["voices", "load", shipped.DEMO], "not a gallery"),
    ]:
        assert_complaint(command(*arguments), capsys, cause)
    assert not stored()
    with pytest.raises(AwradError, match="not an acoustic model"):
        Models.load(shipped.VOICE_ENCODER)


def test_a_gallery_never_replaces_an_enrolled_voice(tmp_path, voices, capsys):
    gallery_file.write(tmp_path / "gallery.json", voices)
    store(man=voices["child"].to_bytes())
    assert_complaint(command("voices", "load", tmp_path / "gallery.json"), capsys, "'man' is already enrolled")
    assert list(stored()) == ["man"]
    assert command("voices", "forget", "man") == command("voices", "load", tmp_path / "gallery.json") == 0
    assert Gallery.load(stored()).names == ["man", "child"]


@pytest.mark.system
def test_enrolling_from_the_microphone(tmp_path, demo, models):
    (np.tile(soxr.resample(demo, RATE, 44_100), 3).repeat(2) * 32767).astype("<i2").tofile(tmp_path / "in.raw")
    (tmp_path / ".asoundrc").write_text(
        f'pcm.tape {{ type file; slave.pcm null; file /dev/null; infile "{tmp_path}/in.raw"; format raw }}\n'
        "pcm.!default { type plug; slave { pcm tape; format S16_LE; rate 44100; channels 2 } }\n"
    )
    arguments = [AWRAD, "enrol", "man"]
    done = subprocess.run(
        arguments, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True, timeout=120
    )
    assert "enrolled from 30 s" in done.stdout, done.stderr
    assert names(hear(models, demo, Gallery.load(stored()))) == ["man"]


@pytest.mark.parametrize("arguments", [["enrol", "a"], ["identify"]])
def test_the_settings_choose_the_encoder_unless_the_option_does(arguments, voices, tmp_path, capsys):
    store(man=voices["man"].to_bytes())
    (tmp_path / "a.toml").write_text('voice_encoder = "typo.onnx"')
    arguments = [*arguments, shipped.DEMO, "--config", tmp_path / "a.toml"]
    assert_complaint(command(*arguments), capsys, "typo.onnx")
    assert command(*arguments, "--encoder", shipped.VOICE_ENCODER) == 0
