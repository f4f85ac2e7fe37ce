"""Long cycles are found from the history, and forecast by every member that reads them."""

import numpy as np
import pytest
from scipy.signal import lfilter

from softgauge_models.history import History
from softgauge_models.members.cycles import ECHOES, Cycles, cycles_of
from softgauge_models.networks.settings import NetworkSettings
from softgauge_models.networks.training import train
from tests.models.ensemble_runs import HORIZON, SMOOTHER, Run, error, outlook_of

BATCH, LENGTH = 333, 4000
STAMPS, ALL = np.arange(LENGTH), np.ones(LENGTH, bool)


def batches(length=BATCH, seed=0):
    """A rough profile that repeats, too long for any window of rows."""
    random = np.random.default_rng(seed)
    profile = lfilter([1], [1, -0.9], random.normal(size=length))
    return 50 + np.resize(profile, LENGTH) + random.normal(0, 0.3, LENGTH)


def found(target, day=0):
    cycles = Cycles(HORIZON, day)
    cycles.describe(target, STAMPS, np.isfinite(target))
    cycles.search()
    return cycles.length[0]


@pytest.mark.parametrize("length", [60, BATCH, 800])
def test_the_length_of_a_batch_is_found_through_gaps(length):
    target = batches(length)
    target[1000:1400] = np.nan
    assert found(target) % length == 0 < found(target)


@pytest.mark.parametrize("seed", range(5))
def test_a_random_walk_has_no_cycle_but_the_day(seed):
    walk = np.random.default_rng(seed).normal(size=LENGTH).cumsum()
    assert (found(walk), found(walk, day=288)) == (0, 288)


def test_a_history_gives_the_features_that_the_members_were_given_and_none_sees_a_later_row():
    target = batches()
    whole = cycles_of(target, STAMPS, ALL, HORIZON, 288)
    np.testing.assert_array_equal(Run(0, day=288).feed(target[:, None], block=97).cycles, whole)
    np.testing.assert_array_equal(
        cycles_of(target[:3000], STAMPS[:3000], ALL[:3000], HORIZON, 288), whole[:3000]
    )
    assert whole[-1].all()


def test_a_cycle_keeps_its_phase_across_rows_that_were_not_kept():
    target, kept = batches(), (STAMPS < 3000) | (STAMPS >= 3100)
    whole, broken = (cycles_of(target[k], STAMPS[k], ALL[k], HORIZON, 0) for k in (ALL, kept))
    np.testing.assert_array_equal(broken[3010:3100, : ECHOES // 2], whole[3110:3200, : ECHOES // 2])


def test_the_blend_and_the_network_forecast_a_batch():
    target, late = batches(), slice(3400, None)
    outlook = outlook_of(target)
    smoothed = error(outlook.members[:, SMOOTHER], target, late)
    assert error(outlook.value, target, late) < 0.6 * smoothed
    history = History(target[:, None], ALL, STAMPS, cycles=outlook.cycles)
    network = train("de-lstm", NetworkSettings(epochs=1), history[:3400], HORIZON, seed=0)
    assert error(network.forecast(history.rows, LENGTH, history.cycles), target, late) < 0.7 * smoothed


def test_a_row_that_is_described_again_keeps_its_cycle():
    target, cycles = batches(), Cycles(HORIZON, 0)
    cycles.describe(target[:-1], STAMPS[:-1], ALL[:-1])
    cycles.search()
    first, again = (cycles.describe(target, STAMPS[-1:], ALL[-1:]) for _ in range(2))
    assert first[:, :ECHOES].all()
    np.testing.assert_array_equal(first, again)
