"""Marks a target with a soft tone or an LED, for people with no phone in hand."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from awrad.audio import portaudio
from awrad.config import Config
from awrad.errors import AwradError

LEDS = Path("/sys/class/leds")
LIT_S = 1.0

log = logging.getLogger(__name__)


def sound(speaker: str | None) -> None:
    portaudio.ask("tone", speaker)


def blink(led: str) -> None:
    try:
        (LEDS / led / "brightness").write_text((LEDS / led / "max_brightness").read_text())
        time.sleep(LIT_S)
        (LEDS / led / "brightness").write_text("0")
    except (OSError, ValueError) as error:
        raise AwradError(f"cannot light the LED {led!r}: {error}") from error


class Cue:
    def __init__(self, config: Config) -> None:
        self._jobs: dict[str, Callable[[], None]] = {}
        self._threads: dict[str, threading.Thread] = {}
        if config.tone:
            self._jobs["tone"] = lambda: sound(config.speaker)
        if led := config.led:
            self._jobs["led"] = lambda: blink(led)

    def give(self) -> None:
        """Never waits, and never queues."""
        for name, job in self._jobs.items():
            if name not in self._threads or not self._threads[name].is_alive():
                self._threads[name] = threading.Thread(target=_attempt, args=[job], name=name)
                self._threads[name].start()


def _attempt(job: Callable[[], None]) -> None:
    try:
        job()
    except AwradError as error:
        log.warning("%s", error)
