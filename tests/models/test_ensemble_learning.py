"""What the cheap members and the blend learn, on signals whose right answer is known."""

import copy

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.models.ensemble_runs import (
    HORIZON,
    LAST_VALUE,
    NETWORK,
    SMOOTHER,
    Run,
    coverage,
    error,
    futures,
    outlook_of,
)
from tests.models.lagged_plant import NOISE, lagged_plant

pytestmark = pytest.mark.filterwarnings("error")

ROWS = lagged_plant(5000).rows
TAUGHT = 3000
NOISE_ERROR = NOISE * np.sqrt(2 / np.pi)


@pytest.fixture(scope="module")
def taught():
    run = Run(2, tolerance=0.1)
    run.feed(ROWS[:TAUGHT])
    return run


@pytest.fixture
def run(taught):
    return copy.deepcopy(taught)


@pytest.fixture
def rest():
    return ROWS[TAUGHT:].copy()


def test_an_input_that_leads_the_target_is_used(run, rest):
    outlook = run.feed(rest)
    assert error(outlook.value, rest[:, 0]) < 1.35 * NOISE_ERROR
    assert error(outlook.members[:, LAST_VALUE], rest[:, 0]) > 2 * NOISE_ERROR
    assert (outlook.matters == [True, False]).all()


def test_the_blend_loses_little_to_the_last_value_where_that_is_the_best():
    walk = np.random.default_rng(0).normal(size=(5000, 3)).cumsum(axis=0)
    outlook = outlook_of(walk)
    assert error(outlook.value, walk[:, 0]) < 1.02 * error(outlook.members[:, LAST_VALUE], walk[:, 0])
    assert not outlook.failing[2000:].any()


def test_a_ripple_is_carried_on_in_phase():
    target = 60 + np.sin(np.arange(2000) * 2 * np.pi / 7.3) + np.random.default_rng(0).normal(0, 0.3, 2000)
    paths = outlook_of(target).members[:, SMOOTHER]
    assert error(paths, target, slice(1000, None)) < 0.5 * np.abs(target - 60).mean()


def test_a_return_to_the_usual_level_is_learned():
    target = 60 + lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=6000))
    outlook, late = outlook_of(target, 40), slice(3000, None)
    assert error(outlook.value, target, late) < 0.85 * error(outlook.members[:, SMOOTHER], target, late)


def test_a_true_step_is_followed_within_a_few_rows(run, rest):
    plain = copy.deepcopy(run).feed(rest[:40]).value
    rest[20:, 0] += 2
    moved = run.feed(rest[:40]).value - plain
    assert (moved[25:] > 1.6).all()


def test_a_good_network_earns_most_of_the_weight_within_three_hours(run, rest):
    weights = run.feed(rest[:200], futures(rest[:, 0])[:200]).weights
    assert weights[180, NETWORK] > 0.9


def test_a_network_that_goes_wrong_loses_its_weight(run, rest):
    network = futures(rest[:, 0]) + np.random.default_rng(0).normal(0, 0.08, (len(rest), HORIZON))
    network[1000:] += 0.5
    outlook = run.feed(rest, network)
    assert outlook.weights[1000, NETWORK] > 0.5
    assert outlook.weights[1120, NETWORK] < 0.02


def test_a_wild_network_never_moves_the_value(run, rest):
    plain = copy.deepcopy(run).feed(rest[:100]).value
    np.testing.assert_allclose(run.feed(rest[:100], np.full((100, HORIZON), 1e4)).value, plain, atol=1e-3)


def test_members_sit_out_without_an_input_that_they_need_and_the_interval_widens(run, rest):
    whole = copy.deepcopy(run).feed(rest[:50])
    rest[10:, 1] = np.nan
    outlook = run.feed(rest[:50])
    speaking = np.array(run.ensemble.names)[np.isfinite(outlook.members[-1, :, -1])]
    assert speaking.tolist() == ["last-value", "smoother", "autoregression"]
    assert outlook.matters[-1, 0]
    assert (outlook.upper - outlook.lower)[15, -1] > 1.3 * (whole.upper - whole.lower)[15, -1]


def test_losing_an_idle_input_costs_nothing(run, rest):
    whole = copy.deepcopy(run).feed(rest)
    rest[:, 2] = np.nan
    assert error(run.feed(rest).value, rest[:, 0]) < 1.02 * error(whole.value, rest[:, 0])


def test_without_the_meter_the_forecast_follows_the_inputs_in_a_widening_interval(run, rest):
    rest[:, 1], rest[1:, 0] = rest[0, 1], np.nan
    plain = copy.deepcopy(run).feed(rest[:21])
    rest[2:, 1] += 0.5
    outlook = run.feed(rest[:21])
    assert outlook.value[20, -1] - plain.value[20, -1] == pytest.approx(0.5, abs=0.12)
    assert (np.diff(outlook.upper - outlook.lower, axis=0) > 0).all()


@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize("garbage", [9999.0, 1e20])
def test_an_hour_of_absurd_values_is_got_over(run, rest, column, garbage):
    clean, late = copy.deepcopy(run).feed(rest), slice(800, None)
    rest[:60, column] = garbage
    outlook = run.feed(rest)
    assert error(outlook.value, rest[:, 0], late) < 1.2 * error(clean.value, rest[:, 0], late)
    assert np.mean((outlook.upper - outlook.lower)[late]) < 2 * np.mean((clean.upper - clean.lower)[late])


def test_an_input_far_outside_its_past_is_novel_until_it_has_become_usual(run, rest):
    rest[100:, 1] += 10
    novel = run.feed(rest).novel
    assert not novel[:100].any()
    assert novel[100:150, 0].all()
    assert not novel[600:].any()


def test_the_interval_holds_nine_readings_in_ten_at_every_step(run, rest):
    assert np.abs(coverage(run.feed(rest), rest[:, 0]) - 0.9).max() < 0.025


def test_the_interval_is_honest_from_the_first_reading():
    held = []
    for seed in range(20):
        target = lagged_plant(120, seed).rows[:, 0]
        held.append(coverage(outlook_of(target), target))
    assert np.mean(held, axis=0).min() > 0.87


def test_in_skewed_noise_that_grows_a_tenth_is_missed_and_mostly_on_the_long_side():
    noise = np.random.default_rng(0).exponential(size=6000) * np.where(np.arange(6000) < 4000, 1, 4)
    outlook = outlook_of(60 + noise)
    width = (outlook.upper - outlook.lower)[:, -1]
    truth = futures(60 + noise)
    below, above = (missed[2000:4000].mean() for missed in (truth < outlook.lower, truth > outlook.upper))
    assert (below + above, above) == pytest.approx((0.1, 0.08), abs=0.015)
    assert width[4040:4100].mean() > 2 * width[3900:4000].mean()
    assert coverage(outlook, 60 + noise, slice(4040, None)).mean() == pytest.approx(0.9, abs=0.025)
    assert (outlook.upper - outlook.value)[3900].min() > 1.3 * (outlook.value - outlook.lower)[3900].max()


def test_the_interval_opens_when_a_flat_signal_starts_to_move():
    target = np.r_[np.full(2000, 10.0), 10 + np.random.default_rng(0).normal(0, 0.2, 400)]
    assert coverage(outlook_of(target), target, slice(2020, None)).min() > 0.8


def test_a_trend_is_called_often_and_mostly_right(run, rest):
    trend = run.feed(rest).trend[:-HORIZON]
    change = rest[HORIZON:, 0] - rest[:-HORIZON, 0]
    assert (trend != 0).mean() > 0.25
    assert (trend * change > 0)[trend != 0].mean() > 0.88


def test_a_random_walk_has_no_trend():
    assert (outlook_of(np.random.default_rng(1).normal(size=4000).cumsum()).trend != 0).mean() < 0.02


def test_live_scores_are_those_of_the_newest_matured_origins(run, rest):
    outlook, newest = run.feed(rest), slice(-720 - HORIZON, -HORIZON)
    truth, trend = rest[-720:, 0], outlook.trend[newest]
    errors, changes = truth - outlook.value[newest, -1], truth - rest[newest, 0]
    expected = {
        "error": np.abs(errors).mean(),
        "last_value_error": np.abs(changes).mean(),
        "skill": 1 - np.abs(errors).mean() / np.abs(changes).mean(),
        "coverage": coverage(outlook, rest[:, 0], newest)[-1],
        "direction": (trend * changes > 0)[trend != 0].mean(),
        "within_tolerance": (np.abs(errors) <= 0.1).mean(),
        "drift": errors.mean(),
        "count": 720,
        "skill_over_simple": np.nan,
    }
    assert vars(run.ensemble.scores()) == pytest.approx(expected, nan_ok=True)


def test_scores_are_unknown_until_a_forecast_has_matured():
    run = Run(2)
    assert np.isnan(run.feed(ROWS[:HORIZON]).skill).all()
    assert [name for name, score in vars(run.ensemble.scores()).items() if not np.isnan(score)] == ["count"]


def test_a_lasting_loss_to_the_last_value_is_failing():
    biased = ROWS[:600, :1].repeat(HORIZON, axis=1) + 0.3
    failing = Run(2, blend=False).feed(ROWS[:600], biased).failing
    assert not failing[:200].any()
    assert failing[300:].all()


def test_a_meter_that_is_read_every_fifth_row_teaches_every_step_and_only_by_its_readings():
    measured = np.arange(len(ROWS)) % 5 == 0
    held = ROWS.copy()
    held[:, 0] = ROWS[::5, 0].repeat(5)
    outlook, truth = outlook_of(held, measured=measured), np.where(measured, ROWS[:, 0], np.nan)
    late = slice(TAUGHT, None)
    assert error(outlook.value, truth, late) < 0.65 * error(outlook.members[:, LAST_VALUE], truth, late)
    assert np.abs(coverage(outlook, truth, late) - 0.9).max() < 0.04


def test_a_feature_that_helps_is_shrunk_less_than_one_that_does_not(taught):
    slow = taught.ensemble.roster.members["linear-slow"]
    assert slow.variances[slow.signals == 1].mean() > 10 * slow.variances[slow.signals == 2].mean()
