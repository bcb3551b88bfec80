"""Real PortAudio and a real broker, coming and going."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from awrad.audio import microphone
from awrad.link.broker import free_port
from awrad.store import Store
from support import Subscriber, alsa, awrad, nonzero, running, wait_for, write

pytestmark = pytest.mark.system


@pytest.fixture
def speech(tasbeeh, tmp_path):
    """With the hiss of a real microphone around it."""
    audio = np.pad(tasbeeh, (16000, 32000))
    return write(tmp_path / "speech.wav", audio + np.random.default_rng(0).normal(0, 3e-4, len(audio)))


def service(mosquitto, room):
    return running("run", "--wait", "--broker", mosquitto.url, "--name", "test", "--microphone", "ROOM", env=room.env)


def becomes(phone, *states):
    wait_for(lambda: phone.last("health")["microphone"] in states)


def test_the_microphone_and_the_broker_come_late_vanish_and_return(mosquitto, room, speech, state):
    mosquitto.stop()
    with service(mosquitto, room) as daemon:
        wait_for(lambda: "trying again" in daemon.stderr.readline())
        mosquitto.start()
        with Subscriber(mosquitto.port) as phone, ThreadPoolExecutor() as pool:
            becomes(phone, "missing")
            room.plug_in()
            becomes(phone, "listening")
            speaking = pool.submit(room.play, speech)
            wait_for(lambda: phone.last("counts")["today"]["subhanallah"])
            mosquitto.stop()
            speaking.result()
        mosquitto.start()
        with Subscriber(mosquitto.port) as phone:
            wait_for(lambda: phone.last("counts")["today"]["subhanallah"] == 3)
            room.unplug()
            becomes(phone, "missing")
            room.plug_in()
            becomes(phone, "listening")
            room.play(speech)
            wait_for(lambda: Store(state).counts() == {"subhanallah": 6})
            assert nonzero(phone.last("counts")["today"]) == {"subhanallah": 6}
            assert phone.last("status") == "online"
            daemon.kill()
            wait_for(lambda: phone.last("status") == "offline")
        wait_for(lambda: not room.recorders())


def test_a_pause_closes_the_microphone_and_survives_a_restart(mosquitto, room, speech):
    room.plug_in()
    with Subscriber(mosquitto.port) as phone:
        with service(mosquitto, room):
            becomes(phone, "listening")
            assert room.recorders() == 1
            assert "paused" in awrad("pause").stdout
            becomes(phone, "paused")
            wait_for(lambda: not room.recorders())
        wait_for(lambda: phone.last("status") == "offline")
        with service(mosquitto, room):
            wait_for(lambda: phone.last("status") == "online")
            room.play(speech)
            assert (phone.last("health")["microphone"], room.recorders()) == ("paused", 0)
            visit = awrad("doctor", "--broker", mosquitto.url, "--name", "test", env=room.env).stdout
            assert "stays closed" in visit
            assert "the daemon's microphone is paused" in visit
            awrad("resume")
            becomes(phone, "listening")
            room.play(speech)
            wait_for(lambda: phone.last("counts")["today"]["subhanallah"] == 3)


def test_not_a_sample_is_lost_between_the_device_and_the_pipeline(tasbeeh, tmp_path, monkeypatch):
    monkeypatch.setenv("ALSA_CONFIG_PATH", device(tmp_path, tasbeeh)["ALSA_CONFIG_PATH"])
    with closing(microphone.capture("desk")) as blocks:
        heard = np.concatenate(list(islice(blocks, 50)))[microphone.LEAD :]
    assert np.array_equal(heard * 32768, np.fromfile(tmp_path / "in.raw", "<i2", len(heard)))


def device(folder, audio):
    (np.tile(np.clip(audio, -1, 1), 9) * 32767).astype("<i2").tofile(folder / "in.raw")
    return alsa(
        folder,
        f"""
        pcm.desk {{ type plug; slave {{ format S16_LE; rate 16000; channels 1; pcm {{
            type file; slave.pcm {{ type null }}; file "{folder}/out.raw"; infile "{folder}/in.raw" }} }} }}
        """,
    )


@pytest.mark.parametrize(
    ("gain", "hiss", "advice"),
    [
        (0.5, 1e-3, "All is well"),
        (0, 0, "only zeros"),
        (20, 0, "it clips"),
        (0.005, 0, "very quiet"),
        (0, 0.01, "stood"),
    ],
)
def test_the_doctor_judges_the_microphone(tasbeeh, tmp_path, gain, hiss, advice):
    audio = gain * tasbeeh + np.random.default_rng(0).normal(0, hiss, len(tasbeeh))
    done = awrad("doctor", "--port", free_port(), env=device(tmp_path, audio))
    assert 'microphone = "desk"' in done.stdout
    assert advice in done.stdout
    assert (done.returncode, done.stderr) == (advice != "All is well", "")


def test_the_doctor_names_every_fault_in_one_visit(state, tmp_path):
    state.mkdir()
    (state / "awrad.sqlite").write_bytes(b"damaged" * 999)
    (tmp_path / "a.toml").write_text(f'led = "{tmp_path}/none"')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        env = alsa(tmp_path, "")
        done = awrad("doctor", "--config", tmp_path / "a.toml", "--port", taken.getsockname()[1], env=env)
    faults = [line for line in done.stdout.splitlines() if line.startswith("FIX")]
    causes = ["no microphone found", "already in use", "not a database", "cannot light"]
    assert all(cause in line for cause, line in zip(causes, faults, strict=True))


def test_the_tone_is_soft_and_brief(tasbeeh, tmp_path):
    (tmp_path / "a.toml").write_text('tone = true\nspeaker = "desk"')
    done = awrad("doctor", "--config", tmp_path / "a.toml", "--port", free_port(), env=device(tmp_path, tasbeeh))
    assert "played the tone" in done.stdout
    played = np.fromfile(tmp_path / "out.raw", "<i2") / 32768
    assert 0.1 < played.max() < 0.2
    assert np.ptp(np.flatnonzero(played)) < 16000 / 2
    assert abs(np.abs(np.fft.rfft(played, 16000)).argmax() - 660) < 5
