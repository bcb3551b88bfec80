"""`awrad run` and `awrad demo`."""

import asyncio
import logging
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from awrad import config, daemon, shipped
from awrad.audio import microphone
from awrad.link import address

PATIENCE_S = 5.0  # for a broker typed on the command line; one in the settings file may come up at any time

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    overrides = {key: getattr(options, key) for key in ("broker", "port", "name", "microphone")}
    typed = options.broker is not None or options.input is not None
    _serve(config.load(options.config, **overrides), options.input, PATIENCE_S if typed else None)


def demo(options: Namespace) -> None:
    from awrad.link.broker import free_port

    log.info("demo: a synthetic voice (eSpeak NG) says some dhikr, then Surat al-Ikhlas; no sound is played")
    _serve(config.Config(name="demo", port=free_port()), shipped.DEMO, PATIENCE_S)


def _serve(settings: config.Config, recording: Path | None, patience_s: float | None) -> None:
    broker = None if settings.broker is None else address.parse(settings.broker)
    if recording:
        from awrad.audio.playback import play  # FFmpeg is large, and the microphone does not need it

        source = play(recording)
    else:
        source = microphone.capture(settings.microphone)
    rehearsal = recording and not config.chosen_state_dir()
    with TemporaryDirectory(prefix="awrad-") if rehearsal else nullcontext(str(config.state_dir())) as state:
        asyncio.run(daemon.run(settings, source, broker, patience_s, Path(state)))
