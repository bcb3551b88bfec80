import asyncio
import sqlite3
from datetime import date

import pytest

from awrad import config
from awrad.errors import AwradError
from awrad.store import Store
from awrad.tally import Tally

MONDAY, TUESDAY = date(2027, 1, 4), date(2027, 1, 5)


def test_the_day_turns_and_a_late_withdrawal_leaves_its_own_day(tmp_path):
    store, days = Store(tmp_path), [MONDAY]
    tally = Tally(store, lambda: days[-1])
    tally.add("subhanallah", 1)
    tally.add("subhanallah", 1)
    days.append(TUESDAY)
    asyncio.run(tally.sync())
    tally.add("subhanallah", -1)
    tally.add("salawat", 1)
    asyncio.run(tally.sync())
    assert tally.today == Store(tmp_path).counts(TUESDAY) == {"salawat": 1}
    assert store.counts(MONDAY) == {"subhanallah": 1}
    assert tally.all_time == store.counts() == {"subhanallah": 1, "salawat": 1}


def test_counts_that_could_not_be_saved_are_saved_later(tmp_path, caplog):
    store = Store(tmp_path)
    tally = Tally(store)
    store._db.execute("PRAGMA query_only = ON")
    tally.add("salawat", 1)
    asyncio.run(tally.sync())
    assert "not being saved" in caplog.text
    store._db.execute("PRAGMA query_only = OFF")
    for _ in range(2):
        asyncio.run(tally.sync())
    assert store.counts() == {"salawat": 1}


def test_a_later_format_or_a_damaged_store_is_refused_untouched(tmp_path):
    path = tmp_path / "awrad.sqlite"
    sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()
    for content, cause in ((path.read_bytes(), "later release"), (b"damaged" * 999, "not a database")):
        path.write_bytes(content)
        with pytest.raises(AwradError, match=cause):
            Store(tmp_path)
        assert path.read_bytes() == content


def test_settings_saved_on_windows_and_overridden_by_options(tmp_path):
    (tmp_path / "a.toml").write_bytes('\ufeffname = "مسجد"\r\nport = 1884\r\n'.encode())
    assert config.load(tmp_path / "a.toml", port=1885, name=None) == config.Config(name="مسجد", port=1885)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'brokr = "x"', "did you mean 'broker'"),
        (b'port = "1883"', "port must be a whole number"),
        (b"port = true", "port must be a whole number"),
        (b"port = 0", "from 1 to 65535"),
        (b"\nname = home", "line 2"),
        ('name = "a"'.encode("utf-16"), "save it as UTF-8"),
        (b"a = " + b"[" * 9999, "not valid TOML"),
        (b"#" * (2 << 20), "larger than"),
    ],
    ids=range(8),
)
def test_bad_settings_name_their_cause(tmp_path, content, cause):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(AwradError, match=cause):
        config.load(tmp_path / "a.toml")
