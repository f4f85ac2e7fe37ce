import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from softgauge_models import scores

TRUTH = np.array([10.0, 11.0, 12.0, 13.0, 8.0, 14.0])
FORECAST = np.array([10.5, 10.0, 12.0, 12.0, 13.0, 18.0])


def test_the_errors_match_sums_worked_out_on_paper():
    assert scores.error(FORECAST, TRUTH).tolist() == [0.5, -1, 0, -1, 5, 4]
    assert scores.absolute_error(FORECAST, TRUTH).tolist() == [0.5, 1, 0, 1, 5, 4]
    assert scores.mae(FORECAST, TRUTH) == pytest.approx(11.5 / 6)
    assert scores.rmse(FORECAST, TRUTH) == pytest.approx(math.sqrt(43.25 / 6))
    assert scores.mape(FORECAST, TRUTH) == pytest.approx((5 + 100 / 11 + 100 / 13 + 62.5 + 400 / 14) / 6)


@given(st.lists(st.tuples(st.floats(-100, 100), st.floats(1, 100)), min_size=1))
def test_the_errors_match_scikit_learn(pairs):
    forecast, truth = np.array(pairs).T
    assert scores.mae(forecast, truth) == pytest.approx(metrics.mean_absolute_error(truth, forecast))
    assert scores.rmse(forecast, truth) == pytest.approx(metrics.root_mean_squared_error(truth, forecast))
    assert scores.mape(forecast, truth) == pytest.approx(
        100 * metrics.mean_absolute_percentage_error(truth, forecast)
    )


def test_vvrd_and_nsd_match_the_printed_formula():
    # The truth's range is 6. Its three-step changes are 3, -3 and 2; the forecast's are 1.5, 3 and 6.
    expected = [
        math.atan(1 / 12) - math.atan(1 / 6),
        -(math.atan(1 / 6) + math.atan(1 / 6)),
        math.atan(1 / 3) - math.atan(1 / 9),
    ]
    assert scores.vvrd(FORECAST, TRUTH) == pytest.approx(expected)
    assert scores.vvrd(1000 * FORECAST + 7, 1000 * TRUTH + 7) == pytest.approx(expected)
    assert scores.direction(FORECAST, TRUTH).tolist() == [1, -1, 1]
    assert scores.nsd(FORECAST, TRUTH) == 2


def test_a_perfect_path_of_16_has_an_nsd_of_13():
    path = np.sin(np.arange(16.0))
    assert scores.nsd(path, path) == 13
    assert not scores.vvrd(path, path).any()


def test_a_level_trend_matches_only_a_level_one():
    flat, rising = np.ones(4), np.arange(4.0)
    assert (scores.nsd(flat, flat), scores.nsd(flat, rising), scores.nsd(rising, flat)) == (1, 0, 0)
    assert scores.vvrd(flat, flat) == [0]
    assert scores.vvrd(flat, rising) == pytest.approx([math.atan(1 / 3)])
    assert scores.vvrd(rising, flat) == pytest.approx([-math.atan(1 / 3)])


def test_unknown_and_zero_truths_are_left_out():
    truth, forecast = np.array([np.nan, 0.0, 2.0, 4.0]), np.ones(4)
    assert scores.mae(forecast, truth) == pytest.approx(5 / 3)
    assert scores.mape(forecast, truth) == pytest.approx(62.5)
    assert np.isnan(scores.direction(forecast, truth)).all()
    assert math.isnan(scores.mape(forecast, np.zeros(4)))
    assert scores.vvrd(forecast[:3], truth[:3]).size == 0


def test_the_interval_covers_the_true_change_although_neighbouring_origins_are_alike():
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(300):
        first, second = (
            np.convolve(random.normal(size=2015), np.ones(16), "valid")[:, None] for _ in range(2)
        )
        found = scores.change(0.7 * first, second, np.zeros_like(first), memory=32)
        covered += found.lower < -30 < found.upper
    assert 0.91 < covered / 300 < 0.98
    assert found.verdict == "better"


def test_too_few_origins_give_no_interval_and_a_perfect_reference_no_change():
    truth = np.zeros((90, 2))
    found = scores.change(truth + 3, truth + 2, truth, memory=30)
    assert (str(found), found.verdict) == ("+50.0 % (no interval)", "unclear")
    assert str(scores.change(truth + 3, truth, truth, memory=1)) == "undefined"


def test_a_steady_but_tiny_change_gets_no_verdict():
    truth = np.zeros((400, 2))
    verdicts = [scores.change(truth + size, truth + 1, truth, 30).verdict for size in (0.99, 1.001, 1.01)]
    assert verdicts == ["better", "unclear", "worse"]
