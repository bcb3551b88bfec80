"""From samples to the speech sounds that were heard."""
