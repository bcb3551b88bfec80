"""Samples in: files, the microphone, and the gate that passes speech on."""
