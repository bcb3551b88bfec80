"""Helpers that several test modules share."""

import json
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


def awrad(*arguments, **options):
    return subprocess.run([AWRAD, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen([AWRAD, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options) as process:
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
    audio = np.atleast_2d(audio).astype(np.float32)
    layout = "mono" if len(audio) == 1 else "stereo"
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(audio), "fltp", layout)
        frame.sample_rate, frame.pts = 16000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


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

    def __init__(self, port, name="test"):
        self.messages, subscribed = [], []
        wait_for(lambda: listens(port))
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe(f"awrad/{name}/#", 1)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _, __, message: self.messages.append(message)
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
