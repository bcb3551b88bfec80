"""The one search that decides what a stretch of speech was: Quran, a phrase, or neither."""
