"""Timestamps for whole recordings."""
