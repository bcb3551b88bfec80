import asyncio
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from datetime import date, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest

from awrad import history
from awrad.clock import Clock
from awrad.config import Config
from awrad.corrections import take_back
from awrad.errors import AwradError
from awrad.events import Verse
from awrad.keeper import Keeper
from awrad.store import FILE, Store
from awrad.tally import Tally
from support import nonzero

MONDAY, TUESDAY = date(2027, 1, 4), date(2027, 1, 5)
DAY = 86400


class HandClock(Clock):
    def __init__(self, at="2027-01-04 12:00", day_starts="00:00"):
        self.passed, self.set_to = 0, datetime.fromisoformat(at).timestamp()
        super().__init__(Config(day_starts=day_starts).turn())

    def now(self):
        return self.set_to + self.passed

    def uptime(self):
        return self.passed


def begin(folder, clock=None):
    keeper = Keeper(folder)
    return sync(Tally(keeper, clock or HandClock())), keeper


def sync(tally):
    asyncio.run(tally.sync())
    return tally


@pytest.fixture
def zone(monkeypatch):
    def set_zone(rule):
        monkeypatch.setenv("TZ", rule)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


def test_the_day_turns_and_a_late_withdrawal_leaves_its_own_day_and_reciter(tmp_path):
    tally, _ = begin(tmp_path, clock := HandClock("2027-01-05 03:59:59", day_starts="04:00"))
    tally.reciter = "Amina"
    tally.add("subhanallah", 1)
    tally.add("subhanallah", 1)
    clock.passed, tally.reciter = 2, ""
    tally.add("subhanallah", -1)
    tally.add("salawat", 1)
    assert nonzero(sync(tally).today) == {"salawat": 1}
    assert tally.all_time == {"subhanallah": 1, "salawat": 1}
    rows = [tuple(row.values()) for row in history.table(Store(tmp_path), "counts")]
    assert rows == [("2027-01-04", "subhanallah", "Amina", 1), ("2027-01-05", "salawat", "", 1)]


def test_a_count_corrected_by_hand_is_not_withdrawn_again(tmp_path):
    tally, _ = begin(tmp_path)
    for _ in range(35):
        tally.add("allahuakbar", 1)
    tally.corrected(take_back(Store(tmp_path), sync(tally).day, "allahuakbar", 1))
    tally.add("allahuakbar", -1)
    assert sync(tally).today == {"allahuakbar": 34}


def test_a_day_that_starts_at_maghrib_takes_the_next_date():
    for at, day in (("17:59", MONDAY), ("18:00", TUESDAY)):
        clock = HandClock(f"2027-01-04 {at}", day_starts="18:00")
        assert clock.day(clock.now()) == day


@pytest.mark.parametrize(
    "rule", ["CET-1CEST,M3.5.0,M10.5.0/3", "EET-2EEST,M4.5.5/0,M10.5.4/24"], ids=["Paris", "Cairo"]
)
@pytest.mark.parametrize("day_starts", ["00:00", "00:30", "02:30", "23:30"])
def test_daylight_saving_turns_each_day_once(zone, rule, day_starts):
    zone(rule)
    clock = HandClock("2027-01-01 12:00", day_starts)
    days = [clock.day(clock.now() + second) for second in range(0, 365 * DAY + 1, 900)]
    assert Counter(b - a for a, b in pairwise(days) if a != b) == {timedelta(1): 365}


@pytest.mark.parametrize("days", [3, -3])
@pytest.mark.parametrize("saved", [True, False])
def test_counts_made_before_the_clock_is_set_at_boot_move_to_the_true_day(tmp_path, days, saved):
    earlier, _ = begin(tmp_path)
    earlier.add("salawat", 1)
    sync(earlier)
    tally, _ = begin(tmp_path, clock := HandClock())
    tally.add("subhanallah", 1)
    tally.read(Verse(0, 1, 2, 1.0))
    if saved:
        sync(tally)
    clock.set_to += days * DAY
    tally.add("subhanallah", 1)
    store, today = Store(tmp_path), MONDAY + timedelta(days)
    assert sync(tally).today == store.counts(today) == {"subhanallah": 2}
    assert store.counts(MONDAY) == {"salawat": 1}
    assert next(history.table(store, "verses"))["time"] == f"{today} 12:00:00"


def test_a_clock_set_long_after_boot_moves_nothing(tmp_path):
    tally, _ = begin(tmp_path, clock := HandClock())
    tally.add("salawat", 1)
    clock.passed, clock.set_to = 7200, clock.set_to + DAY
    assert (sync(tally).today, Store(tmp_path).counts(MONDAY)) == ({}, {"salawat": 1})
    clock.set_to -= DAY
    assert sync(tally).today == {"salawat": 1}


def test_a_long_gap_ends_a_sitting_and_a_deleted_one_takes_its_counts_and_verses(tmp_path):
    tally, _ = begin(tmp_path, clock := HandClock())
    for clock.passed in (0, 200, 400, 900):
        tally.add("salawat", 1)
        tally.read(Verse(0, 1, 2, 1.0))
    sync(tally)
    store = Store(tmp_path)
    assert [(s["ended"][11:], s["counts"]) for s in history.table(store, "sittings")] == [
        ("12:06:40", 3),
        ("12:15:00", 1),
    ]
    with store._db:
        store._db.execute("DELETE FROM sittings WHERE seconds > 0")
    assert (sync(tally).today, len(store.rows("SELECT * FROM verses"))) == ({"salawat": 1}, 1)


@pytest.mark.parametrize("seed", range(5))
def test_whatever_saves_fail_each_count_is_kept_once(tmp_path, seed):
    chance, truth = random.Random(seed), Counter()
    tally, keeper = begin(tmp_path, clock := HandClock())
    for _ in range(60):
        tally.add(phrase := chance.choice("abc"), 1)
        truth[phrase] += 1
        clock.passed += chance.choice([1, 1, 1000, DAY / 3])
        if chance.random() < 0.3:
            tally.add(phrase, -1)
            truth[phrase] -= 1
        if chance.random() < 0.5:
            keeper._store.rows(f"PRAGMA query_only = {chance.random() < 0.5}")
            assert sync(tally).all_time == truth
    assert sync(sync(tally)).all_time == Store(tmp_path).counts() == truth
    assert tally.today == Store(tmp_path).counts(tally.day)


@pytest.fixture
def disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200k", "tmpfs", tmp_path]).returncode:
        pytest.skip("mounting a small disk needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.system
@pytest.mark.parametrize("cause", ["full", "readonly"])
def test_counting_goes_on_from_a_full_or_read_only_disk_and_is_saved_later(disk, cause, caplog):
    tally, keeper = begin(disk)
    tally.add("salawat", 1)
    sync(tally)
    keeper.close()
    if cause == "full":
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(1 << 20))
    else:
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    tally, keeper = begin(disk)
    for today in (2, 3):
        tally.add("salawat", 1)
        assert sync(tally).today == {"salawat": today}
    assert cause in keeper.problem
    assert caplog.text.count("not being saved") == 1
    subprocess.run(["mount", "-o", "remount,rw,size=2m", disk], check=True)
    assert sync(tally).today == Store(disk).counts() == {"salawat": 3}
    assert keeper.problem is None


def test_damaged_stores_are_set_aside_and_never_overwritten(tmp_path):
    Store(tmp_path).close()
    whole = (tmp_path / FILE).read_bytes()
    wrecks = [b"damaged" * 999, whole[:6000], whole[:8192] + b"\xff" * 4096 + whole[12288:]]
    for wreck in wrecks:
        (tmp_path / FILE).write_bytes(wreck)
        tally, keeper = begin(tmp_path)
        tally.add("salawat", 1)
        assert sync(tally).today == Store(tmp_path).counts() == {"salawat": 1}
    assert [(tmp_path / name).read_bytes() for name in keeper.set_aside] == wrecks


def test_a_later_format_is_left_untouched(tmp_path):
    Store(tmp_path).close()
    sqlite3.connect(tmp_path / FILE).execute("PRAGMA user_version = 99").connection.close()
    content = (tmp_path / FILE).read_bytes()
    with pytest.raises(AwradError, match="later release"):
        Store(tmp_path)
    assert "later release" in begin(tmp_path)[1].problem
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.sqlite")} == {FILE: content}


def test_the_group_can_write_a_store_whoever_made_it(tmp_path):
    before = os.umask(0o077)
    try:
        Store(tmp_path / "own")
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o777 for path in (tmp_path / "own", tmp_path / "own" / FILE)] == [0o700, 0o660]


@pytest.mark.system
def test_a_killed_daemon_leaves_a_sound_store_with_nothing_counted_twice():
    kills = Path(__file__).parents[1] / "benchmarks/kills.py"
    done = subprocess.run([sys.executable, kills, "--times", "10"], capture_output=True, text=True)
    # Not its exit status, which also judges the loss in seconds: that depends on the machine's load.
    assert "none twice" in done.stdout, done.stderr
    assert not done.stdout.startswith("0 counts")
