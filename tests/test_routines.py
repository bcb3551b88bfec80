import json
import random
from pathlib import Path

import pytest

from awrad import shipped
from awrad.dhikr.routines import AGAIN_S, BUILT_IN, REST_S, Progress
from awrad.events import Count, Formula, Target
from support import assert_refused, awrad


def say(progress, phrases, at=0.0, delta=1):
    events = progress.follow(Count(at, phrase, delta, 0) for phrase in phrases)
    return [(event.phrase, event.complete) for event in events if isinstance(event, Target)]


def whole(routine):
    return [phrase for phrase, target in BUILT_IN[routine].targets.items() for _ in range(target)]


@pytest.mark.parametrize("routine", BUILT_IN)
@pytest.mark.parametrize("seed", range(5))
def test_any_order_reaches_each_target_once_and_completes_on_the_last_count(routine, seed):
    progress, phrases = Progress([BUILT_IN[routine]]), whole(routine)
    random.Random(seed).shuffle(phrases)
    early = say(progress, phrases[:-1])
    assert sorted(early) == sorted((phrase, False) for phrase in set(phrases) - {phrases[-1]})
    assert say(progress, phrases[-1:]) == [(phrases[-1], True)]


def test_past_the_target_is_extra():
    progress = Progress([BUILT_IN["after_prayer"]])
    assert say(progress, ["subhanallah"] * 70) == [("subhanallah", False)]
    assert progress.state()["after_prayer"]["phrases"]["subhanallah"] == {"count": 33, "target": 33, "extra": 37}


def test_it_begins_afresh_after_a_prayer_or_a_rest_but_the_days_istighfar_goes_on():
    progress = Progress([BUILT_IN["after_prayer"], BUILT_IN["istighfar"]], {"astaghfirullah": 98})
    say(progress, ["subhanallah"] * 20 + ["astaghfirullah"])
    list(progress.follow([Formula(1, "takbir")]))
    assert say(progress, ["subhanallah"] * 32) == []
    assert say(progress, ["subhanallah"] * 32, at=REST_S + 1) == []
    assert say(progress, ["astaghfirullah"], at=9 * REST_S) == [("astaghfirullah", True)]
    for at in (10 * REST_S, 10 * REST_S + AGAIN_S + 1):
        assert say(progress, whole("after_prayer"), at)[-1] == ("allahuakbar", True)


def test_a_greeting_does_not_begin_it_afresh():
    progress = Progress([BUILT_IN["after_prayer"]])
    say(progress, ["subhanallah"] * 32)
    list(progress.follow([Formula(1, "taslim")]))
    assert say(progress, ["subhanallah"]) == [("subhanallah", False)]


def test_a_withdrawal_takes_a_target_back():
    progress = Progress([BUILT_IN["after_prayer_ten"]])
    say(progress, whole("after_prayer_ten"))
    say(progress, ["allahuakbar"], delta=-1)
    assert not progress.state()["after_prayer_ten"]["complete"]


def test_an_own_routine_from_the_settings(tmp_path):
    (tmp_path / "a.toml").write_text("[targets.short]\nsubhanallah = 3\nallahuakbar = 2\n")
    events = map(
        json.loads, awrad("replay", "--json", shipped.DEMO, "--config", tmp_path / "a.toml").stdout.splitlines()
    )
    assert [(e["phrase"], e["complete"]) for e in events if e["type"] == "target"] == [
        ("subhanallah", False),
        ("allahuakbar", True),
    ]
    assert (
        awrad("replay", shipped.DEMO, "--config", Path(__file__).parents[1] / "configs/routines.toml").returncode == 0
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('routines = ["after_prayr"]', "did you mean 'after_prayer'"),
        ("routines = [1]", "routines must"),
        ("[targets.a]\nsubhanalah = 3", "did you mean 'subhanallah'"),
        ("[targets.a]\nsubhanallah = 0", "from 1 to"),
        ("[targets]\nsubhanallah = 3", "[targets.NAME]"),
        ("[phrases]\na = 3", "text in quotes"),
        ('[phrases]\na = "ya latif"', "not an Arabic letter"),
        ('start = "2:999"', "has 286 verses"),
        ('start = "baqara"', "SURAH:AYAH"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, settings, cause):
    (tmp_path / "a.toml").write_text(settings)
    assert_refused(awrad("replay", shipped.DEMO, "--config", tmp_path / "a.toml"), cause)


def test_a_correction_to_a_finished_routine_does_not_spoil_the_next():
    progress = Progress([BUILT_IN["after_prayer"]])
    say(progress, whole("after_prayer"))
    say(progress, ["subhanallah"], at=AGAIN_S + 5, delta=-33)
    wanted = [("subhanallah", False), ("alhamdulillah", False), ("allahuakbar", True)]
    assert say(progress, whole("after_prayer"), at=AGAIN_S + 9) == wanted
