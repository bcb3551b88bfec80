import json

import numpy as np
import pytest

from awrad import shipped, speed
from awrad.assembly import Assembly
from support import assert_refused, awrad, replay, write


def test_timing_changes_no_event_and_finds_every_stage(models, demo):
    found = speed.measure(Assembly(models), np.array_split(demo, 7))
    assert found.events == replay(models, demo)
    assert (found.seconds, len(found.chunk_times)) == (len(demo) / 16000, -(-len(demo) // models.acoustic.chunk))
    assert list(found.stages) == ["gate", "model", "search"]
    assert all(found.stages.values())


@pytest.mark.parametrize(
    ("cpu", "wall", "verdict"),
    [(0.1, 0.1, "easily"), (0.5, 0.5, "little to spare"), (0.1, 0.9, "other programs"), (0.9, 0.9, "fall behind")],
)
def test_the_verdict(cpu, wall, verdict):
    found = speed.Speed(1.0, {"model": cpu}, 1.0, [wall], [])
    assert verdict in found.verdict
    assert found.keeps_up == (verdict != "fall behind")


def test_silence_gets_no_verdict(models):
    assert "more speech" in speed.measure(Assembly(models), [np.zeros(20 * 16000, np.float32)]).verdict


def test_bench_needs_nothing_and_stores_nothing(state):
    done = awrad("bench")
    assert (done.returncode, done.stderr, state.exists()) == (0, "", False)
    assert {"CPU", "model", "latency", "memory", "start-up", "headroom", "verdict"} < set(done.stdout.split())


def test_bench_uses_the_users_phrases_and_voices(state, tasbeeh, tmp_path):
    (tmp_path / "a.toml").write_text('[phrases]\nhasb = "حَسْبُنَا اللَّهُ وَنِعْمَ الْوَكِيلُ"')
    assert awrad("enrol", "me", shipped.DEMO).returncode == 0
    before = {path: path.read_bytes() for path in state.iterdir()}
    done = awrad("bench", write(tmp_path / "a.wav", tasbeeh), "--json", "--config", tmp_path / "a.toml")
    report = json.loads(done.stdout)
    assert (report["audio_s"], report["phrases"], report["voices"]) == (5.6, 11, 1)
    assert list(report["stages"]) == ["gate", "model", "search", "voices"]
    assert {path: path.read_bytes() for path in state.iterdir()} == before


def test_a_recording_that_cannot_be_timed_gets_one_line(tmp_path):
    assert_refused(awrad("bench", tmp_path / "missing"), "No such file")
    assert_refused(awrad("bench", write(tmp_path / "a.wav", np.zeros(100))), "too short")
