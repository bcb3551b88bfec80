"""Builds the files in `models/`. Runs on a workstation, not on the device."""
