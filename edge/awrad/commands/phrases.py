"""`awrad phrases`."""

import logging
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from awrad import config
from awrad.acoustic.hearing import Heard, Hearing
from awrad.assembly import assemble, load_models, own_phrases
from awrad.audio import files, microphone
from awrad.audio.samples import RATE, Samples
from awrad.dhikr import own, teaching
from awrad.dhikr.own import Own
from awrad.dhikr.phrases import built_in
from awrad.errors import AwradError
from awrad.events import Count
from awrad.store import Store

CHECK_TIMES = 10
WAIT_S = 60  # for the microphone to hear a phrase taught
FINISHED_S = 12  # without a count: the check is over

log = logging.getLogger(__name__)


def show(options: Namespace) -> None:
    mine = _own(options)
    for phrase in own.combine(mine):
        if phrase.kind == "dhikr" or phrase.id in mine:
            notes = ["taught"] * bool(phrase.taught) + ["off"] * (phrase.kind != "dhikr")
            print("\t".join([phrase.id, ", ".join(notes), phrase.texts[0] if phrase.texts else ""]))


def add(options: Namespace) -> None:
    if options.id in _known(options):
        raise AwradError(f"there is already a phrase {options.id!r}: choose another id, or remove it first")
    _keep(options, Own(" ".join(options.text)))


def teach(options: Namespace) -> None:
    model = load_models(_settings(options)).acoustic

    def heard(blocks: Iterator[Samples]) -> Iterator[Heard]:
        hearing = Hearing(model)
        for samples in blocks:
            yield from hearing.feed(samples)
            if not options.files and hearing.position > WAIT_S * RATE:
                break
        yield from hearing.finish()

    if options.files:
        said = [breath for file in options.files for breath in teaching.breaths(heard(files.read(file)))]
    else:
        with closing(microphone.capture(_settings(options).microphone)) as blocks:
            log.info("say the phrase three times, with a pause after each")
            said = teaching.breaths(heard(blocks), live=True)
    _keep(options, _own(options).get(options.id, Own()).teach(teaching.learn(said)))
    log.info("now try it: awrad phrases check %s", options.id)


def check(options: Namespace) -> int:
    _require(options)
    settings, totals, quiet_s = _settings(options), Counter[str](), 0.0
    with closing(Store.if_any(config.state_dir())) as store:
        pipeline = assemble(load_models(settings), settings, store).pipeline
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
    _require(options)
    _keep(options, replace(_own(options).get(options.id, Own()), off=options.off))


def remove(options: Namespace) -> None:
    with closing(Store(config.state_dir())) as store:
        if options.id not in store.items(own.KIND):
            raise AwradError(f"nothing was added or taught as {options.id!r}")
        store.change_items(own.KIND, {options.id: None})


def _settings(options: Namespace) -> config.Config:
    return config.load(config.find(options.config))


def _own(options: Namespace) -> dict[str, Own]:
    with closing(Store.if_any(config.state_dir())) as store:
        return own_phrases(_settings(options), store)


def _known(options: Namespace) -> list[str]:
    return list(dict.fromkeys([*(phrase.id for phrase in built_in() if phrase.kind == "dhikr"), *_own(options)]))


def _require(options: Namespace) -> None:
    if options.id not in (known := _known(options)):
        raise AwradError(f"there is no phrase {options.id!r}{config.suggest(options.id, known)}")


def _keep(options: Namespace, phrase: Own) -> None:
    own.check(options.id, _own(options) | {options.id: phrase})
    with closing(Store(config.state_dir())) as store:
        store.change_items(own.KIND, {options.id: phrase.encode()})
