"""What the engine relies on: the ensemble is causal, repeatable, and answers whenever it can."""

import pickle

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from softgauge_models.ensemble import Ensemble
from softgauge_models.errors import DataError
from softgauge_models.members.last_value import LOOKBACK
from tests.models.ensemble_runs import (
    HORIZON,
    LAST_VALUE,
    NETWORK,
    Run,
    assert_same,
    error,
    futures,
    outlook_of,
)
from tests.models.lagged_plant import lagged_plant

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rows():
    """With a masked spike, a meter out, an input out, and a stop."""
    rows = lagged_plant(1200).rows
    rows[[300, 801], 0] = rows[850:870, 0] = rows[900:930, 1] = rows[1000:1050] = np.nan
    return rows


@pytest.fixture
def network(rows):
    paths = futures(lagged_plant(1200).rows[:, 0]) + np.random.default_rng(0).normal(0, 0.15, (1200, HORIZON))
    paths[:500] = np.nan
    return paths


@pytest.mark.parametrize("block", [1, 7, 60])
def test_block_size_changes_nothing(rows, network, block):
    effect = np.random.default_rng(1).normal(0, 0.02, (len(rows), 1 + HORIZON))
    feeding = {"network": network, "effect": effect}
    assert_same(outlook_of(rows, **feeding), outlook_of(rows, block=block, **feeding))


def test_later_rows_change_no_earlier_outlook(rows):
    changed = rows.copy()
    changed[860:] += 3
    assert_same(outlook_of(rows), outlook_of(changed), slice(860))


def test_rounding_in_the_network_is_not_amplified(rows, network):
    rounded = network + np.random.default_rng(2).normal(0, 1e-6, network.shape)
    one, other = outlook_of(rows, network=network), outlook_of(rows, network=rounded)
    for name in ("value", "lower", "upper"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=1e-5, rtol=0)


def test_a_change_of_unit_only_rescales(rows):
    one, other = outlook_of(rows), outlook_of(rows * [1e-3, 1e4, 7])
    for name in ("value", "lower", "upper"):
        np.testing.assert_allclose(getattr(other, name) * 1e3, getattr(one, name), rtol=1e-7)


def test_the_length_of_a_long_gap_changes_nothing(rows):
    def after(gap):
        run = Run(2)
        run.feed(np.r_[rows[:800], np.full((gap, 3), np.nan)])
        return run.feed(rows[400:])

    assert_same(after(LOOKBACK + HORIZON), after(1003))


def test_rows_that_are_not_learnable_teach_nothing(rows):
    def after(offset):
        run = Run(2)
        run.feed(np.r_[rows[:800], np.full((300, 3), np.nan)])
        run.feed(rows[:200] + np.arange(200)[:, None] * offset, learnable=np.zeros(200, bool))
        return run.feed(np.r_[np.full((300, 3), np.nan), rows[400:]])

    np.testing.assert_array_equal(after(0.0).value[300:], after(0.1).value[300:])


@pytest.mark.parametrize("inputs", [0, 2])
def test_a_restored_or_pickled_ensemble_carries_on_exactly(rows, inputs):
    rows, run = rows[:, : 1 + inputs], Run(inputs)
    run.feed(rows[:857])
    pickled, restored = pickle.loads(pickle.dumps(run)), Run(inputs)
    restored.rows = run.rows
    restored.ensemble.restore(safetensors.numpy.load(safetensors.numpy.save(run.ensemble.state())))
    expected = run.feed(rows[857:])
    assert_same(expected, restored.feed(rows[857:]))
    assert_same(expected, pickled.feed(rows[857:]))
    np.testing.assert_equal(vars(restored.ensemble.scores()), vars(run.ensemble.scores()))


@pytest.mark.parametrize(("horizon", "inputs"), [(HORIZON + 1, 2), (HORIZON, 3)])
def test_a_state_of_another_shape_is_refused(horizon, inputs):
    with pytest.raises(DataError, match="another horizon or other inputs"):
        Ensemble(HORIZON, 2, "network").restore(Ensemble(horizon, inputs, "network").state())


@given(
    seed=st.integers(0, 1000),
    horizon=st.sampled_from([1, 5, 40]),
    size=st.sampled_from([0.0, 1e-9, 1.0, 1e9]),
    offset=st.sampled_from([0.0, -3.0, 1e6]),
    quantised=st.booleans(),
    missing=st.sampled_from([0.0, 0.1, 0.8]),
)
def test_any_signal_gets_a_finite_interval_from_its_first_reading(
    seed, horizon, size, offset, quantised, missing
):
    random = np.random.default_rng(seed)
    walk = random.normal(0, 0.2, (420, 2)).cumsum(axis=0)
    rows = offset + size * (walk.round() if quantised else walk)
    rows[1:][random.random((419, 2)) < missing] = np.nan
    outlook = outlook_of(rows, horizon)
    assert np.isfinite(outlook.lower + outlook.upper).all()
    assert ((outlook.lower < outlook.value) & (outlook.value < outlook.upper)).all()
    np.testing.assert_allclose(outlook.weights.sum(axis=1), 1)
    np.testing.assert_array_equal(outlook.value[0], rows[0, 0])


def test_a_flat_signal_is_forecast_flat_and_steady():
    outlook = outlook_of(np.full((600, 2), 10.9))
    assert (outlook.value == 10.9).all()
    assert not outlook.trend.any()
    assert not outlook.failing.any()


def test_there_is_no_forecast_without_a_reading_in_the_lookback():
    outlook = outlook_of(np.r_[np.nan, 1.0, np.full(LOOKBACK, np.nan)])
    assert np.flatnonzero(np.isnan(outlook.value[:, -1])).tolist() == [0, LOOKBACK + 1]


def test_the_value_is_the_weighted_mean_of_the_members(rows, network):
    outlook = outlook_of(rows, network=network)
    mixed = np.nansum(outlook.weights * outlook.members[:, :, -1], axis=1)
    np.testing.assert_allclose(mixed, outlook.value[:, -1])


def test_without_the_blend_the_network_is_published_alone(rows, network):
    outlook = Run(2, blend=False).feed(rows, network)
    np.testing.assert_array_equal(outlook.value[500:-HORIZON], network[500:-HORIZON])
    assert (outlook.weights[500:-HORIZON, NETWORK] == 1).all()
    assert np.isfinite(outlook.value[:500]).all()


def test_a_known_effect_is_put_back_on_the_meters_scale():
    rest = 10 + np.random.default_rng(0).normal(0, 0.05, 1500)
    swing = np.sin(np.arange(1500) / 15)
    effect = np.c_[swing, np.nan_to_num(futures(swing))]
    meter, outlook = rest + swing, outlook_of(rest, effect=effect)
    np.testing.assert_allclose(outlook.members[:, LAST_VALUE], meter[:, None].repeat(HORIZON, axis=1))
    assert error(outlook.value, meter, slice(300, None)) < 0.05
    assert outlook.skill[-1] > 0.9
    moving = np.abs(effect[:, -1] - swing) > 0.3
    moving[:300] = False
    np.testing.assert_array_equal(outlook.trend[moving], np.sign(effect[:, -1] - swing)[moving])
