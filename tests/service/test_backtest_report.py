"""The backtest's scores and verdict, on made-up forecasts whose scores are known."""

import json
from dataclasses import fields, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from softgauge.backtest.comparison import compare
from softgauge.backtest.crossings import Crossings, crossings
from softgauge.backtest.evidence import gain
from softgauge.backtest.result import BacktestResult
from softgauge.backtest.run import Backtest
from softgauge.backtest.scores import score
from softgauge.backtest.verdict import judge
from softgauge.config import load_config
from softgauge.config.sensor import SensorSettings
from softgauge.engine.replay import trained_before
from softgauge.engine.training.registry import JobRecord
from softgauge_connectors.errors import InputError
from tests.models.ensemble_runs import futures
from tests.models.lagged_plant import lagged_plant
from tests.service.harness import START, timed, washery, write_config

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

STEPS, MINUTE = 16, 60_000
SETTINGS = {"model": "emd-lstm", "target": "ash", "horizon": "16min", "period": "1min", "tolerance": 0.05}


def backtest(length=1500, miss=0.04, half_width=0.1, inputs=()):
    """The published forecast is always `miss` too high. The network is 0.1 too high, and untuned 0.2."""
    history = lagged_plant(length)
    readings = history.rows[:, 0]
    truth = np.nan_to_num(futures(readings), nan=10).astype(np.float32)
    last = readings[:, None].repeat(STEPS, axis=1).astype(np.float32)
    parts = {
        "name": "ash",
        "settings": SensorSettings.model_validate(SETTINGS | {"inputs": inputs}),
        "unit": "%",
        "times": history.stamps * MINUTE,
        "table": history.rows,
        "truths": readings,
        "trained": SimpleNamespace(meter_check={"smallest_fault": 0.5}),
        "earlier": readings[:0],
        "learnable": history.learnable,
        "quality": np.full(length, "good", "U9"),
        "reasons": [()] * length,
        "value": truth + miss,
        "lower": truth + miss - half_width,
        "upper": truth + miss + half_width,
        "trend": np.sign(truth[:, -1] - readings).astype(np.int8),
        "names": ("emd-lstm", "last-value"),
        "members": np.stack([truth + 0.1, last], axis=1),
        "weights": np.full((length, 2), 0.5, np.float32),
        "untuned": truth + 0.2,
        "member_faults": {},
        "lab": [],
        "versions": np.ones(length, int),
        "jobs": [JobRecord(0, outcome, 1, "") for outcome in ("trained", "refused", "promoted", "refused")],
        "history": history,
    }
    return Backtest(**{field.name: parts.get(field.name) for field in fields(Backtest)})


def silenced(result, rows, reason):
    for paths in (result.value, result.lower, result.upper, result.members, result.weights, result.table):
        paths[rows] = np.nan
    result.quality[rows] = "bad"
    result.reasons[rows] = [(reason,)] * len(result.reasons[rows])
    return result


def test_the_scores_are_those_of_the_forecasts():
    result = backtest()
    scores, readings = score(result), result.table[:, 0]
    end, last_value_error = scores.steps[-1], np.abs(readings[STEPS:] - readings[:-STEPS]).mean()
    expected = {"origins": 1484, "mae": 0.04, "rmse": 0.04, "coverage": 1, "width": 0.2}
    assert vars(end.published) == pytest.approx(expected | {"last_value_mae": last_value_error}, rel=1e-4)
    assert end.jitter["last-value"] == pytest.approx(np.abs(np.diff(readings)).mean(), rel=1e-4)
    assert scores.over_last_value.value == pytest.approx(1 - 0.04 / last_value_error, rel=1e-4)
    assert scores.fine_tuning.value == pytest.approx(0.5, rel=1e-4)
    assert scores.attempts == {"refused": 2, "promoted": 1}
    assert scores.within_tolerance == 1
    assert all(trend.called == trend.right > 0 for trend in scores.trends.values())


def test_time_is_counted_by_quality_and_reason_and_a_gap_apart():
    result = silenced(backtest(), slice(500, 800), "stopped:feed")
    result.times[800:] += 1000 * MINUTE
    result.quality[800:820] = "uncertain"
    scores = score(result)
    assert scores.quality_minutes == {"good": 1180, "uncertain": 20, "bad": 300}
    assert (scores.reason_minutes, scores.gap_minutes) == ({"stopped:feed": 300}, 1000)
    assert scores.good_share == pytest.approx(1180 / 1200)
    assert scores.steps[-1].published.origins == 1200 - 2 * STEPS


def test_a_member_that_sits_out_is_scored_as_the_last_value():
    result = backtest()
    result.members[:, 0] = np.nan
    errors = score(result).steps[-1].mae
    assert errors["emd-lstm"] == errors["last-value"]


def test_the_input_that_leads_the_target_helps_and_the_idle_one_does_not():
    inputs = score(backtest(3000, inputs=("lever", "idle"))).inputs
    assert inputs.each["lever"].low > 0.15
    assert abs(inputs.each["idle"].value) < 0.03
    assert inputs.together.low > 0.15


@pytest.mark.parametrize(
    ("changes", "answer"),
    [
        ({}, "Yes"),
        ({"half_width": 0.01}, "With care: it beats the simple forecasts, but its interval"),
        ({"miss": 0.15, "half_width": 1}, "Not shown"),
        ({"miss": 0.5}, "No:"),
        ({"length": 300}, "Too early to say: replay at least 11 hours"),
        ({"length": 10}, "Cannot say"),
    ],
)
def test_the_verdict_follows_the_evidence(changes, answer):
    verdict = judge(score(backtest(**changes)))
    assert verdict.headline.startswith(answer)
    assert verdict.trusted == (answer == "Yes")


def test_a_gains_interval_allows_for_errors_that_come_in_runs():
    random = np.random.default_rng(0)
    results = [gain(*random.normal(size=(2, 60)).repeat(50, axis=1), block=150) for _ in range(100)]
    assert np.mean([result.low <= 0 <= result.high for result in results]) > 0.88


def test_crossings_are_caught_missed_or_falsely_warned_of():
    readings, paths = np.zeros(400), np.zeros((400, STEPS))
    readings[100:120], readings[200:220], readings[250] = 2, -2, 5  # the last is a spike
    paths[90:110, -1] = paths[300:303, 3] = paths[310, 3] = 2
    assert crossings(readings, paths, (-1, 1), STEPS, 0.5) == Crossings(2, 1, 5.0, 1)


def test_the_report_holds_every_sensor_and_keeps_names_as_text(tmp_path):
    odd = replace(backtest(inputs=("<i>lever", "idle")), name="<b>odd", unit="<script>u")
    dead = replace(silenced(backtest(), slice(None), "stale:ash"), name="dead")
    result = BacktestResult([odd, dead], "Australia/Brisbane")
    result.write(tmp_path)
    summary = result.summary()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert summary.startswith("<b>odd: Yes")
    assert "dead: Cannot say" in summary
    assert "&lt;b&gt;odd" in page
    assert "No fresh reading from ash" in page
    assert not any(raw in page for raw in ("<b>odd", "<script>u", "<i>lever", "\\u003ci\\u003elever"))
    sensors = json.loads((tmp_path / "scores.json").read_text(encoding="utf-8"))["sensors"]
    assert sensors["<b>odd"]["steps"][-1]["published"]["mae"] == pytest.approx(0.04, rel=1e-4)
    assert sensors["dead"]["steps"][-1]["published"]["mae"] is None


def test_a_reading_that_was_masked_as_a_spike_is_scored_and_counted():
    plain = backtest()
    spiked = replace(plain, table=plain.table.copy(), truths=plain.truths.copy())
    spiked.table[700, 0], spiked.truths[700] = np.nan, plain.truths[700] + 15
    before, after = score(plain), score(spiked)
    assert after.steps[-1].published.mae == pytest.approx(
        before.steps[-1].published.mae + 15 / 1484, rel=0.01
    )
    assert (before.masked, after.masked) == (0, 1)


def test_a_smoother_of_noise_beats_the_last_reading_and_still_gets_no_yes():
    result, noise = backtest(3000), np.random.default_rng(0).normal(10, 1, 3000)
    result.table[:, 0] = result.truths[:] = noise
    result.members[:, 1], result.value[:], result.lower[:], result.upper[:] = noise[:, None], 10, 8.3, 11.7
    result.trend[:] = np.sign(10 - noise)
    scores = score(result)
    assert scores.over_last_value.low > 0.2
    assert judge(scores).headline.startswith("Not shown")
    for trend in scores.trends.values():
        assert trend.right / trend.called > 0.7
        assert trend.right_by_mean == pytest.approx(trend.right, rel=0.02)


@pytest.mark.parametrize(
    ("miss", "answer"), [(0.08, "this config is better"), (0.02, "that config"), (0.04, "no difference")]
)
def test_two_configs_are_compared_where_both_spoke(miss, answer):
    compared = compare(backtest(), silenced(backtest(miss=miss), slice(0, 100), "stale:ash"), "other.toml")
    assert answer in compared.answer
    assert compared.origins == 1400 - STEPS
    assert compared.gain.value == pytest.approx(1 - 0.04 / miss, abs=1e-3)


def test_each_forecast_is_written_with_its_truth_target_time_and_reasons(tmp_path):
    result = silenced(backtest(300), slice(100, 110), "stale:a,b")
    BacktestResult([result], "UTC").write(tmp_path)
    table = pd.read_csv(tmp_path / "forecasts.csv", parse_dates=["issued_at", "target_time"])
    assert (table["target_time"] - table["issued_at"] == pd.to_timedelta(table["step"], "min")).all()
    assert table["truth"][:STEPS].tolist() == pytest.approx(result.truths[1 : STEPS + 1], abs=1e-4)
    assert table["truth"][-STEPS:].isna().all()
    assert table["reasons"].value_counts().to_dict() == {"stale:a,b": 10 * STEPS}


def test_a_dead_meter_is_called_frozen(tmp_path):
    values = washery(1440) | {"clean_ash": np.full(1440, 10.0)}
    with pytest.raises(InputError, match="clean_ash is frozen"):
        trained_before(load_config(write_config(tmp_path)), "ash", timed(values), START + 1300 * MINUTE)
