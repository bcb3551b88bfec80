import json
import random
import unicodedata
from collections import Counter

import numpy as np
import pytest

from awrad.dhikr import own
from awrad.dhikr.arabic import say
from awrad.dhikr.own import Own
from awrad.errors import AwradError
from awrad.quran.lexicon import OPENING, PAUSAL
from awrad_export.speech import silence, speak, written
from support import assert_refused, awrad, nonzero, write

HASBUNALLAH = "حَسْبُنَا اللَّهُ وَنِعْمَ الْوَكِيلُ"
OWN = {
    "hasbunallah": (HASBUNALLAH, "ħ.a.s.b.u.n.a lˤlˤ.aˤ:.h.u w.a.n.i.ʕ.m.a l.w.a.k.i:.l"),
    "ya_hayyu": ("يَا حَيُّ يَا قَيُّومُ", "j.a: ħ.a.jj.u j.a: q.aˤ.jj.u:.m"),
    "mashallah": ("مَا شَاءَ اللَّهُ", "m.a: ʃ.a:.ʔ.a lˤlˤ.aˤ:.h"),
}


def test_typed_arabic_is_said_as_the_phonemizer_says_the_quran(lexicon):
    words = random.Random(0).sample(range(lexicon.words), 2000)
    wrong = [
        w for w in words if lexicon.spelling(w, OPENING + PAUSAL) not in say(f"{lexicon.word_text(w)} {HASBUNALLAH}")[0]
    ]
    assert len(wrong) < 0.005 * len(words)


@pytest.mark.parametrize(
    "typed",
    [
        unicodedata.normalize("NFD", HASBUNALLAH),
        f"\u200f«{HASBUNALLAH}». ٣",
        HASBUNALLAH.replace(" ", "\u00a0"),
        HASBUNALLAH.replace("ك", "ک").replace("ي", "ی").replace("ه", "ہ"),
        HASBUNALLAH.replace("اللَّهُ", "اللهُ"),
        HASBUNALLAH.replace("سْ", "سـْ").replace(" ا", " ٱ").replace("\u0652", "\u06e1"),
    ],
)
def test_the_ways_people_type_give_the_same_phrase(typed):
    assert say(typed) == say(HASBUNALLAH)


@pytest.mark.parametrize(
    ("id", "text", "cause"),
    [
        ("a", "hasbunallah", "type the phrase in Arabic, or teach it"),
        ("a", "حسبنا الله ونعم الوكيل", "vowel marks"),
        ("a", "", "vowel marks"),
        ("a", "لا اله الا الله الملك", "vowel marks"),
        ("a", "ا", "vowel marks"),
        ("a", "اَ", "too short|no sounds"),
        ("a", "يَا رَبِّ", "too short"),
        ("a", "سُبْحَانَ اللَّهُ", "too like subhanallah"),
        ("a", f"{HASBUNALLAH} " * 12, "too long"),
        ("a/b", HASBUNALLAH, "the id"),
        ("basmala", HASBUNALLAH, "reserved"),
    ],
)
def test_a_phrase_that_cannot_be_counted_is_told_what_to_do(id, text, cause):
    with pytest.raises(AwradError, match=cause):
        own.check(id, {id: Own(text)})


def replayed(*arguments):
    totals = Counter()
    for event in map(json.loads, awrad("replay", "--json", *arguments).stdout.splitlines()):
        totals[event.get("phrase")] += event.get("delta", 0)
    return nonzero(totals)


def test_a_phrase_can_be_switched_off_and_on(tasbeeh, tmp_path):
    path = write(tmp_path / "a.wav", tasbeeh)
    for action, wanted in (("off", {}), ("on", {"subhanallah": 3})):
        assert awrad("phrases", action, "subhanallah").returncode == 0
        assert replayed(path) == wanted
    assert_refused(awrad("phrases", "off", "subhanalah"), "did you mean 'subhanallah'")


def test_teaching_needs_three_like_sayings_of_something_new(demo, tasbeeh, tmp_path):
    assert_refused(awrad("phrases", "teach", "new", write(tmp_path / "a.wav", tasbeeh[:30000])), "heard 1 of 3")
    assert_refused(
        awrad("phrases", "teach", "new", write(tmp_path / "a.wav", demo[21 * 16000 : 30 * 16000])), "too different"
    )
    assert_refused(awrad("phrases", "teach", "new", write(tmp_path / "a.wav", tasbeeh)), "too like subhanallah")
    assert_refused(awrad("phrases", "teach", "la_hawla_wala_quwwata", tmp_path / "a.wav"), "did not sound like")


def sayings(path, phonemes, paces, voice="ar", pause=0.0):
    return write(
        path,
        np.concatenate([part for pace in paces for part in (speak(written(phonemes), pace, voice), silence(pause))]),
    )


@pytest.mark.system
@pytest.mark.parametrize("how", ["typed", "taught", "in the settings"])
def test_three_own_phrases_count(how, tasbeeh, tmp_path):
    (settings := tmp_path / "a.toml").write_text(
        "[phrases]\n" + "".join(f'{id} = "{text}"\n' for id, (text, _) in OWN.items() if how == "in the settings")
    )
    for id, (text, phonemes) in OWN.items():
        if how == "typed":
            assert awrad("phrases", "add", id, text).returncode == 0
        elif how == "taught":
            assert (
                awrad(
                    "phrases", "teach", id, sayings(tmp_path / "3.wav", phonemes, [130, 140, 150], pause=0.6)
                ).returncode
                == 0
            )
    for id, (_, phonemes) in OWN.items():
        ten = sayings(tmp_path / "10.wav", phonemes, range(120, 220, 10), "ar+f2")
        assert awrad("phrases", "check", id, ten, "--config", settings).stdout == "counted 10 of 10\n"
    segments = json.loads(awrad("align", ten, "--config", settings).stdout)["segments"]
    assert [segment.get("special_type") for segment in segments] == ["Dhikr"] * 10
    assert replayed(write(tmp_path / "a.wav", tasbeeh), "--config", settings) == {"subhanallah": 3}


@pytest.mark.system
def test_teaching_adapts_a_built_in_phrase(tmp_path):
    accent = "i.s.t.u.k.p.u.l.u.k"
    ten = sayings(tmp_path / "10.wav", accent, range(130, 180, 5), pause=0.5)
    assert awrad("phrases", "check", "astaghfirullah", ten).returncode == 1
    assert (
        awrad(
            "phrases", "teach", "astaghfirullah", sayings(tmp_path / "3.wav", accent, [137, 152, 167], pause=0.6)
        ).returncode
        == 0
    )
    assert awrad("phrases", "check", "astaghfirullah", ten).stdout == "counted 10 of 10\n"
