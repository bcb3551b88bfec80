"""Voices, on real recordings. `pytest -s` prints the figures of docs/measurements.md."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from awrad import shipped
from awrad.audio.samples import RATE
from awrad.events import Reciter
from awrad.voices.encoder import Encoder, average
from awrad.voices.gallery import Gallery
from support import AWRAD, counts, replay, verses
from voice_support import cases, hear, read, voice_of

pytestmark = pytest.mark.corpus


@pytest.fixture(scope="module")
def encoder():
    return Encoder(shipped.VOICE_ENCODER)


@pytest.fixture(scope="module")
def gallery(shared, models, encoder):
    enrolments = [case for case in cases(shared, "voices") if case["role"] == "enrol"]
    return Gallery(encoder, {case["name"]: voice_of(read(case["path"]), models, encoder) for case in enrolments})


def test_the_enrolled_are_named_and_strangers_are_not(shared):
    done = subprocess.run([sys.executable, shared / "score.py", "voices", "--command", AWRAD], capture_output=True)
    print(scores := json.loads(done.stdout)["voices"])
    assert scores["enrolled_named"] >= 90
    assert scores["strangers_unnamed"] >= 85


def test_strangers_that_played_no_part_in_choosing_the_threshold(shared, gallery):
    """Phone recordings of other people; the studio and learner clips may hold enrolled voices."""
    strangers = [read(case["path"]) for case in cases(shared, "clips") if case["kind"] == "phone"]
    matches = [gallery.nearest(average(gallery.encoder.embed_crops(audio)))[0] for audio in strangers]
    named = sum(gallery.name_of(match) is not None for match in matches)
    print(f"{named} of {len(strangers)} named")
    assert named <= 0.15 * len(strangers)


def test_reciters_taking_turns_live(shared, models, gallery):
    turns = sorted((case for case in cases(shared, "voices") if case["role"] != "enrol"), key=lambda c: c["file"][::-1])
    audio = [read(case["path"]) for case in turns]
    events = [event for event in hear(models, np.concatenate(audio), gallery) if isinstance(event, Reciter)]
    tally, lags, start = Counter(), [], 0.0
    for case, part in zip(turns, audio, strict=True):
        end, wanted = start + len(part) / RATE, case["name"] if case["role"] == "test" else None
        last = [event for event in events if event.at <= end][-1]
        tally["right" if last.name == wanted else "unnamed" if last.name is None else "wrong"] += 1
        lags += [last.at - start] * (last.name == wanted and last.at > start)
        start = end
    print(f"at the end of each turn: {dict(tally)}; noticed after {np.median(lags):.1f} s, at most {max(lags):.1f} s")
    assert tally["right"] >= 0.75 * len(turns)
    assert tally["wrong"] <= 2


def test_only_my_voice_on_recitation(shared, models, gallery):
    tally = Counter()
    recitations = [case for case in cases(shared, "voices") if case["role"] != "enrol" and "libri" not in case["name"]]
    reciters = [name for name in gallery.names if "libri" not in name]
    for index, case in enumerate(recitations):
        audio, others = read(case["path"]), [name for name in reciters if name != case["name"]]
        plain = len(verses(replay(models, audio)))
        if case["role"] == "test":
            tally.update(mine=plain, kept=len(verses(hear(models, audio, gallery, case["name"]))))
        # With only one voice enrolled, no better match can take the speech away from it.
        other = others[index % len(others)]
        alone = Gallery(gallery.encoder, {other: gallery.voices[other]})
        tally.update(theirs=plain, leaked=len(verses(hear(models, audio, alone, other))))
    print(f"verses: {dict(tally)}")
    assert tally["kept"] >= 0.8 * tally["mine"] > 0
    assert tally["leaked"] <= 0.05 * tally["theirs"]


def test_only_my_voice_on_dhikr(shared, models, encoder):
    """Each voice is enrolled from its first 20 s, and heard on the rest."""
    streams = [
        case for case in cases(shared, "dhikr") if case["kind"] in ("steady", "repeated") and case["seconds"] > 30
    ]
    audio, tally = [read(case["path"])[: 60 * RATE] for case in streams], Counter()
    galleries = [Gallery(encoder, {"me": voice_of(whole[: 20 * RATE], models, encoder)}) for whole in audio]
    for index, whole in enumerate(audio):
        rest = whole[20 * RATE :]
        plain = sum(counts(replay(models, rest)).values())
        tally.update(mine=plain, kept=sum(counts(hear(models, rest, galleries[index], "me")).values()))
        tally.update(theirs=plain, leaked=sum(counts(hear(models, rest, galleries[index - 2], "me")).values()))
        if (far := shared / "corpus/rooms" / streams[index]["path"].name.replace("steady", "far")).exists():
            rest = read(far)[20 * RATE :]
            kept = sum(counts(hear(models, rest, galleries[index], "me")).values())
            tally.update(far=sum(counts(replay(models, rest)).values()), far_kept=kept)
    print(f"counts: {dict(tally)}")
    assert tally["kept"] >= 0.9 * tally["mine"] > 0
    assert tally["leaked"] <= 0.05 * tally["theirs"]
