"""Helpers that several test modules share."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import paho.mqtt.client as paho

from awrad.events import Count, Verse
from awrad.link.broker import free_port
from awrad.pipeline import Pipeline

AWRAD = str(Path(sys.executable).with_name("awrad"))
DEMO_COUNTS = {"subhanallah": 3, "alhamdulillah": 3, "allahuakbar": 3}
DEMO_VERSES = ["112:1", "112:2", "112:3", "112:4"]


def replay(models, audio):
    pipeline = Pipeline(models)
    return pipeline.feed(audio) + pipeline.finish()


def counts(events):
    totals = Counter()
    for event in events:
        if isinstance(event, Count):
            totals[event.phrase] += event.delta
    return nonzero(totals)


def nonzero(totals):
    return {phrase: n for phrase, n in totals.items() if n}


def verses(events):
    return [f"{event.surah}:{event.ayah}" for event in events if isinstance(event, Verse)]


def command_line(arguments):
    """No test opens a port to the network, or the usual one for the page."""
    private = ["--bind", "127.0.0.1", "--page-port", free_port()] if arguments[0] in ("run", "doctor") else []
    return [AWRAD, *map(str, [arguments[0], *private, *arguments[1:]])]


def awrad(*arguments, **options):
    return subprocess.run(command_line(arguments), capture_output=True, text=True, timeout=300, **options)


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen(command_line(arguments), stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def assert_refused(done, cause):
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1, done.stderr
    assert cause in done.stderr


def write(path, audio, codec="pcm_s16le", rate=16000, options=None):
    """`audio` is 16 kHz: mono, or one row for each of two channels."""
    layout = "mono" if len(np.atleast_2d(audio)) == 1 else "stereo"
    with av.open(path, "w", options=options) as container:
        container.mux(encode(container.add_stream(codec, rate=rate, layout=layout), audio))
    return path


def encode(stream, audio):
    if stream.codec_context.name == "aac":
        stream.codec_context.options = {"aac_coder": "fast"}  # the default can take minutes
    rows = np.ascontiguousarray(np.atleast_2d(audio), np.float32)
    frame = av.AudioFrame.from_ndarray(rows, "fltp", stream.codec_context.layout)
    frame.sample_rate, frame.pts = 16000, 0
    return [*stream.encode(frame), *stream.encode(None)]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Subscriber:
    """Records what is published under `awrad/NAME/`."""

    def __init__(self, port, name="test", password=None, pattern=None):
        self.messages, subscribed = [], []
        wait_for(lambda: listens(port))
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe(pattern or f"awrad/{name}/#", 1)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _, __, message: self.messages.append(message)
        if password:
            client.username_pw_set("awrad", password)
        client.connect("127.0.0.1", port)
        client.loop_start()
        wait_for(lambda: subscribed)

    def all(self, topic):
        texts = [m.payload.decode() for m in self.messages if m.topic.endswith(f"/{topic}")]
        return texts if topic == "status" else list(map(json.loads, texts))

    def last(self, topic):
        wait_for(lambda: self.all(topic))
        return self.all(topic)[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        self._config.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n")

    def start(self):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self._process = subprocess.Popen([program, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(lambda: listens(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()


def alsa(folder, devices):
    """An environment in which ALSA knows only these devices."""
    absent = "" if "pcm.default" in devices else "pcm.default { type hw; card 30 }\n"  # PortAudio needs the name
    (folder / "alsa.conf").write_text(absent + devices)
    return os.environ | {"ALSA_CONFIG_PATH": str(folder / "alsa.conf")}


class Room:
    """A PulseAudio server of our own, which ALSA offers as the real-time device `room` while it runs."""

    def __init__(self, folder):
        self._socket = folder / "socket"
        self.env = alsa(folder, f'pcm.room {{ type pulse; server "unix:{self._socket}" }}') | {
            "PULSE_SERVER": f"unix:{self._socket}",
            "HOME": str(folder),
            "XDG_RUNTIME_DIR": str(folder),
        }
        self._server = None

    def plug_in(self, prompt=True):
        """A `prompt` one delivers every 50 ms, so `play` is heard at once; otherwise as seldom as a client asks."""
        self._socket.unlink(missing_ok=True)
        modules = [
            f"module-null-sink norewinds={prompt:d}",
            f"module-native-protocol-unix auth-anonymous=1 socket={self._socket}",
        ]
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"]
        self._server = subprocess.Popen(
            command + [f"--load={module}" for module in modules], env=self.env, stderr=subprocess.DEVNULL
        )
        wait_for(self._socket.exists)

    def unplug(self):
        if self._server:
            self._server.kill()
            self._server.wait()

    def play(self, path):
        subprocess.run(["paplay", path], env=self.env, check=True, timeout=120)

    def recorders(self):
        command = ["pactl", "list", "short", "source-outputs"]
        return len(subprocess.check_output(command, env=self.env).splitlines())
