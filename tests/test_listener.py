"""The daemon's own decisions, with sources that misbehave to order."""

import asyncio
import socket
import threading
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pytest

from awrad import daemon, history, listener
from awrad.audio.device import choose
from awrad.config import Config
from awrad.errors import AwradError
from awrad.events import Count, Event, Flag, Reciter, Target, Verse
from awrad.link import broker, pairing
from awrad.listener import Listener
from awrad.pace import Pace
from awrad.pipeline import Pipeline
from awrad.store import Store
from support import Subscriber, counts, wait_for

HISS = np.random.default_rng(0).normal(0, 1e-4, 16000).astype(np.float32)


class Scripted:
    name, lag, dropped, stopped = "scripted", 0.0, 0.0, False

    def __init__(self, script):
        self._script = script

    def blocks(self):
        for block in self._script:
            yield block
            if self.stopped:
                return

    def stop(self):
        self.stopped = True


def listen(models, *scripts):
    """Each script is one opening of the microphone. Gives the events, the health at each opening, and the builds."""
    events, healths, built, waiting = [], [], [], list(scripts)

    def open_source():
        healths.append(subject.health)
        if not waiting:
            subject.stop()
        return Scripted(waiting.pop(0) if waiting else [])

    subject = Listener(open_source, lambda: built.append(Pipeline(models)) or built[-1], events.extend)
    subject.run(once=False)
    return events, healths, len(built)


def test_what_was_heard_before_an_unplug_is_settled(models, tasbeeh):
    def unplugged():
        yield tasbeeh
        raise AwradError("gone")

    events, healths, built = listen(models, unplugged(), [tasbeeh])
    assert [(h["microphone"], h["problem"]) for h in healths] == [
        ("starting", None),
        ("missing", "gone"),
        ("listening", None),
    ]
    assert (counts(events), built) == ({"subhanallah": 6}, 2)


def test_only_zeros_is_reported_and_reopened_ever_more_slowly_in_one_stream(models, tasbeeh):
    zeros = [iter([HISS * 0] * 99) for _ in range(3)]
    events, healths, built = listen(models, *zeros, [tasbeeh])
    assert [99 - len(list(rest)) for rest in zeros] == [10, 20, 40]
    assert [health["microphone"] for health in healths] == ["starting", "silent", "silent", "silent", "listening"]
    assert (counts(events), built) == ({"subhanallah": 3}, 1)


def test_work_is_shed_in_order_and_taken_up_again_slowly():
    pace = Pace()
    assert [pace.note(lag, 1) for lag in (0.5, 1.5, 0.2, 4, 1.5)] == [0, 1, 1, 2, 2]
    assert [pace.note(0, 1) for _ in range(62)] == [2] * 30 + [1] * 31 + [0]


def test_a_renumbered_card_is_found_by_its_name():
    names = ["USB Mic Pro: Audio (hw:1,0)", "USB Mic: Audio (hw:3,0)", "default", "sysdefault"]
    wanted = ["USB Mic: Audio (hw:1,0)", "usb mic: audio", "PRO", "default"]
    assert [choose(name, names, "microphone") for name in wanted] == [1, 1, 0, 2]
    with pytest.raises(AwradError, match="there are: USB Mic Pro"):
        choose("USB Mic", names, "microphone")


def serve(folder, script, **settings):
    """Runs the daemon on `script(phone, source)`, and gives the phone."""
    config = Config(name="test", bind="127.0.0.1", port=broker.free_port(), page_port=broker.free_port(), **settings)
    phones = []

    def blocks():
        phones.append(leaving.enter_context(Subscriber(config.port, "test", pairing.secret(folder))))
        phones[0].last("health")
        yield from script(phones[0], source)

    async def run():
        await daemon.Daemon(config, folder, lambda: source).run(True)

    source = Scripted(blocks())
    with ExitStack() as leaving:
        asyncio.run(run())
        wait_for(lambda: phones[0].last("status") == "offline")
    return phones[0]


@dataclass(frozen=True)
class Novel(Event):
    type = "novel"


def test_each_kind_of_event_reaches_its_topic_the_store_or_the_led(tmp_path, monkeypatch):
    events = [Verse(0, 1, 2, 1), Reciter(1, "آمنة", 0.9), Count(2, "salawat", 1, 1), Target(2, "r", "salawat", 1, True)]
    events += [
        Verse(3, 1, 3, 1),
        Flag(4, "repeat", 1, 3, 1),
        Novel(5),
        Reciter(6, None, 0.1),
        Count(7, "salawat", 1, 2),
    ]
    monkeypatch.setattr(Pipeline, "feed", lambda *_: events)
    (tmp_path / "max_brightness").write_text("255")
    (led := tmp_path / "brightness").write_text("0")

    def script(phone, source):
        yield HISS
        wait_for(lambda: led.read_text() == "255")
        wait_for(lambda: led.read_text() == "0")

    phone = serve(tmp_path, script, led=str(tmp_path))
    assert phone.all("event") == [event.as_json() for event in events]
    assert [reciter["name"] for reciter in phone.all("reciter")] == [None, "آمنة", None]
    kept = {
        name: [row["reciter"] for row in history.table(Store(tmp_path), name)] for name in ("counts", "verses", "flags")
    }
    assert kept == {"counts": ["", "آمنة"], "verses": ["", "آمنة"], "flags": ["آمنة"]}


def test_a_new_item_reaches_the_pipeline_at_the_next_quiet_moment(tmp_path, monkeypatch, tasbeeh):
    seen, assemble, noticed, rebuild = [], daemon.assemble, threading.Event(), Listener.rebuild
    monkeypatch.setattr(daemon, "assemble", lambda *parts: seen.append(parts[2].items("voice")) or assemble(*parts))
    monkeypatch.setattr(Listener, "rebuild", lambda self: (rebuild(self), noticed.set()))

    def script(phone, source):
        yield tasbeeh
        Store(tmp_path).change_items("voice", {"Amina": b"\1"})
        assert noticed.wait(60)
        yield tasbeeh
        assert not any(seen)
        yield from [HISS] * 15
        yield tasbeeh

    assert serve(tmp_path, script).last("counts")["today"]["subhanallah"] == 9
    assert list(filter(None, seen)) == [{"Amina": b"\1"}]


def test_lag_and_dropped_audio_are_reported_while_counting_goes_on(tmp_path, tasbeeh, caplog):
    def script(phone, source):
        source.lag, source.dropped = 4.2, 1.5
        yield tasbeeh
        wait_for(lambda: {"lag_s": 4, "dropped_s": 1.5, "economy": 2}.items() <= phone.last("health").items())

    assert serve(tmp_path, script).last("counts")["today"]["subhanallah"] == 3
    assert "1.5 s of audio dropped" in caplog.text


def test_the_watchdog_starves_while_the_pipeline_is_wedged(tmp_path, monkeypatch):
    monkeypatch.setattr(listener, "WEDGED_S", 0.5)
    monkeypatch.setattr(daemon, "TICK_S", 0.05)
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{tmp_path}")

    def fed():
        try:
            return systemd.recv(99) == b"WATCHDOG=1"
        except TimeoutError:
            return False

    def script(phone, source):
        yield HISS
        wait_for(lambda: not fed() and not fed())
        while not fed():
            yield HISS

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path}")
        systemd.settimeout(0.3)
        assert serve(tmp_path, script).last("status") == "offline"
