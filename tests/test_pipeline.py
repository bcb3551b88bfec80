import numpy as np
import pytest

from awrad.acoustic.hearing import Hearing
from awrad.audio.samples import RATE
from awrad.events import Verse, Word
from awrad.pipeline import Pipeline
from support import DEMO_COUNTS, DEMO_VERSES, counts, replay, verses


@pytest.fixture(scope="module")
def events(models, demo):
    return replay(models, demo)


def hiss(seconds, dbfs, seed=0):
    return np.random.default_rng(seed).standard_normal(round(seconds * RATE), np.float32) * 10 ** (dbfs / 20)


def test_the_demo_is_counted_and_followed(events):
    assert (counts(events), verses(events)) == (DEMO_COUNTS, DEMO_VERSES)
    words = [(e.ayah, e.word) for e in events if isinstance(e, Word)]
    assert words[-11:] == [(ayah, word + 1) for ayah, n in ((2, 2), (3, 4), (4, 5)) for word in range(n)]


@pytest.mark.parametrize("seed", range(6))
def test_events_do_not_depend_on_block_sizes(models, demo, seed):
    rng = np.random.default_rng(seed)
    audio = np.insert(demo, rng.integers(len(demo)), np.zeros(4 * RATE))  # the gate closes and opens
    audio += hiss(len(audio) / RATE, -60, seed)
    cuts = np.sort(rng.integers(0, len(audio), 7**seed))  # from two blocks to many of a few samples, or none
    pipeline = Pipeline(models)
    cut_up = [event for block in np.split(audio, cuts) for event in pipeline.feed(block)] + pipeline.finish()
    assert len(cut_up) > 20
    assert cut_up == replay(models, audio)


def test_no_decision_uses_later_audio(models, demo, events):
    for seconds in (4, 11, 23, 28):
        assert Pipeline(models).feed(demo[: seconds * RATE]) == [event for event in events if event.at <= seconds]


@pytest.mark.parametrize("dbfs", [-200, -70, -45, -25])
def test_the_model_rests_in_silence_and_steady_noise(models, dbfs):
    heard = list(Hearing(models.acoustic).feed(hiss(40, dbfs)))
    assert all(chunk.posteriors is None for chunk in heard if chunk.start > 6 * RATE)
    assert len(heard) > 120


@pytest.mark.parametrize(("gain_db", "room_dbfs"), [(0, -200), (-40, -85), (0, -40)])
@pytest.mark.parametrize("lead_s", [10, 10.11, 10.23])
def test_speech_after_a_rest_loses_nothing(models, tasbeeh, gain_db, room_dbfs, lead_s):
    onset = round(lead_s * RATE) + np.flatnonzero(abs(tasbeeh) > 1e-3)[0]
    audio = np.pad(tasbeeh * 10 ** (gain_db / 20), (round(lead_s * RATE), 0))
    audio += hiss(len(audio) / RATE, room_dbfs)
    rested = [chunk.end for chunk in Hearing(models.acoustic).feed(audio) if chunk.posteriors is None]
    assert 8 * RATE < max(rested) < onset - 0.2 * RATE
    assert counts(replay(models, audio)) == {"subhanallah": 3}


def test_a_long_madd_keeps_the_gate_open(models, tasbeeh):
    time = np.arange(8 * RATE) / RATE
    held = sum(np.sin(2 * np.pi * 120 * n * time) / (1 + abs(n - 6)) for n in range(1, 20)).astype(np.float32)
    audio = np.concatenate([tasbeeh[: round(1.3 * RATE)], held * tasbeeh.std() / held.std()])
    assert all(chunk.posteriors is not None for chunk in Hearing(models.acoustic).feed(audio) if chunk.start > RATE)


def test_larger_chunks_hear_the_same(models, demo):
    pipeline = Pipeline(models)
    pipeline.economise(2)
    events = pipeline.feed(np.pad(demo, (8 * RATE, 0))) + pipeline.finish()
    assert (counts(events), verses(events)) == (DEMO_COUNTS, DEMO_VERSES)


def test_only_a_recitation_under_way_is_heard_lightly(models, demo, tasbeeh):
    pipeline, chunk = Pipeline(models), models.acoustic.chunk
    audio, events, light = np.concatenate([demo, tasbeeh]), [], []
    for start in range(0, len(audio), chunk):
        light += [start / RATE] * pipeline.hearing.light
        events += pipeline.feed(audio[start : start + chunk])
    assert len(light) > 8
    assert next(e.at for e in events if isinstance(e, Verse)) <= min(light) < max(light) < len(demo) / RATE
    assert counts(events + pipeline.finish())["subhanallah"] == 6


def test_a_light_hearing_lapses_unless_it_is_asked_for_again(models, demo):
    def posteriors(light):
        hearing = Hearing(models.acoustic)
        hearing.light = light
        rows = [chunk.posteriors for chunk in hearing.feed(demo[RATE : 3 * RATE])]
        assert not hearing.light
        return rows

    assert not np.array_equal(posteriors(True)[0], posteriors(False)[0])
