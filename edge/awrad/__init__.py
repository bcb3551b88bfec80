"""Follows Quran recitation and counts dhikr, offline."""
