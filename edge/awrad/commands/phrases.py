"""`awrad phrases`."""

import logging
from argparse import Namespace
from collections import Counter
from contextlib import closing

from awrad import config, lesson, phrasebook
from awrad.assembly import assemble, load_models
from awrad.audio import files, microphone
from awrad.audio.samples import RATE
from awrad.dhikr import teaching
from awrad.events import Count
from awrad.store import Store

CHECK_TIMES = 10
FINISHED_S = 12  # without a count: the check is over

log = logging.getLogger(__name__)


def show(options: Namespace) -> None:
    with closing(Store.if_any(config.state_dir())) as store:
        for phrase in phrasebook.listing(_settings(options), store):
            notes = [note for note in ("taught", "off") if phrase[note]]
            print("\t".join([phrase["id"], ", ".join(notes), phrase["text"] or ""]))


def add(options: Namespace) -> None:
    with _store() as store:
        phrasebook.add(_settings(options), store, options.id, " ".join(options.text))


def teach(options: Namespace) -> None:
    settings = _settings(options)
    model = load_models(settings).acoustic
    if options.files:
        said = [breath for file in options.files for breath in lesson.breaths(model, files.read(file), live=False)]
    else:
        with closing(microphone.capture(settings.microphone)) as blocks:
            log.info("say the phrase three times, with a pause after each")
            said = lesson.breaths(model, blocks, live=True)
    sayings = teaching.learn(said)
    with _store() as store:
        phrasebook.teach(settings, store, options.id, sayings)
    log.info("now try it: awrad phrases check %s", options.id)


def check(options: Namespace) -> int:
    settings, totals, quiet_s = _settings(options), Counter[str](), 0.0
    with closing(Store.if_any(config.state_dir())) as store:
        phrasebook.require(settings, store, options.id)
        pipeline = assemble(load_models(settings), settings, store).pipeline()
    blocks = files.read(options.file) if options.file else microphone.capture(settings.microphone)
    if not options.file:
        log.info("say it %d times, then stop", CHECK_TIMES)
    events = []
    with closing(blocks):
        for samples in blocks:
            events += (new := [event for event in pipeline.feed(samples) if isinstance(event, Count)])
            quiet_s = 0 if new else quiet_s + len(samples) / RATE
            if not options.file and quiet_s > FINISHED_S:
                break
    for event in [*events, *pipeline.finish()]:
        if isinstance(event, Count):
            totals[event.phrase] += event.delta
    heard = totals.pop(options.id, 0)
    others = "".join(f", and {n} as {phrase}" for phrase, n in totals.items() if n)
    good = heard == CHECK_TIMES and not others
    print(f"counted {heard} of {CHECK_TIMES}{others}" + ("" if good else f"; try awrad phrases teach {options.id}"))
    return 0 if good else 1


def switch(options: Namespace) -> None:
    with _store() as store:
        phrasebook.switch(_settings(options), store, options.id, not options.off)


def remove(options: Namespace) -> None:
    with _store() as store:
        phrasebook.remove(store, options.id)


def _settings(options: Namespace) -> config.Config:
    return config.load(config.find(options.config))


def _store() -> closing[Store]:
    return closing(Store(config.state_dir()))
