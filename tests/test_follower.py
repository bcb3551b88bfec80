"""Recitation as people really do it, from simulated posteriors."""

import random

import pytest

from awrad.acoustic.phonemes import spell
from awrad.events import Flag, Formula, Word
from awrad.interpreter import Interpreter
from awrad.search.beam import MEMORY
from simulation import BREATH_S, breath, follow_surah, language, lock, recital, simulate
from support import counts, verses

LEXICON = language().lexicon


def words(surah, ayah):
    return LEXICON.words_of(LEXICON.verse(surah, ayah))


def passage(surah, first, last=None):
    return list(recital(words(surah, first).start, words(surah, last or first).stop))


def refs(surah, *ayahs):
    return [f"{surah}:{ayah}" for ayah in ayahs]


def said(id):
    return [next(phrase for phrase in language().phrases if phrase.id == id).sayings()[0], BREATH_S]


def flags(events):
    return [(e.kind, e.surah, e.ayah, e.word, e.to, e.cleared) for e in events if isinstance(e, Flag)]


@pytest.mark.parametrize("error", [0, 0.15])
@pytest.mark.parametrize("surah", [1, 54, 55, 77, *random.Random(0).sample(range(60, 115), 4)])
def test_a_surah_is_followed_from_start_to_end(surah, error):
    assert follow_surah(surah, error) == {"exact": 1, "to_end": 1}


@pytest.mark.parametrize("surah", [55, *random.Random(1).sample(range(60, 115), 4)])
def test_heavy_errors_lose_few_verses_and_invent_none(surah):
    result = follow_surah(surah, 0.3)
    assert (result["to_end"], result["false"], result["flags"]) == (1, 0, 0)
    assert result["missed"] <= 0.1 * (LEXICON.surah_starts[surah] - LEXICON.surah_starts[surah - 1])


@pytest.mark.parametrize(("error", "most_wrong"), [(0, 0), (0.15, 0), (0.3, 1)])
def test_a_start_at_any_word_locks_on_it_or_its_twin(error, most_wrong):
    outcomes = [lock(seed, error) for seed in range(60)]
    assert outcomes.count("wrong") <= most_wrong
    assert outcomes.count("right") >= 55


@pytest.mark.parametrize("sound", "mw")
def test_a_stray_sound_after_a_verse_does_not_show_the_next(sound):
    events = simulate([*passage(71, 23, 24), spell(sound), 1.0])  # 71:25 begins with "mimma"
    assert [(e.ayah, e.word) for e in events if isinstance(e, Word)][-1] == (24, len(words(71, 24)))


@pytest.mark.parametrize("ref", [(36, 1), (20, 1), (19, 1), (55, 64), (74, 21), (112, 2)])
def test_a_short_verse_said_alone(ref):
    events = simulate(passage(*ref))
    assert verses(events) == refs(*ref)
    assert [(e.surah, e.ayah) for e in events if isinstance(e, Word)][-1] == ref


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        (passage(3, 1, 3), refs(3, 1, 2, 3)),  # six surahs open alike
        (passage(31, 1, 2), refs(31, 1, 2)),
        (passage(2, 255), refs(2, 255)),  # it opens as 3:2 does
        (passage(3, 2), refs(3, 2)),
        (passage(55, 47, 48), refs(55, 47, 48)),  # a refrain first
        (passage(26, 158, 161), refs(26, 158, 159, 160, 161)),
        (passage(112, 1) * 3, refs(112, 1, 1, 1)),
        (passage(113, 4, 5) + passage(114, 1, 2), refs(113, 4, 5) + refs(114, 1, 2)),
        ([*passage(67, 1, 2), 300.0, *passage(67, 3)], refs(67, 1, 2, 3)),
        ([part if isinstance(part, bytes) else 20.0 for part in passage(2, 255)], refs(2, 255)),
        (passage(1, 1, 7) + passage(32, 1, 2), refs(1, *range(1, 8)) + refs(32, 1, 2)),  # 2:1 would be next
        (passage(26, 190, 193), refs(26, 190, 191, 192, 193)),  # eight places begin alike
        (passage(26, 174, 177), refs(26, 174, 175, 176, 177)),
        (passage(83, 13, 15), refs(83, 13, 14, 15)),
        ([*passage(2, 255)[:6], 60.0, *passage(2, 255)], refs(2, 255, 255)),
        ([breath(words(9, 129)[3:]), BREATH_S] * 3, refs(9, 129, 129, 129)),
        ([breath(words(2, 21)[:2]), 9.0], []),  # "O mankind" is too little of any verse
    ],
)
def test_each_verse_is_confirmed_once_for_each_recital(script, wanted):
    assert verses(simulate(script)) == wanted


def test_going_back_after_a_breath_moves_the_word_and_nothing_else():
    verse = words(67, 3)
    events = simulate([*passage(67, 2), breath(verse[:9]), BREATH_S, breath(verse[5:]), BREATH_S, *passage(67, 4)])
    shown = [e.word for e in events if isinstance(e, Word) and e.ayah == 3]
    assert shown[9] < 9
    assert shown == [*range(1, 10), *range(shown[9], len(verse) + 1)]
    assert (verses(events), flags(events)) == (refs(67, 2, 3, 4), [])


def test_the_next_rakah_resumes_its_place_even_on_a_refrain():
    events = simulate([*passage(1, 1, 7), *passage(55, 31, 33), 30.0, *passage(1, 1, 7), *passage(55, 34)])
    assert verses(events) == [*refs(1, *range(1, 8)), *refs(55, 31, 32, 33), *refs(1, *range(1, 8)), "55:34"]
    assert not flags(events)


def test_formulas_around_a_recitation():
    script = [
        *said("istiadha"),
        *passage(1, 1, 7),
        *said("amin"),
        *said("basmala"),
        *passage(108, 1, 3),
        *said("sadaqa"),
    ]
    events = simulate(script)
    assert [e.name for e in events if isinstance(e, Formula)] == ["istiadha", "basmala", "amin", "basmala", "sadaqa"]
    assert (verses(events), counts(events)) == (refs(1, *range(1, 8)) + refs(108, 1, 2, 3), {})


def test_a_starting_place_picks_among_twins_but_proves_nothing():
    for script, wanted in ((passage(55, 45), "55:45"), (passage(67, 1), "67:1")):
        interpreter = Interpreter(language(), 0)
        interpreter.expect(LEXICON.verse(55, 45))
        assert verses(simulate(script, into=interpreter)) == [wanted]


def test_other_speech_loses_the_place():
    chatter = spell("kajfaħalukajasadiqihalðahabtaʔilalmadrasatiljawmaʔambaqitafilbajt")
    events = simulate([*passage(67, 1), chatter, BREATH_S, *passage(67, 2)])
    assert [e.type for e in events if e.type != "word"] == ["verse", "lost", "verse", "idle"]


SKIPPED = [*passage(78, 6, 8), *passage(78, 10, 11)]
WITHOUT_A_WORD = breath(words(67, 2)[:4]) + breath(range(words(67, 2).start + 5, words(67, 2).stop))


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        (SKIPPED, [("skipped_verse", 78, 9, 1, None, False)]),
        ([*passage(67, 1), WITHOUT_A_WORD], [("skipped_word", 67, 2, 5, None, False)]),
        (passage(78, 6, 8) + passage(78, 7, 8), [("repeat", 78, 7, 1, None, False)]),
        (passage(82, 12, 13) + passage(83, 23, 24), [("slip", 82, 14, 1, "83:23", False)]),
        ([*passage(78, 6, 8), 20.0, *passage(78, 10, 11)], []),  # the verse may have been read silently
        ([*passage(67, 1), breath(words(67, 2)[:5]), 9.0], []),  # stopping early
        (passage(78, 6, 8) + passage(67, 1, 2), []),  # a new place
    ],
)
def test_flags(script, wanted):
    assert flags(simulate(script)) == wanted


def test_a_correction_clears_a_flag():
    skips = [flag for flag in flags(simulate(SKIPPED + passage(78, 9, 10))) if flag[0] == "skipped_verse"]
    assert [flag[-1] for flag in skips] == [False, True]


def test_flags_can_be_switched_off():
    events = simulate(SKIPPED, into=Interpreter(language(), 0, flags=False))
    assert (verses(events), flags(events)) == (refs(78, 6, 7, 8, 10, 11), [])


def test_the_past_that_is_kept_does_not_grow():
    interpreter = Interpreter(language(), 0)
    simulate([*passage(36, 1, 40)], into=interpreter)
    mark = interpreter.search.path()[-1].marks[-1]
    while mark.before:
        mark = mark.before
    assert mark.at > interpreter.search.now - 3 * MEMORY > 2 * MEMORY


@pytest.mark.parametrize("kept", [2, 7, 40])
def test_forgetting_built_words_at_any_moment_changes_no_verse(monkeypatch, kept):
    monkeypatch.setattr("awrad.search.graph.MAX_WORDS", kept)
    assert follow_surah(97, 0.15) == {"exact": 1, "to_end": 1}
