"""A response's effect on the target."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from softgauge_models.control.process import InputFilter, InputModel, Process
from softgauge_models.control.response import Response

responses = st.builds(
    Response, st.floats(0.1, 50), st.integers(0, 25), st.sampled_from([0.0, 0.7, 3.0, 40.0])
)
seeds = st.integers(0, 999)


def test_a_step_arrives_after_the_dead_time_and_through_the_lag():
    values = np.r_[np.zeros(50), np.ones(3)]
    effect = Response(2.0, 4, 1 / np.log(2)).effect(values, 1, 5, neutral=0)[0]
    np.testing.assert_allclose(effect, [0, 0, 1, 1.5, 1.75, 1.875])


@given(responses, seeds)
def test_the_effect_ahead_is_what_comes_if_the_input_is_held(response, seed):
    values = np.random.default_rng(seed).uniform(-1, 1, 400)
    ahead = response.effect(values, 1, 30, 0)[0]
    came = response.effect(np.r_[values, np.full(30, values[-1])], 31, 0, 0)[:, 0]
    np.testing.assert_allclose(ahead, came, atol=0.02 * response.gain)


@given(responses, seeds, st.sampled_from([0.1, 0.9, 0.995]))
def test_a_row_depends_on_its_lookback_alone_whatever_is_missing(response, seed, missing):
    random = np.random.default_rng(seed)
    values = np.where(random.random(600) < missing, np.nan, random.normal(size=600))
    block = response.effect(values, 200, 8, 0)
    assert np.isfinite(block).all()
    for end in (401, 470, 600):
        alone = response.effect(values[end - response.lookback : end], 1, 8, 0)
        assert np.array_equal(alone[0], block[end - 401])


def test_an_input_that_appears_after_a_gap_makes_no_step():
    values = np.r_[np.full(300, np.nan), np.full(3, 1.5)]
    assert np.ptp(Response(28.0, 16, 1.0).effect(values, 3, 30, 1.45)) < 1e-12


@given(responses, seeds)
def test_a_higher_plan_never_gives_a_lower_path(response, seed):
    random = np.random.default_rng(seed)
    process = Process(InputModel(InputFilter(1, -1, 1, 2), response, 0), ())
    table, path = random.uniform(-1, 1, (process.lookback, 2)), random.normal(size=16)
    plan = random.uniform(-1, 0, 20)
    lower = process.what_if(table, path, table[-1, 1], plan)
    higher = process.what_if(table, path, table[-1, 1], plan + random.random(20))
    assert (higher >= lower - 1e-9).all()
    assert np.array_equal(process.what_if(table, path, table[-1, 1], table[-1:, 1])[:16], path)


def test_a_stopped_pump_is_no_move_but_leaves_the_loop_blind():
    process = Process(InputModel(InputFilter(1, 60, 140, 8), Response(-0.4, 6, 60.0), 100), ())
    table = np.tile([62.0, 90.0], (process.lookback + 100, 1))
    table[-100:-40] = np.nan, 0
    assert np.ptp(process.control.effect(table, 101, 60)) < 1e-9
    blind = process.input_missing(table, 101)
    assert (blind[0], blind[61], blind[-1]) == (False, True, False)
