import os
from pathlib import Path

import numpy as np
import pytest

from awrad import shipped
from awrad.audio import files
from awrad.pipeline import Models
from support import Mosquitto, Room


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    monkeypatch.delenv("AWRAD_STATE_DIR", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))


@pytest.fixture(scope="session")
def models():
    return Models.load()


@pytest.fixture(scope="session")
def lexicon(models):
    return models.language.lexicon


@pytest.fixture(scope="session")
def demo():
    return np.concatenate(list(files.read(shipped.DEMO)))


@pytest.fixture(scope="session")
def tasbeeh(demo):
    """The demo's first phrase, three times."""
    return demo[: round(5.6 * 16000)]


@pytest.fixture(scope="session")
def shared():
    return Path(os.environ["AWRAD_SHARED"])


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path)
    broker.start()
    yield broker
    broker.stop()


@pytest.fixture
def state(private_state, tmp_path, monkeypatch):
    monkeypatch.setenv("AWRAD_STATE_DIR", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def room(state, tmp_path):
    room = Room(tmp_path)
    yield room
    room.unplug()
