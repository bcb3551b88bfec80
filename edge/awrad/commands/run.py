"""`awrad run` and `awrad demo`."""

import asyncio
import logging
from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from awrad import config, shipped, state
from awrad.audio import portaudio
from awrad.audio.microphone import Microphone
from awrad.audio.source import Source
from awrad.daemon import Daemon
from awrad.link import address
from awrad.link.client import Link

PATIENCE_S = 5.0  # for a broker typed on the command line; one in the settings file may come up at any time

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    # A recording must not be published under the service's name by default.
    settings = config.load(options.config if options.input else config.find(options.config), **config.typed(options))
    typed = options.broker is not None or options.input is not None
    _start(settings, options.input, PATIENCE_S if typed and not options.wait else None, options.wait)


def demo(options: Namespace) -> None:
    from awrad.link.broker import free_port

    log.info("demo: a synthetic voice (eSpeak NG) says some dhikr, then Surat al-Ikhlas; no sound is played")
    _start(config.Config(name="demo", port=free_port()), shipped.DEMO, PATIENCE_S, wait=False)


def _start(settings: config.Config, recording: Path | None, patience_s: float | None, wait: bool) -> None:
    link = Link(address.of(settings), settings.name, patience_s)
    playback = None
    if recording:
        from awrad.audio.playback import Playback  # FFmpeg is large, and the microphone does not need it

        playback = Playback(recording)

    def open_source() -> Source:
        return playback or Microphone(settings.microphone)

    rehearsal = recording and not config.chosen_state_dir()
    place = TemporaryDirectory(prefix="awrad-") if rehearsal else nullcontext(str(config.state_dir()))
    with place as name, state.held(folder := Path(name)):
        if not (recording or wait or state.is_paused(folder)):
            portaudio.ask("record", settings.microphone)  # with none, stop now
        asyncio.run(_serve(settings, folder, open_source, link, once=bool(recording)))


async def _serve(
    settings: config.Config, folder: Path, open_source: Callable[[], Source], link: Link, once: bool
) -> None:
    daemon = Daemon(settings, folder, open_source, link)
    if settings.broker is not None:
        return await daemon.run(once)
    from awrad.link import broker  # only now worth its memory

    async with broker.serve(settings.port):
        await daemon.run(once)
