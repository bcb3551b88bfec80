"""The installer under a scratch root, the unit, and the package on the Pi's processor."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from awrad import shipped
from awrad.link import site
from support import awrad

PROJECT = Path(__file__).parents[1]
UNIT = PROJECT / "systemd/awrad.service"

pytestmark = pytest.mark.system


def run(*command, **env):
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.skipif(os.geteuid() != 0, reason="the installer needs root")
def test_install_upgrade_and_remove_keep_data_and_settings(tmp_path):
    def install(*arguments, **env):
        env = {"DESTDIR": str(root), "PYTHON": sys.executable, "SUDO_USER": "pi"} | env
        return run(PROJECT / "scripts/install", *arguments, **env)

    def works():
        return "112:4" in run(root / "usr/local/bin/awrad", "replay", shipped.DEMO).stdout

    root = tmp_path / "root"
    (root / "etc").mkdir(parents=True)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\npi:x:1000:1000::/home/pi:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\naudio:x:29:\npi:x:1000:\n")
    settings, data = root / "etc/awrad/awrad.toml", root / "var/lib/awrad"
    enabled = root / "etc/systemd/system/multi-user.target.wants/awrad.service"
    assert (done := install()).returncode == 0, done.stderr
    assert f"#key={(data / 'secret').read_text()}" in done.stdout
    page = next(root.glob("opt/awrad/current/lib/*/site-packages/awrad/link/page"))
    assert {path.name for path in page.rglob("*")} == {path.name for path in site.FOLDER.rglob("*")}
    groups = {
        name: (int(n), members)
        for name, _, n, members in (g.split(":") for g in (root / "etc/group").read_text().split())
    }
    assert (groups["audio"][1], groups["awrad"][1]) == ("awrad", "pi")
    owners = [(path.stat().st_gid, path.stat().st_mode & 0o7777) for path in (settings, data, data / "secret")]
    assert owners == [(groups["awrad"][0], 0o640), (groups["awrad"][0], 0o2770), (groups["awrad"][0], 0o640)]
    assert enabled.is_symlink()

    settings.write_text('name = "mine"')
    (data / "awrad.sqlite").write_text("mine")
    first = (root / "opt/awrad/current").resolve()
    assert "nothing was changed" in install(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(tmp_path)).stderr
    assert works()
    assert install().returncode == 0
    assert works()
    assert [path != first for path in root.glob("opt/awrad/release-*")] == [True]

    assert install("--remove").returncode == 0
    assert not any(map(os.path.lexists, (enabled, root / "opt/awrad", root / "usr/local/bin/awrad")))
    assert (settings.read_text(), (data / "awrad.sqlite").read_text()) == ('name = "mine"', "mine")


def test_the_unit_is_clean_and_hardened_but_allows_alsa(tmp_path):
    text = UNIT.read_text()
    (unit := tmp_path / UNIT.name).write_text(text.replace("/opt/awrad/current", sys.prefix))
    done = run("systemd-analyze", "verify", unit)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit).returncode == 0
    assert "DeviceAllow=char-alsa rw" in text
    assert "PrivateDevices" not in text


def test_a_pi_s_processor_gives_the_same_events(tmp_path):
    def events(done):
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    arguments = ["replay", "--json", shipped.DEMO]
    there = events(run(PROJECT / "scripts/aarch64", tmp_path / "arm64", *arguments))
    shutil.rmtree(tmp_path / "arm64")
    here = events(awrad(*arguments))
    assert len(there) == len(here) > 0
    for emulated, native in zip(there, here, strict=True):
        assert emulated == pytest.approx(native, abs=0.05)  # the two round int8 products differently
