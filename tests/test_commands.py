import asyncio
import json
import socket
import subprocess
import time

import numpy as np
import pytest

from awrad import shipped
from awrad.daemon import TICK_S
from awrad.link import requests
from awrad.link.broker import free_port
from awrad.link.group import Group
from awrad.store import Store
from device import Device
from support import Mosquitto, Subscriber, assert_refused, awrad, listens, wait_for, write

HASBUNALLAH = "حَسْبُنَا اللَّهُ وَنِعْمَ الْوَكِيلُ"
GROUP = 'group = "a/+/#<b>"\ngroup_phrase = "subhanallah"\ngroup_target = 100'


def progress(remote):
    return remote.last("counts")["routines"]["after_prayer"]["phrases"]["subhanallah"]["count"]


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    with Device(tmp_path_factory.mktemp("idle")) as device:
        yield device


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"", "JSON object"),
        (b"\xff", "JSON object"),
        ("[]", "JSON object"),
        ("[" * 4000, "JSON object"),
        ('{"command": "bookmark", "name": "\\ud800", "surah": 1, "ayah": 1}', "JSON object"),
        (" " * 5000, "at most 4096 bytes"),
        ({}, "name the command"),
        ({"command": ["pause"]}, "name the command"),
        ({"command": "resum"}, "did you mean 'resume'"),
        ({"command": "resume", "id": 1}, "id must be"),
        ({"command": "resume", "now": True}, "unknown field 'now'"),
        ({"command": "adjust", "phrase": "subhanallah"}, "delta is missing"),
        ({"command": "adjust", "phrase": "subhanallah", "delta": True}, "whole number"),
        ({"command": "adjust", "phrase": "subhanallah", "delta": 10**30}, "delta must be"),
        ({"command": "adjust", "phrase": "subhanallah", "delta": -1}, "below zero"),
        ({"command": "adjust", "phrase": "#", "delta": 1}, "no phrase"),
        ({"command": "undo", "phrase": "subhanallah"}, "nothing to undo"),
        ({"command": "expect", "surah": 115, "ayah": 1}, "no surah"),
        ({"command": "expect", "surah": 112, "ayah": 1, "word": 0}, "4 words"),
        ({"command": "bookmark", "name": " ", "surah": 1, "ayah": 1}, "name must be"),
        ({"command": "bookmark", "name": "a", "surah": 1, "ayah": 8}, "7 verses"),
        ({"command": "remove_bookmark", "name": "a"}, "no bookmark"),
        ({"command": "discard", "sitting": 10**30}, "no such sitting"),
        ({"command": "history", "skip": -1}, "skip must be"),
        ({"command": "add_phrase", "phrase": "a/+", "text": HASBUNALLAH}, "must be up to"),
        ({"command": "add_phrase", "phrase": "a", "text": "<script>"}, "a: "),
        ({"command": "teach", "phrase": "a"}, "not listening"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_bad_command_gets_an_error_and_changes_nothing(idle, payload, cause):
    with idle.remote() as remote:
        before = (idle.state / "awrad.sqlite").read_bytes()
        reply = remote.send(json.dumps(payload) if isinstance(payload, dict) else payload)
        assert not reply["ok"]
        assert cause in reply["error"]
        assert {m.topic for m in remote.messages if not m.retain} <= {
            "awrad/test/reply",
            "awrad/test/health",
            "awrad/test/level",
        }
        assert ((idle.state / "awrad.sqlite").read_bytes(), (idle.state / "paused").exists()) == (before, True)


def test_a_flood_is_refused_in_part(monkeypatch):
    monkeypatch.setattr(requests, "PER_S", 0.001)
    acted = []

    async def count():
        acted.append(1)

    async def flood():
        desk = requests.Requests({"count": count})
        return [json.loads(await desk.obey(b'{"command": "count"}')) for _ in range(100)]

    assert "too many" in asyncio.run(flood())[-1]["error"]
    assert len(acted) == requests.BURST


def test_corrections_act_once_and_outlast_a_restart(tmp_path, tasbeeh):
    with Device(tmp_path, tasbeeh) as device, device.remote() as remote:
        remote.do("resume")
        wait_for(lambda: remote.today() == 3)
        remote.do("pause")
        once = json.dumps({"id": "x", "command": "adjust", "phrase": "subhanallah", "delta": 31})
        assert remote.send(once) == remote.send(once, qos=2)
        assert (remote.today(), progress(remote), remote.last("event")["type"]) == (34, 33, "target")
        remote.do("adjust", phrase="subhanallah", delta=-2)
        assert remote.do("reset", phrase="subhanallah") == {"removed": 32}
        assert (remote.today(), progress(remote)) == (0, 0)
        remote.do("undo", phrase="subhanallah")
        assert (remote.today(), progress(remote)) == (32, 32)
        assert not remote.ask("undo", phrase="subhanallah")["ok"]
    with device, device.remote() as remote:
        assert remote.today() == 32


def test_discarding_a_sitting_takes_its_corrections_with_it(tmp_path):
    with Device(tmp_path) as device, device.remote() as remote:
        remote.do("adjust", phrase="subhanallah", delta=10)
    with device, device.remote() as remote:
        remote.do("reset", phrase="subhanallah")
        remote.do("adjust", phrase="subhanallah", delta=2)
        present, earlier = remote.do("history")["sittings"]
        remote.do("discard", sitting=earlier["id"])
        assert (remote.today(), progress(remote)) == (2, 2)
        assert not remote.ask("undo", phrase="subhanallah")["ok"]
        remote.do("discard", sitting=present["id"])
        assert (remote.today(), progress(remote)) == (0, 0)
        remote.do("adjust", phrase="subhanallah", delta=1)
        assert [sitting["counts"] for sitting in remote.do("history")["sittings"]] == [1]
    assert Store(device.state).counts() == {"subhanallah": 1}


def test_a_pause_holds_though_it_cannot_be_saved(tmp_path):
    with Device(tmp_path) as device, device.remote() as remote:
        remote.do("resume")
        (device.state / "paused").symlink_to(tmp_path / "gone/paused")
        remote.do("pause")
        wait_for(lambda: "only until a restart" in device.log.read_text())
        time.sleep(2 * TICK_S)  # the daemon looks at the disk again
        wait_for(lambda: remote.last("health")["microphone"] == "paused")
        remote.do("resume")
        wait_for(lambda: remote.last("health")["microphone"] == "listening")


def test_phrases_are_added_switched_off_and_taught(tmp_path, tasbeeh):
    def phrase(id):
        return next((phrase for phrase in remote.last("phrases")["phrases"] if phrase["id"] == id), None)

    with Device(tmp_path, np.pad(tasbeeh, (8 * 16000, 0))) as device, device.remote() as remote:
        remote.do("add_phrase", phrase="حسبنا", text=HASBUNALLAH)
        remote.do("switch_phrase", phrase="salawat", on=False)
        assert (phrase("حسبنا")["text"], remote.today("حسبنا")) == (HASBUNALLAH, 0)
        assert (phrase("salawat")["off"], remote.today("salawat")) == (True, None)
        remote.do("remove_phrase", phrase="حسبنا")
        assert phrase("حسبنا") is None
        remote.do("resume")
        wait_for(lambda: remote.last("health")["microphone"] == "listening")
        remote.do("teach", phrase="subhanallah")
        wait_for(lambda: remote.last("lesson")["state"] != "listening")
        assert remote.last("lesson") == {"phrase": "subhanallah", "state": "learned", "error": None}
        assert (phrase("subhanallah")["taught"], remote.today()) == (True, 0)


def test_a_group_leaves_out_other_days_other_groups_and_nonsense():
    group, counts = Group("me", "family", "salawat", 100), {"day": "2027-03-01", "today": {"salawat": 5}}
    share = group.share(counts)
    faults = [{"day": "2027-02-28"}, {"group": "class"}, {"phrase": "x"}, {"count": -1}, {"count": "9"}, {"day": []}]
    for device, fault in enumerate([{}, *faults]):
        group.hear(f"awrad/{device}/share", json.dumps(share | fault).encode())
    group.hear("awrad/me/share", json.dumps(share | {"count": 50}).encode())
    group.hear("awrad/broken/share", b"[")
    assert (group.state(counts)["total"], group.state(counts)["members"]) == (10, {"0": 5, "me": 5})
    group.hear("awrad/0/share", b"")
    assert group.state(counts)["total"] == 5


@pytest.mark.system
class TestWithMosquittoTools:
    def test_the_manuals_examples_work_on_the_embedded_broker(self, tmp_path):
        with Device(tmp_path) as device:
            login = ["-h", "127.0.0.1", "-p", str(device.port), "-u", "awrad", "-P", device.secret]
            plus = '{"id": "1", "command": "adjust", "phrase": "subhanallah", "delta": 1}'
            subprocess.run(["mosquitto_pub", *login, "-q", "1", "-t", "awrad/test/command", "-m", plus], check=True)
            read = ["mosquitto_sub", *login, "-t", "awrad/+/counts", "-C", "1", "-W", "60"]
            wait_for(lambda: json.loads(subprocess.check_output(read))["today"]["subhanallah"] == 1)

    def test_a_retained_command_does_not_act_at_the_start(self, mosquitto, tmp_path):
        plus = '{"command": "adjust", "phrase": "subhanallah", "delta": 1}'
        where = ["-h", "127.0.0.1", "-p", str(mosquitto.port), "-t", "awrad/test/command"]
        subprocess.run(["mosquitto_pub", *where, "-q", "1", "-r", "-m", plus], check=True)
        with Device(tmp_path / "device", broker=mosquitto) as device, device.remote() as remote:
            assert "at most" in remote.send(" " * 100_000)["error"]
            assert not remote.all("wall")
            remote.do("adjust", phrase="subhanallah", delta=5)
            assert remote.today() == 5

    def test_home_assistant_is_told_of_each_entity_and_its_template_reads_the_state(self, mosquitto, tmp_path):
        from jinja2 import Template

        def entity(id):
            wait_for(lambda: any(m.topic.endswith(f"/{id}/config") for m in home.messages))
            return json.loads([m for m in home.messages if m.topic.endswith(f"/{id}/config")][-1].payload or "null")

        def shown(id):
            message = remote.last(entity(id)["state_topic"].rpartition("/")[2])
            return Template(entity(id)["value_template"]).render(value_json=message)

        with (
            Device(tmp_path / "device", broker=mosquitto, name="main.hall") as device,
            device.remote() as remote,
            Subscriber(mosquitto.port, pattern="homeassistant/#") as home,
        ):
            remote.do("adjust", phrase="subhanallah", delta=33)
            assert json.loads(shown("target"))["event_type"] == "target"
            assert Template(entity("target")["value_template"]).render(value_json={"type": "count"}) == ""
            remote.do("expect", surah=2, ayah=255)
            assert [shown(id) for id in ("count_subhanallah", "verse", "pause")] == ["33", "2:255 (idle)", "ON"]
            assert remote.send(entity("pause")["payload_off"])["ok"]
            wait_for(lambda: shown("pause") == "OFF")
            remote.do("switch_phrase", phrase="salawat", on=False)
            wait_for(lambda: entity("count_salawat") is None)
            assert not any("." in m.topic for m in home.messages)

    def test_a_group_adds_up_only_those_who_joined(self, mosquitto, tmp_path):
        def device(name, settings):
            return Device(tmp_path / name, settings=settings, broker=mosquitto, name=name)

        with device("a", GROUP) as a, device("b", GROUP) as b, a.remote() as first:
            with b.remote() as second:
                first.do("adjust", phrase="subhanallah", delta=7)
                second.do("adjust", phrase="subhanallah", delta=30)
                second.do("adjust", phrase="subhanallah", delta=-1)
                wait_for(lambda: first.last("group")["total"] == second.last("group")["total"] == 36)
            b.stop()
            b.settings.write_text(b.settings.read_text().replace(GROUP, ""))
            b.start()
            wait_for(lambda: first.last("group")["members"] == {"a": 7})

    @pytest.mark.parametrize(("scheme", "protocol"), [("mqtts", "mqtt"), ("wss", "websockets")])
    def test_tls_is_verified(self, tmp_path, monkeypatch, scheme, protocol):
        key, certificate = tmp_path / "key", tmp_path / "certificate"
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        tls = f"protocol {protocol}\nsocket_domain ipv4\ncertfile {certificate}\nkeyfile {key}"
        # Mosquitto 2.0.11 does not start with a WebSocket listener alone.
        broker = Mosquitto(tmp_path, f"allow_anonymous true\n{tls}\nlistener {free_port()} 127.0.0.1")
        run = ["run", "--input", write(tmp_path / "quiet.wav", [0] * 16000), "--broker"]
        broker.start()
        try:
            assert_refused(awrad(*run, broker.url.replace("mqtt", scheme)), "CERTIFICATE_VERIFY_FAILED")
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
            assert awrad(*run, broker.url.replace("mqtt", scheme)).returncode == 0
        finally:
            broker.stop()


def test_a_restore_or_an_erase_leaves_nothing_to_undo(tmp_path):
    with Device(tmp_path) as device, device.remote() as remote:
        remote.do("adjust", phrase="subhanallah", delta=20)
        remote.do("history")  # it is saved by now
        assert awrad("history", "backup", tmp_path / "backup", env=device.env).returncode == 0
        for change, today in ((["restore", tmp_path / "backup"], 20), (["erase", "--yes"], 0)):
            remote.do("reset", phrase="subhanallah")
            assert awrad("history", *change, env=device.env).returncode == 0
            assert "nothing to undo" in remote.ask("undo", phrase="subhanallah")["error"]
            assert (remote.today(), progress(remote), remote.last("counts")["sitting"]["subhanallah"]) == (today, 0, 0)


def test_a_routine_waits_for_its_phrase_and_spoils_no_other(tmp_path):
    with Device(tmp_path, settings="[targets.evening]\nhasb = 2") as device, device.remote() as remote:
        remote.do("add_phrase", phrase="hasb", text=HASBUNALLAH)
        remote.do("adjust", phrase="hasb", delta=2)
        routines = remote.last("counts")["routines"]
    assert {name: r["complete"] for name, r in routines.items()} == {
        "after_prayer": False,
        "istighfar": False,
        "evening": True,
    }


def test_a_damaged_store_is_set_aside_although_it_held_the_only_voice(tmp_path):
    device = Device(tmp_path, settings='only_voice = "me"')
    device.state.mkdir()
    (device.state / "awrad.sqlite").write_text("damaged" * 999)
    with device, device.remote() as remote:
        assert remote.last("health")["set_aside"] == ["damaged-1.sqlite"]


def test_a_wrong_voice_encoder_is_refused_at_the_start(tmp_path):
    (tmp_path / "a.toml").write_text('voice_encoder = "typo.onnx"')
    assert_refused(awrad("run", "--input", shipped.DEMO, "--config", tmp_path / "a.toml"), "typo.onnx")


def test_a_resume_holds_though_it_cannot_be_saved(tmp_path):
    with Device(tmp_path) as device, device.remote() as remote:
        (device.state / "paused").unlink()
        (device.state / "paused").mkdir()  # a folder cannot be unlinked
        remote.do("resume")
        time.sleep(2 * TICK_S)  # the daemon looks at the disk again
        wait_for(lambda: remote.last("health")["microphone"] == "listening")


def test_the_page_comes_up_once_its_port_is_free(tmp_path):
    device = Device(tmp_path)
    with socket.create_server(("127.0.0.1", device.page_port)):
        device.start()
        wait_for(lambda: "already in use" in device.log.read_text())
    try:
        wait_for(lambda: listens(device.page_port))
    finally:
        device.stop()
