"""`awrad doctor`: each check yields what it found, and raises what to fix."""

import asyncio
import json
import os
import shutil
import socket
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import aiomqtt
import numpy as np

from awrad import config, cue, shipped, speed, state
from awrad.assembly import Assembly, assemble, load_models
from awrad.audio import files, portaudio
from awrad.audio.device import stable
from awrad.audio.microphone import Microphone
from awrad.audio.samples import RATE
from awrad.config import Config
from awrad.errors import AwradError
from awrad.events import Verse
from awrad.link import address, client, pairing, server
from awrad.store import Store, copies

LISTEN_S = 5.0
PIECES = 4  # of a block, each with its own level: about a syllable
QUIET_DB = -55.0  # speech below this is near the noise of a cheap converter
MIN_RISE_DB = 10.0  # of speech over the room
CLIPPED = 0.001  # the share of samples at full scale that can be heard as distortion
FREE_MIB = 100  # years of history, and room for the journal
DEMO_VERSES = [(112, ayah) for ayah in (1, 2, 3, 4)]


def doctor(options: Namespace) -> int:
    settings, status = config.load(config.find(options.config), **config.typed(options)), 0
    for name, check in CHECKS.items():
        try:
            for finding in check(settings):
                print(f"     {name:11}{finding}", flush=True)
        except AwradError as error:
            print(f"FIX  {name:11}{error}", flush=True)
            status = 1
    print("See the lines marked FIX." if status else "All is well.")
    return status


def _microphone(settings: Config) -> Iterator[str]:
    if state.is_paused(config.state_dir()):
        raise AwradError("Awrad is paused, so the microphone stays closed; run `awrad resume`")
    for name in portaudio.ask("list")["names"]:
        yield f'found: microphone = "{stable(name)}"'
    try:
        microphone = Microphone(settings.microphone)
    except AwradError:
        if not state.in_use(config.state_dir()):
            raise
        yield "the daemon may hold it; to measure its level, first run `sudo systemctl stop awrad`"
        return
    yield f"listening to {microphone.name} for {LISTEN_S:g} s: say subhanallah twice from where you sit"
    heard, powers, clipped = 0, [], []
    with closing(microphone.blocks()) as blocks:
        for samples in blocks:
            clipped.append(np.mean(np.abs(microphone.frames) > 0.99))
            powers += [piece.var() for piece in np.array_split(samples, PIECES)]
            if (heard := heard + len(samples)) >= LISTEN_S * RATE:
                break
    if not any(powers):
        raise AwradError("it delivers only zeros; unmute it, on its own switch or in `alsamixer` (F4)")
    noise, level = 10 * np.log10(np.percentile(powers, [10, 95]) + 1e-12)
    yield f"speech {level:.0f} dBFS, noise {noise:.0f} dBFS, {np.mean(clipped):.1%} clipped"
    if np.mean(clipped) > CLIPPED:
        raise AwradError("it clips; lower its gain in `alsamixer` (F4), or move it away")
    if level - noise < MIN_RISE_DB:
        raise AwradError("no speech stood out from the room; if you spoke, move the microphone nearer")
    if level < QUIET_DB:
        raise AwradError("it is very quiet; raise its gain in `alsamixer` (F4), or move it nearer")


def _broker(settings: Config) -> Iterator[str]:
    where, running = address.of(settings), state.in_use(config.state_dir())
    # Another program on that port must not be given the secret.
    if settings.broker is None and (not running or (config.state_dir() / state.PORT_TAKEN).exists()):
        try:
            socket.create_server((where.host, where.port)).close()
        except OSError as error:
            fix = f'set another port, or broker = "{where}" to use a broker that is there'
            raise AwradError(f"port {where.port}: {os.strerror(error.errno or 0)}; {fix}") from error
        yield f"port {where.port} is free for the embedded broker" + ("" if running else "; no daemon is running")
        return
    if settings.broker is None:
        where = replace(where, user="awrad", password=pairing.read(config.state_dir()))
    health = asyncio.run(_health(where, settings.name if running else None))
    yield f"{where} answers"
    if health:
        yield f"the daemon's microphone is {health['microphone']}, {health['lag_s']} s behind"
        if problem := health["problem"] or health["store_problem"]:
            raise AwradError(f"the daemon reports: {problem}")
        if health["dropped_s"]:
            raise AwradError(f"the daemon has dropped {health['dropped_s']} s of audio; stop other programs")


async def _health(where: address.Address, name: str | None) -> Any:
    try:
        async with client.connection(where) as connection:
            if name:
                await connection.subscribe(client.prefix(name) + "health")
                return json.loads((await asyncio.wait_for(anext(connection.messages), client.TIMEOUT_S)).payload)
    except aiomqtt.MqttError as error:
        raise AwradError(f"cannot reach {where}: {error}; check the address and password, and that it runs") from error
    except (TimeoutError, ValueError):
        raise AwradError(f"the daemon is not publishing as {name!r} on {where}; see `journalctl -u awrad`") from None


def _page(settings: Config) -> Iterator[str]:
    if not state.in_use(config.state_dir()):
        server.listen(settings.bind, settings.page_port, "the page", "set another page_port").close()
    yield f"port {settings.page_port}; `awrad pair` shows its address"


def _disk(settings: Config) -> Iterator[str]:
    folder = config.state_dir()
    with state.opened(folder):
        free = shutil.disk_usage(folder).free >> 20
    yield f"{folder}: {free} MiB free"
    if not os.access(folder, os.W_OK):
        raise AwradError("it cannot be written; a card that has turned read-only is failing: back up, and replace it")
    if free < FREE_MIB:
        raise AwradError("the disk is nearly full; try `sudo apt clean` and `sudo journalctl --vacuum-size=20M`")
    with closing(Store.if_any(folder)) as store:
        store.check()
    if damaged := copies(folder, "damaged"):
        raise AwradError(f"{damaged[-1]} was set aside; `awrad history restore` a backup, then move that file away")


def _clock(settings: Config) -> Iterator[str]:
    yield f"{time.strftime('%Y-%m-%d %H:%M %Z')}; the day turns at {settings.turn():%H:%M}"


def _models(settings: Config) -> Iterator[str]:
    models = load_models(settings)
    found = speed.measure(Assembly(models), files.read(shipped.DEMO))
    if [(event.surah, event.ayah) for event in found.events if isinstance(event, Verse)] != DEMO_VERSES:
        raise AwradError("they mishear the bundled recording on this processor; install Awrad again")
    yield f"they hear the bundled recording rightly, using {found.load:.1%} of a core; `awrad bench` says more"
    if not found.keeps_up:
        raise AwradError(found.verdict)
    if settings.only_voice is not None:
        with closing(Store.if_any(config.state_dir())) as store:
            assemble(models, settings, store).pipeline()


def _cues(settings: Config) -> Iterator[str]:
    if settings.tone:
        cue.sound(settings.speaker)
        yield "played the tone"
    if settings.led:
        cue.blink(settings.led)
        yield f"lit the LED {settings.led}"


CHECKS = {
    "microphone": _microphone,
    "broker": _broker,
    "page": _page,
    "disk": _disk,
    "clock": _clock,
    "models": _models,
    "cue": _cues,
}
