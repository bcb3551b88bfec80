"""`awrad run` and `awrad demo`."""

import asyncio
import logging
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from awrad import config, shipped, state
from awrad.audio import portaudio
from awrad.audio.microphone import Microphone
from awrad.audio.source import Source
from awrad.daemon import Daemon
from awrad.link import address, pairing
from awrad.link.broker import free_port

PATIENCE_S = 5.0  # for a broker typed on the command line; one in the settings file may come up at any time

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    if options.input:  # a recording must not be published under the service's name by default
        settings = config.load(options.config, _for_recordings(), **config.typed(options))
    else:
        settings = config.load(config.find(options.config), **config.typed(options))
    typed = options.broker is not None or options.input is not None
    _start(settings, options.input, PATIENCE_S if typed and not options.wait else None, options.wait)


def demo(options: Namespace) -> None:
    log.info("demo: a synthetic voice (eSpeak NG) says some dhikr, then Surat al-Ikhlas; no sound is played")
    settings = config.load(None, _for_recordings(), name="demo", port=free_port(), bind=options.bind)
    _start(settings, shipped.DEMO, PATIENCE_S, wait=False)


def _for_recordings() -> dict[str, Any]:
    """Nothing opens to the network, and a temporary state does not take the port of a real one's page."""
    return {"bind": address.LOOPBACK} | ({} if config.chosen_state_dir() else {"page_port": free_port()})


def _start(settings: config.Config, recording: Path | None, patience_s: float | None, wait: bool) -> None:
    address.of(settings)  # a bad one stops us before anything is opened
    playback = None
    if recording:
        from awrad.audio.playback import Playback  # FFmpeg is large, and the microphone does not need it

        playback = Playback(recording)

    def open_source() -> Source:
        return playback or Microphone(settings.microphone)

    async def serve(folder: Path) -> None:
        daemon = Daemon(settings, folder, open_source, patience_s)
        if rehearsal:  # `awrad pair` cannot find this secret, and it dies with the run
            link = pairing.link(pairing.hosts(settings.bind)[0], settings.page_port, pairing.secret(folder))
            print(f"Watch at {link}", flush=True)
        await daemon.run(once=bool(recording), wait=wait)

    rehearsal = recording and not config.chosen_state_dir()
    place = TemporaryDirectory(prefix="awrad-") if rehearsal else nullcontext(str(config.state_dir()))
    with place as name, state.held(folder := Path(name)):
        if not (recording or wait or state.is_paused(folder)):
            portaudio.ask("record", settings.microphone)  # with none, stop now
        asyncio.run(serve(folder))
