"""How soon the page shows an event, what phones cost the listening, a group's sum, and scrolling on a slow phone.

Usage: PYTHONPATH=tests python benchmarks/phone.py [paint] [crowd] [group] [scroll]   needs Chromium and Mosquitto
"""

import asyncio
import json
import logging
import multiprocessing
import random
import sys
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiomqtt
import numpy as np

from awrad import shipped, state
from awrad.audio import files
from awrad.audio.playback import Playback
from awrad.audio.samples import Samples
from awrad.config import Config
from awrad.daemon import Daemon
from awrad.events import Count, Event, Word
from awrad.link import pairing
from awrad.link.address import LOOPBACK
from awrad.link.broker import free_port
from awrad.link.outlets import Outlets
from awrad.link.requests import Requests
from awrad.pipeline import Pipeline
from device import PHONE, Device, chromium
from support import Mosquitto, listens, wait_for, write

ROUNDS, PHONES, DEVICES, THROTTLE = 2, 50, 30, 4
SCROLL_S, SCROLL_PX_S = 15, 1500  # a brisk flick, kept up

# A message posted from an animation frame arrives once that frame has been painted.
PAINTS = """async () => {
  const { mushaf } = await import("./follow.js");
  window.paints = [];
  const painted = (key) => requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => paints.push([key, Date.now() / 1000]);
    port2.postMessage(0);
  });
  const watch = (id, options, key) => {
    let last;
    const note = () => last !== (last = key()) && last && painted(last);
    new MutationObserver(note).observe(document.getElementById(id), { subtree: true, ...options });
  };
  watch("text", { attributes: true }, () => {
    const word = mushaf.words.find(({ node }) => node.matches(".now"));
    return word && `${word.passage + 1}:${word.number}`;
  });
  watch("counter", { childList: true }, () => {
    const { phrase } = document.querySelector("#steps [aria-current=true] button").dataset;
    return `${phrase} ${document.getElementById("count").textContent}`;
  });
}"""
SCROLL = """([seconds, speed]) => new Promise((done) => {
  const text = document.getElementById("text"), times = [];
  const frame = (time) => {
    text.scrollTop += (speed * (time - (times.at(-1) ?? time))) / 1000;
    times.push(time);
    if (time - times[0] < 1000 * seconds) requestAnimationFrame(frame);
    else done(times);
  };
  requestAnimationFrame(frame);
})"""


def live(config: Config, folder: Path, witness: Connection) -> None:
    """The daemon, noting when each event is decided and how long after its block was due."""
    source, decided, delays = Playback(folder / "heard.wav"), list[tuple[Event, float]](), list[float]()

    class Witnessed(Daemon):
        def _build(self) -> Pipeline:
            pipeline = super()._build()

            def feed(samples: Samples, feed: Any = pipeline.feed) -> list[Event]:
                began = time.time()
                events: list[Event] = feed(samples)
                delays.append(source.lag + time.time() - began)
                decided.extend((event, time.time()) for event in events)
                return events

            pipeline.feed = feed  # type: ignore[method-assign]
            return pipeline

    async def run() -> None:
        await Witnessed(config, folder, lambda: source).run(once=True)

    asyncio.run(run())
    witness.send((decided, delays))


@contextmanager
def daemon(folder: Path) -> Iterator[tuple[Config, Connection]]:
    """It starts paused."""
    write(folder / "heard.wav", np.tile(np.pad(np.concatenate(list(files.read(shipped.DEMO))), 48000), ROUNDS))
    state.set_paused(folder, True)
    config = Config(name="bench", bind=LOOPBACK, port=free_port(), page_port=free_port())
    results, witness = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("spawn").Process(target=live, args=(config, folder, witness))
    process.start()
    try:
        wait_for(lambda: listens(config.page_port))
        yield config, results
    finally:
        process.terminate()
        process.join()


def spread(seconds: Any) -> str:
    median, high, most = np.percentile(1000 * np.array(seconds), [50, 95, 100])
    return f"median {median:.1f} ms, 95th percentile {high:.1f} ms, most {most:.0f} ms, of {len(seconds)}"


def paint(folder: Path) -> None:
    with daemon(folder) as (config, results), chromium() as browser:
        pages = [browser.new_context(**PHONE).new_page() for _ in range(2)]
        for page, view in zip(pages, ("counter", "follow"), strict=True):
            page.goto(pairing.link(LOOPBACK, config.page_port, pairing.secret(folder)))
            page.wait_for_selector("#status[data-state=paused]")
            page.click(f"[data-view={view}]")
            page.evaluate(PAINTS)
        state.set_paused(folder, False)
        decided, _ = results.recv()
        counts = [(f"{e.phrase} {e.total}", at) for e, at in decided if isinstance(e, Count)]
        words = [(f"{e.ayah}:{e.word}", at) for e, at in decided if isinstance(e, Word)]
        for page, kind, keys in zip(pages, ("count", "word"), (counts, words), strict=True):
            waits = [
                shown - max(moments)
                for key, shown in page.evaluate("paints")
                if (moments := [at for known, at in keys if known == key and at <= shown])
            ]
            print(f"{kind} to painted page: {spread(waits)} painted, from {len(keys)} events")


def crowd(folder: Path) -> None:
    async def watch(phones: int, config: Config, results: Connection, secret: str) -> None:
        async with AsyncExitStack() as stack:
            clients = []
            for _ in range(phones):
                way: dict[str, Any] = {"transport": "websockets", "websocket_path": "/mqtt", "keepalive": 5}
                client = aiomqtt.Client(LOOPBACK, config.page_port, username="awrad", password=secret, **way)
                clients.append(await stack.enter_async_context(client))
                await client.subscribe("awrad/+/+")
            state.set_paused(place, False)
            _, delays = await asyncio.to_thread(results.recv)
            least = min((len(client.messages) for client in clients), default=0)
            print(f"{phones} phones, block due to block heard: {spread(delays)}; each got at least {least} messages")

    logging.disable(logging.ERROR)  # each client complains when the daemon ends
    for phones in (0, PHONES):
        (place := folder / str(phones)).mkdir()
        with daemon(place) as (config, results), suppress(aiomqtt.MqttError):
            asyncio.run(watch(phones, config, results, pairing.secret(place)))


def group(folder: Path) -> None:
    """Each device is the daemon's own link, with random counts in place of a microphone."""
    broker, counts, dice = Mosquitto(folder), [0] * DEVICES, random.Random(0)

    async def run() -> None:
        configs = [Config(name=f"d{n}", broker=broker.url, group="class") for n in range(DEVICES)]
        devices = [Outlets(config, folder / config.name, None, Requests({}).obey) for config in configs]

        def count(n: int, delta: int) -> None:
            counts[n] = max(0, counts[n] + delta)
            devices[n].retain("counts", {"day": "2027-03-01", "today": {configs[n].group_phrase: counts[n]}})

        for n in range(DEVICES):
            count(n, 0)
        tasks = [asyncio.create_task(device.run()) for device in devices]
        for step in range(600):
            count(dice.randrange(DEVICES), dice.choice([1] * 9 + [-1]))
            await asyncio.sleep(1 / DEVICES)
            if step == 300:
                broker.stop()
                broker.start()
        began, totals = time.monotonic(), {}
        async with asyncio.timeout(60), aiomqtt.Client(LOOPBACK, broker.port) as client:
            await client.subscribe("awrad/+/group")
            async for message in client.messages:
                totals[message.topic.value] = json.loads(message.payload)["total"]
                if list(totals.values()) == [sum(counts)] * DEVICES:
                    break
        waited = time.monotonic() - began
        print(f"all {DEVICES} devices show the true {sum(counts)} within {waited:.2f} s, after a broker restart")
        for device in devices:
            device.close()
        await asyncio.gather(*tasks)

    broker.start()
    try:
        asyncio.run(run())
    finally:
        broker.stop()


def scroll(folder: Path) -> None:
    with Device(folder) as device, device.remote() as remote, chromium() as browser:
        page = browser.new_context(**PHONE).new_page()
        page.goto(device.link())
        page.click("[data-view=follow]")
        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": THROTTLE})
        began = time.monotonic()
        remote.do("expect", surah=2, ayah=1)
        page.wait_for_selector(".passage.here")
        print(f"al-Baqara opens in {time.monotonic() - began:.2f} s at {THROTTLE}x throttling")
        frames = np.diff(page.evaluate(SCROLL, [SCROLL_S, SCROLL_PX_S])) / 1000
        print(f"scrolling: {1 / frames.mean():.1f} frames a second; each {spread(frames)}")


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (paint, crowd, group, scroll)}
    for name in sys.argv[1:] or PARTS:
        with TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
