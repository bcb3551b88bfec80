import json

import av
import numpy as np
import pytest

from awrad.audio import files
from awrad.audio.samples import Converter
from awrad.errors import AwradError
from support import DEMO_COUNTS, DEMO_VERSES, assert_refused, awrad, counts, encode, replay, verses, write

FORMATS = [
    ("wav", "pcm_s16le", 44100),
    ("wav", "pcm_u8", 8000),
    ("wav", "pcm_s24le", 96000),
    ("wav", "pcm_s32le", 22050),
    ("wav", "pcm_f32le", 16000),
    ("wav", "pcm_f64le", 32000),
    ("flac", "flac", 48000),
    ("mp3", "libmp3lame", 44100),
    ("m4a", "aac", 44100),
    ("opus", "libopus", 48000),
    ("ogg", "libopus", 16000),
    ("webm", "libopus", 48000),
]


def read(path):
    return np.concatenate(list(files.read(path)))


def assert_clean(models, path):
    events = replay(models, read(path))
    assert (counts(events), verses(events)) == (DEMO_COUNTS, DEMO_VERSES)


@pytest.mark.parametrize(("suffix", "codec", "rate"), FORMATS)
def test_every_format_gives_the_same_result_whatever_its_name(models, demo, tmp_path, suffix, codec, rate):
    assert_clean(models, write(tmp_path / f"a.{suffix}", demo, codec, rate).rename(tmp_path / "تسبيح: 1.wav"))


@pytest.mark.parametrize("gain_db", [-45, 20])
def test_a_very_quiet_or_clipped_recording_gives_the_same_result(models, demo, tmp_path, gain_db):
    assert_clean(models, write(tmp_path / "a.wav", np.clip(demo * 10 ** (gain_db / 20), -1, 1)))


@pytest.mark.parametrize(
    ("suffix", "sound", "picture", "pixels", "seconds"),
    [
        ("mp3", "libmp3lame", "mjpeg", "yuvj420p", 1),
        ("mp4", "aac", "mpeg4", "yuv420p", 45),
        ("mkv", "libopus", "mpeg4", "yuv420p", 45),
    ],
)
def test_cover_art_and_video_are_passed_over(models, demo, tmp_path, suffix, sound, picture, pixels, seconds):
    with av.open(path := tmp_path / f"a.{suffix}", "w") as container:
        video = container.add_stream(picture, rate=1, width=64, height=64, pix_fmt=pixels)
        audio = container.add_stream(sound, rate=48000, layout="mono")
        for second in range(seconds):
            image = av.VideoFrame.from_ndarray(np.full((64, 64, 3), second, np.uint8), "rgb24")
            container.mux(video.encode(image))
        container.mux([*video.encode(None), *encode(audio, demo)])
    with av.open(path) as container:
        assert container.streams.video
    assert_clean(models, path)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (1, -1)])
def test_a_dead_or_inverted_channel_changes_nothing(models, demo, tmp_path, gains):
    assert_clean(models, write(tmp_path / "a.wav", np.outer(gains, demo)))


@pytest.mark.parametrize(("suffix", "codec", "rate"), FORMATS)
@pytest.mark.parametrize("share", [0.002, 0.3, 0.8])
def test_a_cut_file_is_named_as_such(tasbeeh, tmp_path, suffix, codec, rate, share):
    path = write(tmp_path / f"a.{suffix}", tasbeeh, codec, rate)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(AwradError, match=r"truncated|cut off"):
        read(path)


def test_a_tag_in_a_windows_code_page_is_no_obstacle(tasbeeh, tmp_path):
    path = write(tmp_path / "a.wav", tasbeeh)
    path.write_bytes(path.read_bytes().replace(b"Lavf", "سورة".encode("cp1256"), 1))
    assert len(read(path)) == len(tasbeeh)


def test_a_wav_recorded_to_a_pipe_is_not_truncated(tasbeeh, tmp_path):
    data = bytearray(write(tmp_path / "a.wav", tasbeeh).read_bytes())
    size = data.index(b"data") + 4
    data[4:8] = data[size : size + 4] = b"\xff\xff\xff\x7f"
    (tmp_path / "a.wav").write_bytes(data)
    assert len(read(tmp_path / "a.wav")) == len(tasbeeh)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.aac", "aac")])
def test_a_length_guessed_from_a_quiet_start_is_not_a_promise(demo, tmp_path, name, codec):
    audio = np.pad(demo, (160_000, 0))
    path = write(tmp_path / name, audio, codec, options={"write_xing": "0", "abr": "1"})
    assert len(read(path)) >= len(audio)


@pytest.mark.parametrize("command", [["replay"], ["run", "--input"]])
@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"some notes\n" * 99, "not an audio file")]
)
def test_a_bad_file_gets_one_line(tmp_path, command, content, cause):
    path = tmp_path / "bad.wav"
    if content is not None:
        path.write_bytes(content)
    assert_refused(awrad(*command, path), cause)


def test_a_bad_file_loses_nothing_of_a_batch(tasbeeh, tmp_path):
    good, cut = write(tmp_path / "good.wav", tasbeeh), write(tmp_path / "cut.wav", np.pad(tasbeeh, (0, 32000)))
    cut.write_bytes(cut.read_bytes()[:-32000])
    done = awrad("replay", "--json", good, tmp_path, cut, good)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(e["file"], e["total"]) for e in events] == [(str(f), n) for f in (good, cut, good) for n in (1, 2, 3)]
    assert done.returncode == 1
    assert [line.split(": ")[-1][:9] for line in done.stderr.splitlines()] == ["Is a dire", "truncated"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("damage", [np.nan, -np.inf, 3e38])
def test_a_damaged_float_costs_nothing(models, tasbeeh, channels, damage):
    frames = np.repeat(tasbeeh[:, None], channels, 1)
    frames[9000] = damage
    assert counts(replay(models, Converter(16000, channels).convert(frames))) == {"subhanallah": 3}
