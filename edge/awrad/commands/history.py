"""`awrad history` and its actions. All of them work while the daemon runs."""

import sys
from argparse import Namespace
from collections import defaultdict
from contextlib import closing
from typing import Any

from awrad import config, history, state
from awrad.errors import AwradError
from awrad.store import Store, copies, set_aside


def _store() -> closing[Store]:
    return closing(Store.if_any(config.state_dir()))


def show(options: Namespace) -> None:
    if options.days < 1:
        raise AwradError("--days must be 1 or more")
    lines = defaultdict(list)
    with _store() as store:
        since = min(history.days_in_use(store)[-options.days :], default="")
        counts, verses = (list(history.table(store, name, since)) for name in ("counts", "verses"))
    for row in counts:
        lines[row["day"]].append(f"{row['count']:7}  {row['phrase']}{_by(row['reciter'])}")
    passages: list[list[dict[str, Any]]] = []
    for row in verses:
        if not passages or not _continues(passages[-1][-1], row):
            passages.append([])
        passages[-1].append(row)
    for passage in passages:
        first, last = passage[0], passage[-1]
        span = f"{first['surah']}:{first['ayah']}" + (f"-{last['ayah']}" if last["ayah"] != first["ayah"] else "")
        lines[first["day"]].append(f"  {first['time'][11:16]}  recited {span}{_by(first['reciter'])}")
    for day in sorted(lines):
        print(day, *lines[day], sep="\n")
    if not lines:
        print(f"no history yet in {config.state_dir()}")


def _continues(last: dict[str, Any], verse: dict[str, Any]) -> bool:
    return all(last[key] == verse[key] for key in ("day", "reciter", "surah")) and verse["ayah"] == last["ayah"] + 1


def _by(reciter: str) -> str:
    return f"  ({reciter})" if reciter else ""


def export(options: Namespace) -> None:
    with _store() as store, open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
        if options.what == "json":
            history.write_json(store, out)
        else:
            history.write_csv(store, options.what, out)


def backup(options: Namespace) -> None:
    with _store() as store:
        store.back_up(options.file)
    print(f"{config.state_dir()} is backed up in {options.file}")


def restore(options: Namespace) -> None:
    folder = config.state_dir()
    try:
        with _store() as store:
            store.check()
    except state.Damaged as error:
        with state.held(folder):
            print(f"{error}; it is set aside as {set_aside(folder)}")
    with closing(Store(folder)) as store:
        print(f"restored; what was there is set aside as {store.restore(options.file)}")


def erase(options: Namespace) -> None:
    if not options.yes:
        raise AwradError("this erases every count and verse for good; add --yes to do it")
    with _store() as store:
        store.erase_history()
    print("the history is erased")
    for path in copies(config.state_dir()):
        print(f"{path} holds an earlier copy; delete it too if you wish")
