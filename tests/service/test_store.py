import sqlite3
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge.store.database import check_whole
from softgauge.store.store import DATABASE
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading, Series


def series(times, value):
    times = np.array(times, np.int64)
    return Series(times, np.full(len(times), float(value)), times % 3 > 0)


def listed(found):
    return list(zip(found.time, found.value, strict=True))


spans = st.builds(
    lambda a, n, step: range(a, a + n * step, step), *map(st.integers, (0, 0, 1), (5000, 2500, 3))
)


@given(st.lists(st.tuples(st.booleans(), spans), max_size=5), st.integers(0, 9000), st.integers(0, 3000))
def test_readings_come_back_in_order_and_the_first_of_a_time_stands(writes, after, before):
    expected = {}
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        for number, (bulk, times) in enumerate(writes):
            if bulk:
                assert store.readings.merge("a", series(times, number)) == len(set(times) - set(expected))
            else:
                store.readings.add(Reading("a", time, number, time % 3 > 0) for time in reversed(times))
            store.readings.add([Reading("other", 7, -1)])
            expected = dict.fromkeys(times, number) | expected
        found = store.readings.series("a", after)
        assert listed(found) == sorted(item for item in expected.items() if item[0] > after)
        assert (found.good == (found.time % 3 > 0)).all()
        store.readings.prune(before)
        assert listed(store.readings.series("a")) == sorted(i for i in expected.items() if i[0] >= before)


def test_a_models_origin_is_found_however_many_jobs_have_run_since(tmp_path):
    with Store(tmp_path) as store, store.transaction():
        for time, outcome in enumerate(["promoted", *["refused"] * 1500, "rolled_back"], 1):
            store.audit.add(Entry(time, "softgauge", "training", "ash", {"outcome": outcome, "version": 7}))
        assert store.audit.origin("ash", 7, 5000).time == 1
        assert store.audit.origin("ash", 8, 5000) is None


def test_a_reading_with_no_number_is_stored_as_one(tmp_path):
    with Store(tmp_path) as store:
        store.readings.add([Reading("a", 1, np.nan, False)])
        assert np.isnan(store.readings.series("a").value).tolist() == [True]
        store.readings.fold()
        assert np.isnan(store.readings.series("a").value).tolist() == [True]


def test_a_failed_transaction_leaves_the_store_as_it_was(tmp_path):
    with Store(tmp_path) as store:
        store.readings.merge("a", series(range(10), 1))
        with pytest.raises(KeyboardInterrupt), store.transaction():
            store.readings.merge("a", series(range(5, 5000), 2))
            raise KeyboardInterrupt
        assert store.readings.series("a").value.tolist() == [1] * 10


def test_a_second_writer_is_refused_and_a_reader_is_not(tmp_path):
    with Store(tmp_path) as store:
        store.readings.add([Reading("a", 1, 2)])
        with pytest.raises(InputError, match="in use by another softgauge process"):
            Store(tmp_path)
        with Store(tmp_path, write=False) as reader:
            assert len(reader.readings.series("a")) == 1
    with Store(tmp_path) as store:
        assert store.readings.tags() == ["a"]


def test_a_database_from_a_newer_release_is_refused_untouched(tmp_path):
    with Store(tmp_path):
        pass
    database = sqlite3.connect(tmp_path / DATABASE)
    database.execute("PRAGMA user_version = 99")
    database.close()
    before = (tmp_path / DATABASE).read_bytes()
    with pytest.raises(InputError, match="newer softgauge"):
        Store(tmp_path)
    assert (tmp_path / DATABASE).read_bytes() == before


@pytest.mark.parametrize("damage", [slice(0, 100), slice(8192, 60_000)])
def test_a_damaged_database_is_refused_untouched(tmp_path, damage):
    with Store(tmp_path) as store:
        store.readings.merge("a", series(range(50_000), 1))
    content = bytearray((tmp_path / DATABASE).read_bytes())
    content[damage] = b"\xff" * len(content[damage])
    (tmp_path / DATABASE).write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        check_whole(tmp_path / DATABASE)
    with pytest.raises(InputError, match="is damaged"), Store(tmp_path) as store:
        store.readings.series("a")
    assert (tmp_path / DATABASE).read_bytes() == content
