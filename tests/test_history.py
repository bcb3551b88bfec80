import csv
import io
import json
import sqlite3
import subprocess
from datetime import date, datetime
from pathlib import Path

import pytest

from awrad.events import Flag, Verse
from awrad.store import FILE, Changes, Counted, Read, Sitting, Store
from support import AWRAD, assert_refused, awrad, running

NAME = '=SUM(1,2); "آمنة"'


@pytest.fixture
def store(state):
    sitting = Sitting(1, date(2027, 1, 4), datetime(2027, 1, 4, 5, 30).timestamp(), 60)
    reading = [Read(1, ayah, NAME, Verse(0, 2, ayah, 0.9)) for ayah in (24, 25)]
    reading.append(Read(1, 30, "", Flag(0, "slip", 2, 25, 3, "7:161")))
    counts = {Counted(1, "salawat", NAME): 33, Counted(1, "salawat", NAME, "manual"): -1}
    store = Store(state)
    store.save(Changes({1: sitting}, counts, reading))
    store.change_items("voice", {"Amina": b"\1"})
    return store


def test_history_shows_counts_and_passages(store):
    lines = ["2027-01-04", f"     32  salawat  ({NAME})", f"  05:30  recited 2:24-25  ({NAME})"]
    assert awrad("history").stdout.splitlines() == lines


def test_only_the_last_days_in_use_are_shown(store):
    days = {id: Sitting(id, date(2027, 1, id), datetime(2027, 1, id, 6).timestamp(), 9) for id in (2, 7, 8, 9)}
    counts = {Counted(2, "salawat", ""): 1, Counted(8, "salawat", ""): 2}
    store.save(Changes(days, counts, [Read(7, 1, "", Verse(0, 1, 1, 1))]))

    def shown(days):
        return [line[-2:] for line in awrad("history", "--days", days).stdout.splitlines() if line[0] != " "]

    assert [shown(days) for days in (1, 2, 9)] == [["08"], ["07", "08"], ["02", "04", "07", "08"]]


def test_an_export_that_nobody_reads_does_not_keep_the_daemon_from_saving(store):
    sitting = {1: Sitting(1, date(2027, 1, 4), 0, 60)}
    store.save(Changes(sitting, reading=[Read(1, 1, "", Verse(0, 1, 1, 1))] * 9000))
    with running("history", "export", "json", stdout=subprocess.PIPE) as export:
        opening = export.stdout.read(1000)
        store.save(Changes(sitting, {Counted(1, "salawat", ""): 1}))
        assert len(json.loads(opening + export.stdout.read())["verses"]) == 9002


def test_no_history_makes_no_state(state):
    assert "no history yet" in awrad("history").stdout
    assert not state.exists()


def test_a_spreadsheet_gets_text_that_stays_text_and_json_gets_it_exactly(store):
    def rows(what):
        text = awrad("history", "export", what).stdout
        assert text[0] == "\ufeff"
        return list(csv.reader(io.StringIO(text[1:])))

    assert rows("counts") == [["day", "phrase", "reciter", "count"], ["2027-01-04", "salawat", f"'{NAME}", "32"]]
    assert rows("verses")[2] == ["2027-01-04", "2027-01-04 05:30:25", f"'{NAME}", "2", "25", "90"]
    assert rows("flags")[1][2:] == ["", "2", "25", "3", "slip", "7", "161", "0"]
    assert rows("sittings")[1][2:] == ["2027-01-04 05:31:00", "32", "2"]
    assert json.loads(awrad("history", "export", "json").stdout)["counts"][0]["reciter"] == NAME


@pytest.mark.parametrize("action", [[], ["export", "counts"]])
def test_output_to_a_full_disk_gets_one_line(store, action):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([AWRAD, "history", *action], stdout=full, stderr=subprocess.PIPE, text=True)
    assert_refused(done, "No space")


def test_erasing_needs_consent_and_a_backup_brings_everything_back(store, state, tmp_path):
    before, backup = awrad("history", "export", "json").stdout, tmp_path / "نسخة #1?.sqlite"
    assert awrad("history", "backup", backup).returncode == 0
    assert_refused(awrad("history", "backup", backup), "exists")
    assert_refused(awrad("history", "erase"), "--yes")
    assert store.counts() == {"salawat": 32}
    assert awrad("history", "erase", "--yes").returncode == 0
    assert (store.counts(), store.items("voice")) == ({}, {"Amina": b"\1"})
    assert not any(NAME.encode() in path.read_bytes() for path in state.iterdir())
    store.change_items("voice", {"Amina": None, "Bilal": b"\2"})
    assert awrad("history", "restore", backup).returncode == 0
    assert (awrad("history", "export", "json").stdout, store.items("voice")) == (before, {"Amina": b"\1"})
    assert b"Bilal" in (state / "replaced-1.sqlite").read_bytes()


def test_a_backup_restores_over_a_damaged_store(store, state, tmp_path):
    store.back_up(tmp_path / "backup")
    (state / FILE).write_bytes(b"damaged" * 999)
    assert_refused(awrad("history"), "not a database")
    assert awrad("history", "restore", tmp_path / "backup").returncode == 0
    assert Store(state).counts() == {"salawat": 32}
    assert (state / "damaged-1.sqlite").read_bytes() == b"damaged" * 999


def test_a_bad_backup_changes_nothing(store, state, tmp_path):
    whole = (state / FILE).read_bytes()
    sqlite3.connect(tmp_path / "other").execute("CREATE TABLE t (x)").connection.close()
    for name, content in {"empty": b"", "text": b"day,count\n" * 99, "cut": whole[:9000]}.items():
        (tmp_path / name).write_bytes(content)
    causes = {"missing": "No such", "empty": "not a backup", "text": "not a data", "cut": "malformed", "other": "not a"}
    for name, cause in (causes | {state / FILE: "not a backup"}).items():
        assert_refused(awrad("history", "restore", tmp_path / name), cause)
    assert (state / FILE).read_bytes() == whole
