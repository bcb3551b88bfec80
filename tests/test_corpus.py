"""Floors on real recordings, and whole acts of worship assembled from them and from generated speech."""

import json
import subprocess
import sys

import numpy as np
import pytest

from awrad.audio import files
from awrad.events import Flag, Formula
from awrad_export.demo import DHIKR
from awrad_export.speech import silence, speak, written
from support import AWRAD, Subscriber, awrad, counts, replay, verses

pytestmark = pytest.mark.corpus


@pytest.fixture(scope="module")
def read(shared):
    return lambda name: np.concatenate(list(files.read(shared / "corpus" / f"{name}.opus")))


def score(shared, name):
    done = subprocess.run(
        [sys.executable, shared / "score.py", name, "--command", AWRAD], capture_output=True, check=True
    )
    return json.loads(done.stdout)[name]


# The floors sit a little under the figures in docs/measurements.md: int8 sums differ between processors.
def test_clips(shared):
    assert score(shared, "clips")["exact_percent"] >= 93


def test_passages(shared):
    result = score(shared, "passages")
    assert result["verse_recall"] >= 98
    assert result["verse_precision"] >= 99.5
    assert min(result["word_recall"], result["word_precision"]) >= 97
    assert result["dhikr_counted"] == 0


def test_dhikr(shared):
    result = score(shared, "dhikr")
    assert result["accuracy"]["all"] >= 95
    assert result["false_verses"] <= 1


def test_negatives(shared):
    result = score(shared, "negatives")
    assert result["false_counts"] == 0
    assert result["false_verses"] <= 1
    assert result["false_words"] <= 10


def test_the_practice_recordings_repeats_and_skip_are_flagged(models, read):
    flags = [(e.kind, e.ayah) for e in replay(models, read("passages/practice-0")) if isinstance(e, Flag)]
    assert flags == [("repeat", 1), ("repeat", 4), ("skipped_verse", 7)]


@pytest.mark.system
def test_real_recordings_through_mosquitto(shared, mosquitto):
    run = ["run", "--broker", mosquitto.url, "--name", "test", "--input"]
    assert awrad(*run, shared / "corpus/dhikr/subhanallah-076.opus").returncode == 0
    with Subscriber(mosquitto.port) as phone:
        assert phone.last("counts")["today"]["subhanallah"] == 3
        assert awrad(*run, shared / "corpus/passages/wahby-112.opus").returncode == 0
        shown = [(p["ayah"], p["word"]) for p in phone.all("position") if p["state"] == "following"]
    assert shown[-11:] == [(ayah, word + 1) for ayah, n in ((2, 2), (3, 4), (4, 5)) for word in range(n)]


@pytest.mark.system
def test_four_rakahs_then_the_tasbeeh(models, read):
    def say(phonemes, times=1):
        return [speak(written(phonemes), 140), silence(0.6)] * times

    takbir = [read("dhikr/allahuakbar-018"), silence(1)]
    sujud = [*takbir, *say("s.u.b.ħ.a:.n.a rˤ.aˤ.bb.i.j.a l.ʔ.a.ʕ.l.a:", 3), *takbir, silence(3)]
    ruku = [*takbir, *say("s.u.b.ħ.a:.n.a rˤ.aˤ.bb.i.j.a l.ʕ.a.ðˤ.i:.m", 3)]
    rising = [*say("s.a.m.i.ʕ.a lˤlˤ.aˤ:.h.u l.i.m.a.n ħ.a.m.i.d.a.h"), *say("rˤ.aˤ.bb.a.n.a: w.a.l.a.k.a l.ħ.a.m.d")]
    prayer = [*takbir, silence(4)]
    for aloud in ("passages/wahby-112", "passages/neshatahmad7-109", None, None):
        prayer += [
            *([read("passages/shoqanebi-1"), read(aloud)] if aloud else [silence(20)]),
            *ruku,
            *rising,
            *sujud * 2,
        ]
    prayer += [silence(30), *say("ʔ.a.ss.a.l.a:.m.u ʕ.a.l.a.j.k.u.m w.a.rˤ.aˤ.ħ.m.a.t.u lˤlˤ.aˤ:.h", 2)]
    tasbeeh = (
        [read("dhikr/subhanallah-076")] * 11 + [read("dhikr/alhamdulillah-120")] + [read("dhikr/allahuakbar-082")] * 34
    )
    events = replay(models, np.concatenate([*prayer, *tasbeeh]))
    assert counts(events) == {"subhanallah": 33, "alhamdulillah": 33, "allahuakbar": 34}
    assert verses(events).count("1:7") == 2
    assert sum(isinstance(e, Formula) and e.name == "takbir" for e in events) == 21


@pytest.mark.system
@pytest.mark.parametrize(
    ("phrase", "name"), list(zip(DHIKR, ("subhanallah", "alhamdulillah", "allahuakbar"), strict=True))
)
@pytest.mark.parametrize("per_minute", [60, 150])
def test_gapless_repetitions_at_any_pace(models, phrase, name, per_minute):
    def clipped(pace):
        audio = speak(written(phrase), pace)
        return audio[: np.flatnonzero(abs(audio) > 0.01)[-1]]

    once = next(audio for pace in range(120, 800, 10) if len(audio := clipped(pace)) <= 16000 * 60 / per_minute)
    times = 1000 if (name, per_minute) == ("subhanallah", 150) else 100
    assert counts(replay(models, np.tile(once, times))) == {name: times}
