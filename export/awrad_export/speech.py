"""Synthetic Arabic speech from phonemes, by eSpeak NG.

eSpeak NG misreads Uthmani script, so it is never given the text itself.
"""

import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from awrad.audio import files
from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError
from awrad.quran.lexicon import Lexicon, reading_form

# Only those that eSpeak NG writes differently. A doubled consonant is written as two.
MNEMONICS = {
    "ʔ": "?", "x": "X", "ħ": "H", "ʕ": "A", "ɣ": "Q", "ʃ": "S", "ʒ": "dZ", "θ": "T", "ð": "D", "r": "R", "rˤ": "R",
    "sˤ": "s[", "tˤ": "t[", "dˤ": "dH", "ðˤ": "Z", "lˤ": "l", "aˤ": "a.", "aˤ:": "a.:",
    "ñ": "n|n", "ŋ": "n", "m̃": "m|m", "w̃": "w|w", "j̃": "j|j", "Q": "",
}  # fmt: skip


def _mnemonic(phoneme: str) -> str:
    half = phoneme[: len(phoneme) // 2]
    return "|".join([_mnemonic(half)] * 2) if phoneme == half * 2 else MNEMONICS.get(phoneme, phoneme)


def speak(words: Iterable[Sequence[str]], pace: int = 130, voice: str = "ar") -> Samples:
    """`pace` is in words a minute."""
    text = " ".join("|".join(filter(None, map(_mnemonic, word))) for word in words)
    with TemporaryDirectory() as folder:
        wav = Path(folder, "speech.wav")
        try:
            subprocess.run(
                ["espeak-ng", "-v", voice, "-s", str(pace), "-a", "60", "-w", wav, f"[[{text}]]"], check=True
            )
        except FileNotFoundError as error:
            raise AwradError("eSpeak NG is not installed (sudo apt install espeak-ng)") from error
        return np.concatenate(list(files.read(wav)))


def written(text: str) -> list[list[str]]:
    """Words of phonemes, from a string with dots between phonemes and spaces between words."""
    return [word.split(".") for word in text.split()]


def verse(lexicon: Lexicon, surah: int, ayah: int) -> list[list[str]]:
    words = lexicon.words_of(lexicon.verse(surah, ayah))
    return [lexicon.phonemes(word, reading_form(word, words)) for word in words]


def silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * RATE), np.float32)
