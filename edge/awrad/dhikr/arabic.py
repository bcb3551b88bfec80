"""From vowelled Arabic, as people type it, to the ways in which each word is said."""

import re
import unicodedata

from awrad.acoustic.phonemes import SOUNDS, squeeze
from awrad.search.graph import Spellings

CONSONANTS = dict(zip("ءأإؤئآبتةثجحخدذرزسشصضطظعغفقكلمنهوي", "ʔʔʔʔʔʔbttθʒħxdðrzsʃsdtðʕɣfqklmnhwj", strict=True))
VOWELS = {"َ": "a", "ِ": "i", "ُ": "u", "ً": "an", "ٍ": "in", "ٌ": "un", "ٰ": "a"}
SHADDA, SUKUN = "ّ", "ْ"
ALIFS = "اٱى"
LONG = {"و": "u", "ي": "i"}

_LETTER = re.compile(r"([ء-غف-يٱ])([ً-ْٰ]*)")


def say(text: str) -> tuple[Spellings, ...]:
    words = [_LETTER.findall(word) for word in unicodedata.normalize("NFKC", text).split()]
    return tuple(_word(letters) for letters in words if letters)


def _word(letters: list[tuple[str, str]]) -> Spellings:
    bare = "".join(letter for letter, _ in letters)
    onsets = [""]
    if bare[0] in ALIFS and len(bare) > 2:  # hamzat al-wasl is said only after a pause
        onsets.append("ʔa" if bare[1] == "ل" else "ʔu" if "ُ" in letters[2][1] else "ʔi")
        letters, bare = letters[1:], bare[1:]
    body = ending = ""
    for index, (letter, marks) in enumerate(letters):
        body += ending
        ending = next((VOWELS[mark] for mark in marks if mark in VOWELS), "")
        if letter in ALIFS:
            body += "a" if body[-1:] not in "aiu" and "ً" not in letters[index - 1][1] else ""
        elif (
            letter == "ل" and not marks.strip(SUKUN) and SHADDA in "".join(m for _, m in letters[index + 1 : index + 2])
        ):
            continue  # the article before a sun letter
        elif marks.strip(SUKUN) or body[-1:] != LONG.get(letter):
            implied = "a" if letter == "آ" or bare[max(0, index - 1) : index + 2] == "لله" else "i" * (letter == "إ")
            body, ending = body + CONSONANTS[letter], ending or implied
    joined = body + ending
    if "ً" in "".join(marks for _, marks in letters[-2:]) and bare[-1] != "ة":
        pausal = joined.removesuffix("n")
    else:
        pausal = body[:-1] + "h" if bare[-1] == "ة" else body
    # A last "h" is often too soft to hear.
    endings = {pausal.removesuffix("h"): 1.0, pausal: 0.5, joined: 0.0}
    return {squeeze(map(SOUNDS.index, onset + way)): cost for way, cost in endings.items() for onset in onsets if way}
