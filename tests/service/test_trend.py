"""Spells, and the warning of a path that leaves the specification."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge.api.metrics import _excursion
from softgauge.api.trend import _spells
from softgauge.forecast import Forecast

VERDICTS = [None, ("good", ()), ("uncertain", ("settling",)), ("bad", ("stale:a",)), ("bad", ("frozen:a",))]


@given(st.lists(st.sampled_from(VERDICTS), max_size=30))
def test_spells_tell_every_row_that_was_not_good_in_the_fewest_runs(rows):
    times = range(110, 110 + 10 * len(rows), 10)
    issued = [(time, 10, *row) for time, row in zip(times, rows, strict=True) if row]
    spells = _spells(issued, 103, 105 + 10 * len(rows), 10)
    told = {time: tuple(why) for first, last, *why in spells for time in range(first, last + 1, 10)}
    assert [told.get(time, ("good", ())) for time in times] == [row or (None, ()) for row in rows]
    starts = [row for row, before in zip(rows, [VERDICTS[1], *rows], strict=False) if row != before]
    assert len(spells) == sum(row != VERDICTS[1] for row in starts)


@pytest.mark.parametrize(
    ("path", "corrected", "seconds"),
    [
        ([11, 11.4, 11], None, [120]),
        ([11, 11.2, 11], None, []),
        ([10.9, 11.2, 11], 11.2, [120]),
        ([10, 11, 11], 12, [60]),
    ],
)
def test_the_alert_is_told_when_the_path_first_leaves_on_either_scale(path, corrected, seconds):
    points = np.repeat(path, 3).reshape(-1, 3)
    forecast = Forecast("ash", 0, 60_000, 3, "good", (), 1, path[-1], path=points, lab_corrected=corrected)
    assert [value for *_, value in _excursion(forecast, (10.5, 11.3))] == seconds
