"""What `paths.py` times: audio from a training folder, on which no threshold was tuned, and made-up states."""

import json
import random
import time
from collections import Counter
from contextlib import closing
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from awrad import reading, shipped
from awrad.acoustic.phonemes import spell, squeeze
from awrad.audio.samples import RATE, Samples
from awrad.dhikr import own
from awrad.events import Flag, Verse
from awrad.pipeline import Models
from awrad.store import Changes, Counted, Read, Sitting, Store
from awrad.voices import voice
from awrad.voices.encoder import Encoder, unit
from rooms import read

MINUTE, DAY_S = 60 * RATE, 86_400
SITTINGS, VERSES = 6, 208  # a day: five prayers with their tasbeeh, and a juz
HISS = 3e-4  # a good microphone in a quiet room: -70 dBFS


class Inputs:
    def __init__(self, folder: Path) -> None:
        self._folder, self.models = folder, Models.load()
        self._phrases = [phrase for phrase in self.models.language.phrases if phrase.kind == "dhikr"]

    @cached_property
    def recitation(self) -> Samples:
        """One voice, in runs of verses with jumps between them."""
        return read(self._folder / "saud-shuraim-000.opus")

    @cached_property
    def conversation(self) -> Samples:
        return read(self._folder / "libri-000.opus")

    @cached_property
    def noises(self) -> Samples:
        """A new one every few seconds."""
        return read(self._folder / "noise-000.opus")

    @cached_property
    def dhikr(self) -> Samples:
        """The synthetic clips that are a built-in phrase."""
        sayings = [saying for phrase in self._phrases for saying in phrase.sayings()]
        audio, clips = read(self._folder / "tts-000.opus"), []
        for clip in json.loads((self._folder / "tts-000.json").read_text()):
            sounds = spell(clip["label"].split())
            if any(Levenshtein.normalized_similarity(sounds, saying) > 0.8 for saying in sayings):
                clips.append(audio[clip["start"] : clip["start"] + clip["samples"]])
        return np.concatenate(clips)

    def add_phrases(self, store: Store, total: int) -> None:
        """All open alike, as supplications do with "Allahumma", and go on with three words of the Quran."""
        lexicon, mine = self.models.language.lexicon, dict[str, bytes | None]()
        opening = next(phrase for phrase in self._phrases if phrase.id == "salawat").sayings()[0][:7]
        for word in random.Random(0).sample(range(lexicon.words - 3), total - len(self._phrases)):
            sounds = squeeze(opening + b"".join(lexicon.spelling(word + n, 0) for n in range(3)))
            mine[f"own{word}"] = own.Own().teach([sounds]).encode()
        store.change_items(own.KIND, mine)

    def add_voices(self, store: Store, total: int) -> None:
        """The reciter as `me`, and random others, each with the crops of five minutes' enrolment."""
        encoder = Encoder(shipped.VOICE_ENCODER)
        others = unit(np.random.default_rng(0).standard_normal((total - 1, 15, encoder.size), np.float32))
        crops = {"me": encoder.embed_crops(self.recitation[:MINUTE], voice.CENTROIDS + 1)}
        crops |= {f"other{number}": rows for number, rows in enumerate(others)}
        store.change_items(voice.KIND, {n: voice.Voice(encoder.fingerprint, c).to_bytes() for n, c in crops.items()})

    def add_history(self, store: Store, years: int) -> None:
        """A khatma a month until today, followed by a bookmark, with a stumble in every 20 verses."""
        lexicon, changes, chance = self.models.language.lexicon, Changes(), random.Random(0)
        first = time.time() - years * 365 * DAY_S
        for number in range(years * 365 * SITTINGS):
            id, started = chance.getrandbits(53), first + number * DAY_S / SITTINGS
            changes.sittings[id] = Sitting(id, date.fromtimestamp(started), started, 10.0 * VERSES)
            changes.counts.update(Counter({Counted(id, phrase.id, "me"): 33 for phrase in self._phrases[:4]}))
            for n in range(0 if number % SITTINGS else VERSES):
                surah, ayah = lexicon.ref((number // SITTINGS * VERSES + n) % lexicon.verses)
                changes.reading.append(Read(id, 10.0 * n, "me", Verse(0, surah, ayah, 0.9)))
                if n % 20 == 0:
                    changes.reading.append(Read(id, 10.0 * n, "me", Flag(0, "skip", surah, ayah, 1, None)))
        store.save(changes)
        reading.set_bookmark(store, "daily", 2, 1, first - 1)

    def state(self, folder: Path, phrases: int = 0, voices: int = 0, years: int = 0) -> Path:
        with closing(Store(folder)) as store:
            for add, size in ((self.add_phrases, phrases), (self.add_voices, voices), (self.add_history, years)):
                if size:
                    add(store, size)
        return folder


def hiss(samples: int, level: float = HISS) -> Samples:
    return np.random.default_rng(0).standard_normal(samples, np.float32) * np.float32(level)
