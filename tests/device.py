"""A real daemon with a recording for a microphone, and the clients that talk to it."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright

from awrad import state
from awrad.link import pairing
from awrad.link.address import LOOPBACK
from awrad.link.broker import free_port
from support import AWRAD, Subscriber, listens, wait_for, write

PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True, "locale": "en-GB"}


class Device:
    """It starts paused, so that nothing is heard before someone is watching; then it hears `audio`, and silence."""

    def __init__(self, folder, audio=(), settings="", broker=None, name="test", silence_s=240):
        folder.mkdir(exist_ok=True)
        self.name, self.state, self.log = name, folder / "state", folder / "log"
        self.port, self.page_port = broker.port if broker else free_port(), free_port()
        self.env = os.environ | {"AWRAD_STATE_DIR": str(self.state)}
        self.settings = folder / "awrad.toml"
        where = f'broker = "{broker.url}"' if broker else f"port = {self.port}"
        self.settings.write_text(f'name = "{name}"\n{where}\npage_port = {self.page_port}\n{settings}')
        self._recording = write(folder / "heard.wav", np.pad(audio, (8000, silence_s * 16000)))

    def start(self):
        state.set_paused(self.state, True)
        with self.log.open("a") as log:
            command = [AWRAD, "run", "--input", self._recording, "--config", self.settings]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        wait_for(lambda: self.process.poll() is not None or (listens(self.page_port) and self.secret))
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self):
        self.process.terminate()
        status = self.process.wait(60)
        assert (status, "Traceback" in self.log.read_text()) == (0, False), self.log.read_text()

    @property
    def secret(self):
        return pairing.read(self.state)

    def link(self, wall=False):
        return pairing.link(LOOPBACK, self.page_port, self.secret, wall)

    def remote(self):
        remote = Remote(self.port, self.name, self.secret)
        wait_for(lambda: remote.last("status") == "online" and remote.last("health")["microphone"] != "starting")
        return remote

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


class Remote(Subscriber):
    def __init__(self, port, name, password):
        super().__init__(port, name, password)
        self._topic = f"awrad/{name}/command"

    def publish(self, payload, **options):
        self._client.publish(self._topic, payload, **{"qos": 1} | options).wait_for_publish(60)

    def send(self, payload, **options):
        """Returns the reply."""
        before = len(self.all("reply"))
        self.publish(payload, **options)
        wait_for(lambda: len(self.all("reply")) > before)
        return self.last("reply")

    def ask(self, command, **fields):
        return self.send(json.dumps({"id": secrets.token_hex(4), "command": command, **fields}))

    def do(self, command, **fields):
        reply = self.ask(command, **fields)
        assert reply["ok"], reply
        return reply["result"]

    def today(self, phrase="subhanallah"):
        return self.last("counts")["today"].get(phrase)


@contextmanager
def chromium():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        assert program, "chromium is not on the PATH"
        browser = playwright.chromium.launch(executable_path=program, args=[*quiet, "--no-first-run", "--disable-gpu"])
        yield browser
        browser.close()
