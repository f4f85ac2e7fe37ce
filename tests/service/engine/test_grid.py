import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from softgauge.config.tag import TagSettings
from softgauge.engine.intake.grid import Grid
from softgauge.reasons import Reason

PERIOD = 1000
NAN = np.nan


def grid(*readings, reach=50, **tag):
    made = Grid([TagSettings(range=(0, 100), **tag)], PERIOD, reach)
    for time, value, *status in readings:
        made.add(0, time, value, not status)
    return made


def test_a_row_is_the_mean_of_the_good_readings_up_to_its_time():
    cells = grid((1, 2), (1000, 4), (1001, 10), (1500, 50, "bad"), (1600, 7e18), (2001, 99)).close(2999)
    assert cells.stamps.tolist() == [1, 2]
    assert cells.table[:, 0].tolist() == [3, 10]


def test_an_empty_row_holds_the_last_reading_for_max_age():
    cells = grid((500, 1), (1000, 3), max_age="2s").close(5000)
    np.testing.assert_equal(cells.table[:, 0], [2, 3, 3, NAN, NAN])
    assert cells.faults[-1, 0] == Reason.STALE
    assert cells.age.tolist() == [0, 1, 2, 3, 4]


def test_a_bad_reading_ends_the_hold():
    cells = grid((1000, 3), (2000, 3, "bad"), (4000, 120), (5000, -0.1)).close(5000)
    assert cells.faults[:, 0].tolist() == [0, Reason.BAD_STATUS, Reason.BAD_STATUS, Reason.OUT_OF_RANGE, 0]


def test_the_status_check_can_be_turned_off_but_a_missing_number_stays_bad():
    cells = grid((1000, 3, "bad"), (2000, NAN, "bad"), status=False).close(2000)
    np.testing.assert_equal(cells.table[:, 0], [3, NAN])


def test_a_late_reading_joins_no_mean_but_can_be_held():
    made = grid((1000, 1))
    made.close(2000)
    made.add(0, 1900, 5, True)
    assert made.close(3000).table.tolist() == [[5]]
    made.add(0, 2900, 50, True)
    made.add(0, 3500, 7, True)
    assert made.close(4000).table.tolist() == [[7]]


def test_a_long_gap_is_jumped():
    stamps = grid((1000, 1), (10**12, 2), reach=10).close(10**12 + 1000).stamps
    assert stamps.tolist() == [*range(1, 16), 10**9, 10**9 + 1]


@given(st.lists(st.tuples(st.integers(1, 40_000), st.floats(-20, 120)), min_size=1), st.randoms())
def test_order_repeats_and_the_cutting_of_time_change_no_row(readings, random):
    readings = list(dict(readings).items())
    whole = grid(*sorted(readings)).close(40_000)
    jumbled = grid(*random.sample(readings, len(readings)), *((time, 1) for time, _ in readings))
    first = min(readings)[0]
    cuts = sorted(random.randint(first + PERIOD, 41_000) for _ in range(5))
    pieces = [jumbled.close(min(cut, 40_000)).table for cut in (*cuts, 40_000)]
    np.testing.assert_equal(np.concatenate(pieces), whole.table)
