"""Labels recitation, and trains the phoneme network and the voice encoder."""
