"""The shipped models, Quran lexicon and demo recording."""
