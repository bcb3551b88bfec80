"""The text of the Quran (Hafs), and following a reciter through it."""
