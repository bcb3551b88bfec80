"""The time and the day, on a device that has no clock battery."""

import time
from datetime import date, datetime, timedelta
from datetime import time as time_of_day

JUMP_S = 60.0  # a smaller correction is not worth rewriting anything
EVENING = time_of_day(12)  # a day that starts after this, as at maghrib, takes the next date


class Clock:
    def __init__(self, turn: time_of_day) -> None:
        self._turn = turn
        self._offset = self.now() - self.uptime()

    def now(self) -> float:
        return time.time()

    def uptime(self) -> float:
        """Seconds that nobody can set, and that go on while a laptop sleeps."""
        return time.clock_gettime(time.CLOCK_BOOTTIME)

    def jump(self) -> float:
        """By how many seconds the time has been set since the last call."""
        time.tzset()  # the zone may have been set too
        before, self._offset = self._offset, self.now() - self.uptime()
        return self._offset - before if abs(self._offset - before) > JUMP_S else 0.0

    def day(self, moment: float) -> date:
        """Instants are compared, not clock faces, so that the hour repeated in autumn turns the day once."""
        day = date.fromtimestamp(moment)
        turned = moment >= datetime.combine(day, self._turn).timestamp()
        return day + timedelta(turned - (self._turn < EVENING))
