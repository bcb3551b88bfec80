"""How much work to shed when the processor falls behind."""

SHED_S = 1.0  # of lag: more than a hiccup, so optional work goes
LARGER_CHUNKS_S = 3.0  # of lag: that was not enough
CALM_S = 30.0  # without lag before a step is undone, so that the level does not flutter


class Pace:
    def __init__(self) -> None:
        self.level = 0
        """For `Pipeline.economise`."""
        self._calm = 0.0

    def note(self, lag: float, seconds: float) -> int:
        """A block of so many `seconds` waited for `lag` seconds."""
        self._calm = self._calm + seconds if lag < SHED_S else 0.0
        if self._calm > CALM_S:
            self.level, self._calm = max(0, self.level - 1), 0.0
        self.level = max(self.level, (lag >= SHED_S) + (lag >= LARGER_CHUNKS_S))
        return self.level
