import gc
from datetime import time
from pathlib import Path

import pytest

from awrad import config
from awrad.errors import AwradError
from awrad.link import address

CONFIGS = Path(__file__).parents[1] / "configs"


def test_settings_saved_on_windows_and_overridden_by_options(tmp_path):
    (tmp_path / "a.toml").write_bytes('\ufeffname = "مسجد"\r\nport = 1884\r\n'.encode())
    assert config.load(tmp_path / "a.toml", port=1885, name=None) == config.Config(name="مسجد", port=1885)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'brokr = "x"', "did you mean 'broker'"),
        (b'port = "1883"', "port must be a whole number"),
        (b"port = true", "port must be a whole number"),
        (b"port = 0", "from 1 to 65535"),
        (b"\nname = home", "line 2"),
        ('name = "a"'.encode("utf-16"), "save it as UTF-8"),
        (b"a = " + b"[" * 9999, "not valid TOML"),
        (b"#" * (2 << 20), "larger than"),
        (b'Microphone = "usb"', "did you mean 'microphone'"),
        (b"tone = True", "line 1.*lower case"),
        ("port = ١٨٨٣".encode(), "line 1.*digits 0-9"),
        ("name = “home”".encode(), "line 1.*straight quotes"),
        (b'day_starts = "4 am"', "day_starts must be a time"),
        (b'day_starts = "24:00"', "day_starts must be a time"),
        (b"day_starts = 04:00:00", "day_starts must be text"),
    ],
    ids=range(15),
)
def test_bad_settings_name_their_cause(tmp_path, content, cause):
    gc.collect()  # or earlier tests' finalisers may run at the depth of the nested case, and fail there
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(AwradError, match=cause):
        config.load(tmp_path / "a.toml")


def test_a_time_may_have_arabic_digits():
    assert config.Config(day_starts="٠٤:٣٠").turn() == time(4, 30)


@pytest.mark.parametrize("example", ["home-broker", "mosque", "no-phone"])
def test_the_examples_are_valid(example):
    settings = config.load(CONFIGS / f"{example}.toml")
    assert settings != config.Config()
    assert address.of(settings).port in (1883, 8883)


def test_the_installed_file_changes_nothing_and_shows_every_setting(tmp_path):
    assert config.load(CONFIGS / "awrad.toml") == config.Config()
    shown = [line[2:] for line in (CONFIGS / "awrad.toml").read_text().splitlines() if " = " in line]
    (tmp_path / "a.toml").write_text("\n".join(shown))
    assert len(vars(config.load(tmp_path / "a.toml"))) == len(shown)


def test_commands_find_the_service_once_it_is_installed(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_STATE_HOME")
    monkeypatch.setattr(config, "SERVICE_STATE", tmp_path / "service")
    monkeypatch.setattr(config, "SERVICE_SETTINGS", CONFIGS / "awrad.toml")
    assert (config.state_dir(), config.find(None)) == (Path.home() / ".local/state/awrad", None)
    (tmp_path / "service").mkdir()
    assert (config.state_dir(), config.find(None)) == (tmp_path / "service", CONFIGS / "awrad.toml")
    monkeypatch.setenv("AWRAD_STATE_DIR", str(tmp_path))
    assert (config.state_dir(), config.find(None)) == (tmp_path, None)
