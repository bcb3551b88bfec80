import random

from quranic_phonemizer import Phonemizer
from quranic_phonemizer.model.address import VerseRef
from quranic_phonemizer.riwayat.hafs.resources import corpus

from awrad.quran.lexicon import GRAM, gram_keys, reading_form


def test_the_text_is_the_source_text_character_for_character(lexicon):
    source = corpus()
    assert (lexicon.verses, lexicon.words) == (6236, 77_433)
    for verse in range(lexicon.verses):
        words = [text for _, text in source.words(VerseRef(*lexicon.ref(verse)))]
        assert lexicon.text(verse) == " ".join(words)
        assert all(lexicon.word_text(n) in word for n, word in zip(lexicon.words_of(verse), words, strict=True))


def test_any_stretch_said_in_one_breath_has_the_phonemizers_phonemes(lexicon):
    hafs, rng = Phonemizer(extra_phonemes=("emphatic_fatha",)), random.Random(0)
    for _ in range(200):
        words = lexicon.words_of(rng.randrange(lexicon.verses))
        first = rng.choice(words)
        breath = range(first, min(first + rng.randint(1, 6), words.stop))
        ref = "-".join(":".join(map(str, lexicon.locate(word))) for word in (breath[0], breath[-1]))
        ours = [phoneme for word in breath for phoneme in lexicon.phonemes(word, reading_form(word, breath))]
        assert ours == list(hafs.analyse(ref).phonemes()), ref


def test_the_index_lists_every_place_of_an_n_gram(lexicon):
    for offset in random.Random(0).sample(range(len(lexicon.reading) - GRAM), 50):
        gram = lexicon.reading[offset : offset + GRAM]
        (key,) = gram_keys(gram)
        places = lexicon.gram_places[lexicon.gram_starts[key] : lexicon.gram_starts[key + 1]]
        assert offset in places
        assert {lexicon.reading[place : place + GRAM] for place in places} == {gram}
