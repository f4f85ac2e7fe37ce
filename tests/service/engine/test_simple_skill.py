"""The simple forecasts, and the live score over them."""

import numpy as np
import pytest
from scipy.signal import lfilter

from softgauge.engine.simple_skill import SimpleSkill
from softgauge_models.simple_forecasts import best_simple, levels

STEPS = 5
NOISE = 10 + lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=6000))
BEST_POSSIBLE = 10 + 0.9**STEPS * (NOISE - 10)


def skill(forecasts, cuts=()):
    live = SimpleSkill(STEPS)
    for rows in np.split(np.arange(len(NOISE)), cuts):
        saved, live = live.state(), SimpleSkill(STEPS)
        live.restore(saved)
        live.advance(NOISE[rows], forecasts[rows], np.ones(len(rows), np.bool_))
    return live.skill()


def test_no_smoother_sees_a_later_reading_and_each_keeps_to_the_unit():
    np.testing.assert_array_equal(levels(NOISE[:500]), levels(NOISE)[:500])
    assert levels(1000 * NOISE - 3) == pytest.approx(1000 * levels(NOISE) - 3)


def test_the_best_simple_forecast_is_about_all_that_autocorrelated_noise_allows():
    truth = np.append(NOISE[STEPS:], [np.nan] * STEPS)
    simple, ideal = (
        np.nanmean(abs(each - truth)) for each in (best_simple(levels(NOISE), truth), BEST_POSSIBLE)
    )
    assert simple == pytest.approx(ideal, rel=0.015)


def test_the_live_skill_is_for_foresight_alone_in_any_block_size_and_across_restarts():
    assert abs(skill(BEST_POSSIBLE)) < 0.02
    assert skill(NOISE) < -0.05
    assert skill(np.roll(NOISE, -STEPS)) == 1
    assert skill(BEST_POSSIBLE, [1, 2, 4, 700]) == skill(BEST_POSSIBLE)
