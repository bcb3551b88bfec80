"""Dhikr as people really say it, from simulated posteriors."""

import random

import pytest

from awrad.acoustic.phonemes import spell
from awrad.events import Count, Formula
from simulation import language, simulate
from support import counts, verses
from test_follower import passage, refs, said

DHIKR = [phrase.id for phrase in language().phrases if phrase.kind == "dhikr"]
TASBEEH = {"subhanallah": 33, "alhamdulillah": 33, "allahuakbar": 34}
TAKBIR, SHAHADA = said("allahuakbar"), said("shahada")


def say(text, pause=0.9):
    return [spell(text.replace(" ", "")), pause]


def tasbeeh():
    return [part for phrase, times in TASBEEH.items() for part in said(phrase) * times]


def withdrawn(events):
    return [event.phrase for event in events if isinstance(event, Count) and event.delta < 0]


@pytest.mark.parametrize("phrase", DHIKR)
@pytest.mark.parametrize("times", [1, 7])
@pytest.mark.parametrize("breathing", [True, False])
def test_each_phrase_counts_as_itself_alone(phrase, times, breathing):
    events = simulate(said(phrase)[: 1 + breathing] * times)
    assert (counts(events), verses(events), withdrawn(events)) == ({phrase: times}, [], [])


@pytest.mark.parametrize("seed", range(10))
def test_any_mix_of_phrases_at_any_pace(seed):
    rng = random.Random(seed)
    wanted = {phrase: rng.randint(1, 9) for phrase in rng.sample(DHIKR, 5)}
    script = [part for phrase, n in wanted.items() for _ in range(n) for part in said(phrase)[: rng.randint(1, 2)]]
    assert counts(simulate(script, 0.03, seed, rng.randint(2, 9))) == wanted


def test_a_thousand_without_a_gap():
    assert counts(simulate([spell("subħanalahi") * 1000], sound_frames=2)) == {"subhanallah": 1000}


def test_joined_with_and():
    events = simulate(say("subħanalahi walħamdulilahi wala ʔilaha ʔilalahu walahu ʔakbar") * 3)
    assert counts(events) == dict.fromkeys(["subhanallah", "alhamdulillah", "la_ilaha_illa_allah", "allahuakbar"], 3)


@pytest.mark.parametrize(
    ("opening", "rest", "phrase"),
    [
        ("subħanalah", "wabiħamdih", "subhanallah_wa_bihamdihi"),
        ("la ʔilaha ʔilalah", "waħdahu la ʃarika lah lahulmulku walahulħamdu wahuwa ʕala kuli ʃajʔin qadir", DHIKR[6]),
    ],
)
def test_the_longest_phrase_wins_across_a_breath(opening, rest, phrase):
    assert counts(simulate((say(opening) + say(rest)) * 3)) == {phrase: 3}


@pytest.mark.parametrize(
    "text",
    ["salalahu ʕalajhi wasalam", "ʔalahu karim", "subħanak", "ħasbijalah", "ja latif", "ʔalmulku lilah", "ʔilɣaʔ"],
)
def test_other_words_repeated_after_a_tasbeeh_count_nothing(text):
    for phrase in ("subhanallah", "allahuakbar", "la_ilaha_illa_allah"):
        assert counts(simulate(said(phrase) * 3 + say(text) * 7)) == {phrase: 3}


@pytest.mark.parametrize(
    ("surah", "first", "last"), [(1, 1, 7), (21, 86, 88), (37, 158, 160), (37, 34, 36), (18, 1, 2)]
)
def test_phrases_inside_the_quran_do_not_count(surah, first, last):
    events = simulate(passage(surah, first, last))
    assert (counts(events), verses(events)) == ({}, refs(surah, *range(first, last + 1)))


def test_al_fatiha_straight_after_a_tasbeeh_takes_nothing_from_it():
    events = simulate([*tasbeeh(), *passage(1, 1, 7), *said("subhanallah")])
    assert counts(events) == TASBEEH | {"subhanallah": 34}


def rakah(aloud):
    recitation = [*passage(1, 1, 7), *said("amin"), *passage(112, 1, 4)] if aloud else [25.0]
    sujud = [*TAKBIR, *say("subħana rabijalʔaʕla") * 3, *TAKBIR, 3.0]
    return [*recitation, *TAKBIR, *say("subħana rabijalʕaðim") * 3, *said("tahmid"), 3.0, *sujud, *sujud]


@pytest.mark.parametrize("aloud", [True, False])
@pytest.mark.parametrize("taslim_heard", [True, False])
def test_a_prayer_counts_nothing_and_the_tasbeeh_after_it_everything(aloud, taslim_heard):
    ending = [*SHAHADA, *said("salawat"), 5.0, *(said("taslim") * 2 if taslim_heard else [8.0])]
    events = simulate([*TAKBIR, 4.0, *rakah(aloud), *rakah(aloud), *ending, *tasbeeh()])
    assert counts(events) == TASBEEH
    assert withdrawn(events) == ["allahuakbar"] * (1 if aloud else 2)
    assert sum(event == Formula(event.at, "takbir") for event in events) >= 11


@pytest.mark.parametrize("pause", [0.9, 9.0])
def test_the_adhan_counts_nothing(pause):
    pair = [*TAKBIR[:1] * 2, pause]
    calls = say("ʔaʃhadu ʔana muħamadan rasululah", pause) * 2 + say("ħaja ʕalasalah", pause) * 2
    adhan = [*pair * 2, *[SHAHADA[0], pause] * 2, *calls, *say("ħaja ʕalalfalaħ", pause) * 2, *pair]
    events = simulate([*adhan, *said("la_ilaha_illa_allah"), 9.0, *said("salawat")])
    assert counts(events) == {"salawat": 1}


def test_a_shahada_after_a_tasbeeh_takes_nothing_from_it():
    assert counts(simulate(tasbeeh() + SHAHADA)) == TASBEEH


def spaced(phrase, times, pause):
    return [said(phrase)[0], pause] * times


FATIHA, CALL = passage(1, 1, 7), say("ħaja ʕalasalah")
PRAYER = [*TAKBIR, 4.0, *rakah(True), 20.0]
TASLIM, TAHLIL = said("taslim"), said("la_ilaha_illa_allah")
SUJUD = [*TAKBIR, *said("subhanallah") * 3, *TAKBIR]


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        (PRAYER + spaced("subhanallah", 10, 3.0), {"subhanallah": 10}),  # the taslim was not heard
        (PRAYER + spaced("allahuakbar", 34, 3.0), {"allahuakbar": 34}),
        (PRAYER + said("astaghfirullah") * 3 + tasbeeh(), TASBEEH | {"astaghfirullah": 3}),
        (PRAYER + say("ʔasalamu ʕalajkum") + said("astaghfirullah") * 3, {"astaghfirullah": 3}),
        (TAKBIR + FATIHA + said("tahmid") + TAKBIR * 4 + FATIHA + TASLIM, {}),
        (TAKBIR + FATIHA + said("tahmid") + SUJUD * 2 + FATIHA + TASLIM, {}),
        (TAKBIR * 2 + FATIHA + TAKBIR * 2 + said("tahmid") + TAKBIR * 8 + TASLIM, {}),  # with a repeater
        (said("astaghfirullah") * 3 + PRAYER, {"astaghfirullah": 3}),
        (TAKBIR + say("ʔalahu ʔakbaru kabira walħamdu lilahi kaθira wasubħanalahi bukrata waʔasila") + FATIHA, {}),
        ([*tasbeeh(), 15.0, *PRAYER], TASBEEH),
        ([*tasbeeh()[:-2], 7.0, *TAKBIR, *FATIHA], TASBEEH),
        (spaced("allahuakbar", 34, 11.0) + FATIHA, {"allahuakbar": 34}),
        (TAKBIR * 3 + SHAHADA, {"allahuakbar": 3}),
        (TAKBIR + passage(1, 2) + said("subhanallah"), {"allahuakbar": 1, "subhanallah": 1}),
        (TAKBIR * 8 + SHAHADA * 4 + (CALL + said("la_hawla_wala_quwwata")) * 4 + TAKBIR * 4 + TAHLIL * 2, {}),
        (TAKBIR * 2 + SHAHADA + CALL + TAKBIR * 2 + TAHLIL + PRAYER, {}),  # the iqama
        (say("subħanalmalikilqudus") * 3, {}),
        (say("ʔalahuma sali wasalim wabarik ʕala sajidina muħamad") * 3, {"salawat": 3}),
    ],
    ids=range(18),
)
def test_worship_in_its_many_orders(script, wanted):
    assert counts(simulate(script)) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "ʔaʕuðu bikalimatilahi tamati min ʃari ma xalaq",
        "bismilahi laði la jaduru maʕa smihi ʃajʔun filʔardi wala fisamaʔi wahuwa samiʕulʕalim",
        "ʔalahuma ʔiħfaðni waʔahli waʔawladi min ʃari ma xalaq",
    ],
)
def test_a_supplication_that_ends_in_a_verse_is_not_that_verse(text):
    assert verses(simulate(say(text) * 3)) == []
