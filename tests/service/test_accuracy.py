"""On both shared histories, the cheap members' blend is enough to beat what a plant could use instead."""

import numpy as np
import pandas as pd
import pytest

from tests.models.ensemble_runs import LAST_VALUE, coverage, error, futures, outlook_of
from tests.service.histories import member_rows

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("data")]


def replayed(plant):
    rows, learnable, late, horizon = member_rows(plant)
    return outlook_of(rows, horizon, learnable=learnable), rows[:, 0], late & learnable


def test_the_real_thickener_is_forecast_better_than_by_a_smoother_and_calmly():
    outlook, target, scored = replayed("thickener")
    smoothed = pd.Series(target).ewm(alpha=0.2).mean().to_numpy()[:, None]
    for step in (16, 30, 60):
        paths = outlook.value[:, :step]
        assert error(paths, target, scored) < 0.97 * error(smoothed.repeat(step, axis=1), target, scored)
        jitter, readings = (np.nanmean(np.abs(np.diff(each))[scored[1:]]) for each in (paths[:, -1], target))
        assert jitter < readings / 2
    assert np.abs(coverage(outlook, target, scored) - 0.9).max() < 0.03
    assert outlook.failing[scored].mean() < 0.03


def test_the_simulated_washerys_error_is_halved_and_its_trend_is_right():
    outlook, target, scored = replayed("washery")
    assert error(outlook.value, target, scored) < error(outlook.members[:, LAST_VALUE], target, scored) / 2
    change = futures(target)[:, -1] - target
    called = scored & (outlook.trend != 0) & np.isfinite(change)
    assert (outlook.trend * change > 0)[called].mean() > 0.85
    assert outlook.matters[scored].all()
