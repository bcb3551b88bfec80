"""From vowelled Arabic, as people type it, to the ways in which each word is said."""

import re
import unicodedata
from functools import lru_cache

from awrad.acoustic.phonemes import SOUNDS, squeeze
from awrad.errors import AwradError
from awrad.search.graph import Spellings

CONSONANTS = dict(zip("ءأإؤئآبتةثجحخدذرزسشصضطظعغفقكلمنهويى", "ʔʔʔʔʔʔbttθʒħxdðrzsʃsdtðʕɣfqklmnhwjj", strict=True))
FATHATAN, DAMMA, SHADDA, SUKUN, DAGGER = "\u064b", "\u064f", "\u0651", "\u0652", "\u0670"
VOWELS = {"\u064e": "a", "\u0650": "i", DAMMA: "u", FATHATAN: "an", "\u064d": "in", "\u064c": "un", DAGGER: "a"}
LONG = {"و": "u", "ي": "i", "ى": "ai"}  # silent after these vowels, unless they carry one themselves
VOWELLED = 0.6  # least share of the consonants that must carry a mark
NO_H, STOPPED = 1.0, 0.5  # nats, for an ending with no pause after it: a last "h" is often too soft to hear

# Persian and Urdu keyboards, and the mushaf's own forms, for the same letters.
_SAME = str.maketrans("کیےہھۃٱ\u06e1", "كييههةا" + SUKUN, "\u0640\u0653\u06df\u06e0\u06e2\u06ed")
_HAMZA_ON_TATWEEL = re.compile("\u0640([\u064b-\u0652]*)\u0654")
_MADD = re.compile(r"(?<=[\u064e\u0651])آ(?=[ءئؤ]|\s|$|.\u064e?\u0651)")  # only a long vowel there
_LETTER = re.compile("([ء-غف-ي])([\u064b-\u0652\u0670]*)")

Letters = list[tuple[str, str]]
"""Each letter of a word, with its marks."""


@lru_cache(maxsize=1024)  # checking one own phrase says all the others again
def say(text: str) -> tuple[Spellings, ...]:
    plain = _HAMZA_ON_TATWEEL.sub(r"ء\1", unicodedata.normalize("NFKC", text)).translate(_SAME)
    plain = _MADD.sub("ا", plain)
    if foreign := re.search("[^\\W\\d_ء-غف-ي\u06e5\u06e6]", plain):
        raise AwradError(f"{foreign[0]!r} is not an Arabic letter: type the phrase in Arabic, or teach it by saying it")
    words = [letters for word in plain.split() if (letters := _LETTER.findall(word))]
    marked = [
        bool(marks)
        for word in words
        if "لله" not in _bare(word)
        for letter, marks in word[:-1]
        if letter not in "اآلنمويى"
    ]
    if not any(marks for word in words for _, marks in word) or sum(marked) < VOWELLED * len(marked):
        raise AwradError("the phrase needs its vowel marks (tashkil): add them, or teach it by saying it")
    if not (said := tuple(spellings for word in words if (spellings := _word(word)))):
        raise AwradError("the phrase has no sounds: type its words")
    return said


def _bare(letters: Letters) -> str:
    return "".join(letter for letter, _ in letters)


def _word(letters: Letters) -> Spellings:
    onsets = [""]
    if letters[0][0] == "ا" and len(letters) > 1:  # hamzat al-wasl is said only after a pause
        usual = "a" if letters[1][0] == "ل" else "u" if any(DAMMA in marks for _, marks in letters[2:3]) else "i"
        onsets.append("ʔ" + (_vowel(letters[0][1]) or usual))
        letters = letters[1:]
    bare, body, ending = _bare(letters), "", ""
    for index, (letter, marks) in enumerate(letters):
        said, unmarked = body + ending, not marks.strip(SUKUN + DAGGER)
        if letter == "ا" or (letter in "وى" and marks == DAGGER):
            if FATHATAN in marks:
                body, ending = said.removesuffix("a"), "an"
            elif ending != "an" and said[-1:] != "w":
                body, ending = said if said[-1:] in "aiu" else said + "a", ""
        elif unmarked and letter == "ل" and any(SHADDA in marks for _, marks in letters[index + 1 : index + 2]):
            continue  # the article before a sun letter
        elif (
            unmarked
            and letter in LONG
            and said
            and (letter, marks) != ("ى", SUKUN)
            and (said[-1] in LONG[letter] or ending == "an")
        ):
            body, ending = (body, ending) if ending == "an" else (said, "")
        else:
            implied = "a" if letter == "آ" or bare[max(0, index - 1) : index + 2] == "لله" else "i" * (letter == "إ")
            body, ending = said + CONSONANTS[letter], _vowel(marks) or implied
    pausal = body[:-1] + "h" if bare[-1] == "ة" else body + "a" * (ending == "an")
    if SHADDA not in letters[-1][1]:
        pausal = re.sub("(?<=u)w$|(?<=i)j$", "", pausal)  # "huwa" stops as "huu"
    endings = {pausal.removesuffix("h"): NO_H, pausal: STOPPED, body + ending: 0.0}
    return {squeeze(map(SOUNDS.index, onset + way)): cost for way, cost in endings.items() for onset in onsets if way}


def _vowel(marks: str) -> str:
    return next((VOWELS[mark] for mark in marks if mark in VOWELS), "")
