"""`softgauge report`, held against what `export` gives."""

import json

import pandas as pd
import pytest

from softgauge_connectors.errors import InputError
from tests.service.exports import run
from tests.service.harness import write_config
from tests.service.live_plant import feed, running
from tests.service.month import served_for

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def reported(path, *span):
    run("report", path, "--out", path.parent / "out", *span)
    return json.loads((path.parent / "out" / "report.json").read_text("utf-8"))["sensors"]["ash"]


def from_export(path):
    """Work out the good forecasts' figures from the exported files alone."""
    files = path.with_name("readings.csv"), path.with_name("forecasts.csv")
    run("export", path, "--readings", files[0], "--forecasts", files[1])
    readings, forecasts = map(pd.read_csv, files)
    tags = readings[readings["quality"] == "good"].pivot(index="time", columns="tag", values="value")
    ash = tags["clean_ash"][tags["feed_rate"] > 100]
    good = forecasts[forecasts["quality"] == "good"]
    good = good.assign(truth=good["time"].map(ash)).dropna(subset="truth")
    return {
        "forecasts": len(good),
        "mae": (good["value"] - good["truth"]).abs().mean(),
        "bias": (good["value"] - good["truth"]).mean(),
        "coverage": good["truth"].between(good["lower"], good["upper"]).mean(),
        "last_value_mae": (good["issued_at"].map(ash) - good["truth"]).abs().mean(),
    }


def assert_as_exported(path, review):
    expected = from_export(path)
    assert {key: review["errors"]["good"][key] for key in expected} == pytest.approx(expected)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return served_for(tmp_path_factory.mktemp("served"), 4)


@pytest.fixture(scope="module")
def review(path):
    return reported(path)


def test_the_errors_are_those_that_export_gives(path, review):
    assert_as_exported(path, review)


def test_a_real_sensors_errors_are_those_that_export_gives(trained):
    with running(path := write_config(trained)) as plant:
        feed(plant, 1440, 1490)
    review = reported(path)
    assert review["errors"]["good"]["forecasts"] > 30
    assert_as_exported(path, review)


def test_every_minute_is_accounted_for(review):
    reasons = {"stopped:feed_rate": 360, "stale:raw_ash": 20}
    minutes = {"good": 5320, "uncertain": 20, "bad": 0, "stopped": 360, "not_served": 60}
    assert review["availability"] == minutes | {"good_share": 5320 / 5400, "reasons": reasons}


def test_a_period_in_the_plants_zone_counts_an_outage_at_its_start_and_no_time_to_come(path):
    time = reported(path, "--from", "2026-03-01T09:30", "--to", "2027-01-01")["availability"]
    assert (time["not_served"], time["good"]) == (50, 5320 - 500)


def test_a_loop_is_scored_with_advice_followed_and_not(review):
    followed, other = review["loop"]["followed"], review["loop"]["not_followed"]
    assert (followed["spread"], other["spread"]) == pytest.approx((0.1, 0.3), rel=0.08)
    assert (followed["room_above"], other["room_above"]) == pytest.approx((0.304, -0.088), abs=0.03)
    assert followed["in_spec"] > 0.995 > 0.95 > other["in_spec"]


def test_the_laboratory_the_worst_misses_and_model_changes_are_listed(path, review):
    assert (review["lab"]["paired"], review["lab"]["offset"]) == (12, pytest.approx(0.2, abs=0.1))
    misses = [abs(miss["value"] - miss["truth"]) for miss in review["worst_good_misses"]]
    assert misses == sorted(misses, reverse=True)
    assert misses[4] > 0.14
    assert (review["models"]["jobs"], review["models"]["last_version"]) == ({"refused": 12}, 4)
    reported(path)
    assert "&lt;b&gt;shift" in (path.parent / "out" / "report.html").read_text("utf-8")


def test_a_period_with_no_forecasts_gets_one_line(path, tmp_path):
    for config in (path, write_config(tmp_path)):
        with pytest.raises(InputError, match="holds no forecasts from 2030"):
            run("report", config, "--from", "2030-01-02", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
