import os
import signal
import socket
import subprocess
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
import soxr

from awrad.link import pairing
from awrad.link.broker import free_port
from awrad.store import Store
from support import (
    DEMO_COUNTS,
    DEMO_VERSES,
    Mosquitto,
    Subscriber,
    alsa,
    assert_refused,
    awrad,
    nonzero,
    running,
    wait_for,
    write,
)


@pytest.fixture
def recording(tasbeeh, tmp_path):
    return write(tmp_path / "tasbeeh.wav", tasbeeh)


def test_the_demo_publishes_counts_and_each_word_on_its_own_broker(lexicon, tmp_path):
    with running("demo", stdout=subprocess.PIPE) as demo:
        assert "synthetic" in demo.stderr.readline()
        page, _, secret = demo.stdout.readline().removeprefix("Watch at ").strip().partition("#key=")
        with Subscriber(int(demo.stderr.readline().rpartition(":")[2]), "demo", secret) as phone:
            assert b"<title>Awrad" in build_opener(ProxyHandler({})).open(page).read()
            journal = demo.communicate(timeout=120)[1]
    assert demo.returncode == 0
    assert journal.splitlines() == [*(f"{phrase} +3, today 3" for phrase in DEMO_COUNTS), "recited 112:1-4"]
    assert nonzero(phone.last("counts")["today"]) == DEMO_COUNTS
    followed = [p for p in phone.all("position") if p["state"] == "following"]
    assert [p["word"] for p in followed if p["ayah"] == 4] == [1, 2, 3, 4, 5]
    assert followed[-1]["text"] == lexicon.text(lexicon.verse(112, 4))
    assert (phone.all("status"), phone.last("position")["state"]) == (["online", "offline"], "idle")
    assert not (tmp_path / "xdg").exists()


def test_counts_survive_a_restart(recording, state):
    for today in (3, 6):
        assert f"subhanallah +3, today {today}" in awrad("run", "--input", recording, "--port", free_port()).stderr


def test_an_idle_daemon_writes_nothing_feeds_the_watchdog_and_holds_the_state(state, recording, tmp_path):
    def files():
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in state.iterdir()}

    quiet = write(tmp_path / "quiet.wav", np.random.default_rng(0).normal(0, 1e-3, 200 * 16000))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        env = os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")}
        with running("run", "--input", quiet, "--port", free_port(), env=env) as daemon:
            wait_for(lambda: systemd.recv(99) == b"READY=1")
            before = files()
            assert [systemd.recv(99) for _ in range(3)] == [b"WATCHDOG=1"] * 3
            assert_refused(awrad("run", "--input", recording, "--port", free_port()), "another Awrad daemon")
            daemon.terminate()
            wait_for(lambda: systemd.recv(99) == b"STOPPING=1")
            assert daemon.wait(30) == 0
    assert files() == before


def test_onnx_runtime_keeps_no_device_id_or_telemetry(recording, tmp_path):
    (home := tmp_path / "home").mkdir()
    assert awrad("replay", recording, env={"HOME": str(home), "TMPDIR": str(home)}).returncode == 0
    assert not list(home.iterdir())


def test_a_stop_in_the_middle_of_counting_loses_nothing(state, tasbeeh, tmp_path):
    port, recording = free_port(), write(tmp_path / "long.wav", np.tile(tasbeeh, 20))
    secret = pairing.secret(state)
    with (
        running("run", "--input", recording, "--port", port, "--name", "test") as daemon,
        Subscriber(port, "test", secret) as phone,
    ):
        wait_for(lambda: phone.all("event"))
        daemon.terminate()
        assert daemon.wait(30) == 0
        wait_for(lambda: phone.last("status") == "offline")
    assert Store(state).counts() == nonzero(phone.last("counts")["today"]) != {}


@pytest.mark.parametrize(
    ("broker", "cause"),
    [
        ("http://127.0.0.1", "must begin with"),
        ("", "no host"),
        ("mqtt://me:secret@127.0.0.1:port", "port must be"),
        ("mqtt://me:secret/@127.0.0.1", "percent-encoded"),
        ("mqtt://127.0.0.1:99999", "port must be"),
        ("mqtt://[::1", "malformed"),
        ("mqtt://a..b", "malformed"),
        ("mqtt://me:secret@127.0.0.1:{closed}", "refused"),
    ],
)
def test_a_bad_broker_gets_one_line_without_the_password(tmp_path, broker, cause):
    recording = write(tmp_path / "quiet.wav", np.zeros(8000))
    done = awrad("run", "--input", recording, "--broker", broker.format(closed=free_port()))
    assert_refused(done, cause)
    assert "secret" not in done.stderr


@pytest.mark.parametrize("name", ["a/b", "+", "#", "", "x" * 65])
def test_a_name_cannot_reach_other_topics(recording, name):
    assert_refused(awrad("run", "--input", recording, "--name", name), "the name")


@pytest.mark.system
class TestWithMosquitto:
    def test_totals_are_retained(self, mosquitto, recording):
        assert awrad("run", "--input", recording, "--broker", mosquitto.url, "--name", "test").returncode == 0
        with Subscriber(mosquitto.port) as late:
            assert nonzero(late.last("counts")["today"]) == {"subhanallah": 3}
            assert late.last("status") == "offline"

    def test_a_restarted_broker_gets_the_state_again_and_then_the_last_will(self, mosquitto, tasbeeh, tmp_path):
        recording = write(tmp_path / "long.wav", np.pad(tasbeeh, (0, 90 * 16000)))
        with running("run", "--input", recording, "--broker", mosquitto.url, "--name", "test") as daemon:
            with Subscriber(mosquitto.port) as phone:
                wait_for(lambda: phone.last("counts")["today"]["subhanallah"])
            mosquitto.stop()
            assert "trying again" in daemon.stderr.readline() + daemon.stderr.readline()
            mosquitto.start()
            with Subscriber(mosquitto.port) as phone:
                wait_for(lambda: phone.last("counts")["today"]["subhanallah"] == 3)
                assert phone.last("status") == "online"
                daemon.kill()
                wait_for(lambda: phone.last("status") == "offline")

    def test_passwords(self, tmp_path):
        subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "passwords", "me", "p@ss/word"], check=True)
        broker = Mosquitto(tmp_path, f"password_file {tmp_path / 'passwords'}")
        run = ["run", "--input", write(tmp_path / "quiet.wav", np.zeros(8000)), "--broker"]
        broker.start()
        try:
            assert awrad(*run, broker.url.replace("//", "//me:p%40ss%2Fword@")).returncode == 0
            assert_refused(awrad(*run, broker.url.replace("//", "//me:wrong@")), "Not authorized")
        finally:
            broker.stop()

    def test_a_port_in_use_is_named(self, mosquitto, recording):
        assert_refused(awrad("run", "--input", recording, "--port", mosquitto.port), "already in use")


@pytest.mark.system
class TestWithPortAudio:
    @pytest.mark.parametrize(("rate", "gains"), [(16000, [1]), (48000, [0, 1]), (44100, [1, 1, 1, 1])])
    def test_a_capture_gives_what_a_replay_does(self, mosquitto, demo, tmp_path, rate, gains):
        audio = soxr.resample(np.pad(demo, (16000, 16000 * 30)), 16000, rate)
        (np.outer(audio, gains) * 32767).astype("<i2").tofile(tmp_path / "room.raw")
        env = alsa(
            tmp_path,
            f"""
            pcm.room {{ type file; slave.pcm {{ type null }}; file /dev/null; infile "{tmp_path}/room.raw" }}
            pcm.default {{ type plug; slave {{ pcm room; format S16_LE; rate {rate}; channels {len(gains)} }} }}
            """,
        )
        with (
            Subscriber(mosquitto.port) as phone,
            running("run", "--broker", mosquitto.url, "--name", "test", env=env) as daemon,
        ):
            wait_for(lambda: any(event["type"] == "idle" for event in phone.all("event")))
            daemon.send_signal(signal.SIGTERM)
            assert daemon.wait(30) == 0
            wait_for(lambda: phone.last("status") == "offline")
        assert nonzero(phone.last("counts")["today"]) == DEMO_COUNTS
        assert [f"{e['surah']}:{e['ayah']}" for e in phone.all("event") if e["type"] == "verse"] == DEMO_VERSES

    def test_no_microphone_gets_one_line(self, tmp_path):
        assert_refused(awrad("run", env=alsa(tmp_path, "pcm.default { type hw; card 30 }")), "no microphone found")

    def test_a_wrong_name_lists_the_microphones(self, tmp_path):
        env = alsa(tmp_path, "pcm.desk { type null }\npcm.default { type null }")
        assert_refused(awrad("run", "--microphone", "usb", env=env), "there are: desk")
