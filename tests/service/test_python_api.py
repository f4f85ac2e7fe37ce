"""The Python API gives what the command line and the service give."""

import json
import re
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import softgauge
from softgauge_connectors.times import to_datetime
from tests.service.harness import KNOWN_LOOP, START, TOKEN, Served, washery, write_config
from tests.service.harness import softgauge as command
from tests.support import ROOT, free_port

TIMES = pd.date_range(to_datetime(START), periods=2880, freq="min")
HISTORY = pd.DataFrame(washery(2880), TIMES).rename_axis("time")
SPLIT = 1200


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return softgauge.load_config(str(write_config(tmp_path_factory.mktemp("api"), more=KNOWN_LOOP)))


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Raw ash is read every third minute and half a minute late, and the meter has five bad readings."""
    long = HISTORY[:1400].melt(ignore_index=False, var_name="tag").reset_index()
    raw = long["tag"] == "raw_ash"
    long.loc[raw, "time"] += pd.Timedelta("30s")
    long = long[~raw | (long.index % 3 == 0)].astype({"value": object})
    long.loc[1300:1304, "value"] = "Bad"
    long.sort_values("time").to_csv(path := tmp_path_factory.mktemp("export") / "export.csv", index=False)
    return path


@pytest.fixture(scope="module")
def result(config, export):
    return softgauge.run_backtest(config, softgauge.read_history(export, config), TIMES[SPLIT])


def test_importing_loads_no_heavy_library():
    code = """
import sys, softgauge
softgauge.load_config, softgauge.Client, softgauge.__version__
print({"torch", "pandas", "numba", "scipy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_backtest_writes_what_the_command_writes(config, export, result, tmp_path):
    toml, ours, theirs = config.service.state_dir.with_name("plant.toml"), tmp_path / "ours", tmp_path / "cli"
    assert (
        command("backtest", toml, export, "--from", TIMES[SPLIT].isoformat(), "--out", theirs).returncode == 0
    )
    result.write(ours)
    assert (ours / "forecasts.csv").read_bytes() == (theirs / "forecasts.csv").read_bytes()
    assert result.scores == json.loads((theirs / "scores.json").read_text())
    written = pd.read_csv(theirs / "forecasts.csv", parse_dates=["issued_at"])
    assert list(result.forecasts) == list(written)
    assert (result.forecasts["issued_at"] == written["issued_at"]).all()
    np.testing.assert_allclose(result.forecasts["value"], written["value"], rtol=1e-6)


def test_stepping_a_sensor_gives_the_backtests_forecasts(config, export, result):
    history = softgauge.read_history(export, config)
    sensor = softgauge.Sensor(config, "ash").fit(history[history.index < TIMES[SPLIT]])
    stepped = [sensor.step(time, row) for time, row in history[TIMES[SPLIT] :].iterrows()]
    stepped = list({each.issued_at: each for each in stepped}.values())
    last = result.forecasts.query("step == 16")
    assert [(f.issued_at, f.quality, f.model_version) for f in stepped] == list(
        last[["issued_at", "quality", "model_version"]].itertuples(index=False, name=None)
    )
    assert {each.quality for each in stepped} == {"good", "uncertain"}
    paths = [(point.value, point.lower, point.upper) for each in stepped for point in each.path]
    np.testing.assert_allclose(paths, result.forecasts[["value", "lower", "upper"]], atol=5e-5, rtol=0)


@pytest.mark.parametrize(
    ("history", "said"),
    [
        (HISTORY.tz_localize(None), "naive, with no time zone"),
        (HISTORY.reset_index(), "whose index is its times"),
        (HISTORY.rename(columns={"density": "Density"}), "no column 'density'; did you mean 'Density'"),
        (HISTORY.iloc[[0, 2, 1]], "time goes back or repeats: 2026-03-01 00:01"),
        (HISTORY.assign(density="high"), "'density' holds something other than numbers"),
        (pd.concat([HISTORY, HISTORY["density"]], axis=1), "2 columns 'density'"),
        (HISTORY[:0], "no readings"),
    ],
)
def test_a_wrong_history_is_refused_with_its_cause(config, history, said):
    with pytest.raises(softgauge.InputError, match=said):
        softgauge.Sensor(config, "ash").fit(history)
    with pytest.raises(softgauge.InputError, match=said):
        softgauge.run_backtest(config, history, "2026-03-02")


def test_a_wrong_call_names_its_cause_and_changes_nothing(config):
    sensor, twin = softgauge.Sensor(config, "ash"), softgauge.Sensor(config, "ash")
    for each in (sensor, twin):
        each.step(TIMES[0], HISTORY.iloc[0])
    wrong = {
        "is not after": lambda: sensor.step(TIMES[0] - timedelta(minutes=1), {"clean_ash": 15}),
        "naive": lambda: sensor.step(datetime(2026, 3, 1, 0, 1), {"clean_ash": 15}),  # noqa: DTZ001
        "clock change": lambda: sensor.step("2026-10-25T02:30", {"clean_ash": 15}),
        "no tag 'densty'; did you mean 'density'": lambda: sensor.step(
            TIMES[1], {"clean_ash": 15, "densty": 1}
        ),
        "density is 'high'": lambda: sensor.step(TIMES[1], {"clean_ash": 15, "density": "high"}),
        "training needs": lambda: sensor.fit(HISTORY[:100]),
        "no sensor 'Ash'": lambda: softgauge.Sensor(config, "Ash"),
        "no option 'date'; did you mean 'dates'": lambda: softgauge.read_history("a.csv", config, date="x"),
    }
    for said, call in wrong.items():
        with pytest.raises(softgauge.InputError, match=said):
            call()
    assert sensor.step(TIMES[1], HISTORY.iloc[1]) == twin.step(TIMES[1], HISTORY.iloc[1])


def test_the_client_makes_every_call(trained):
    with (
        Served(write_config(trained, more=KNOWN_LOOP)) as service,
        softgauge.Client(service.url, TOKEN) as client,
    ):
        assert client.push_history(HISTORY[1440:1470]).stored == 120
        assert client.push(TIMES[1470], HISTORY.iloc[1470]).late == 0
        forecast = client.forecast("ash")
        assert forecast.model_dump(mode="json") == service.forecast()
        assert (forecast.issued_at, forecast.quality, client.ready()) == (TIMES[1470], "good", True)
        assert client.why("ash", TIMES[1470]).forecast == forecast
        assert client.history("ash")["reading"].iloc[-1] == pytest.approx(forecast.measured, abs=1e-5)
        assert len(client.what_if("ash", "density", np.array([1.46])).path) > 16
        assert [each.name for each in client.sensors()] == ["ash"]
        assert client.sensor("ash").response["known"]
        assert client.plant()["timezone"] == "Europe/Berlin"
        assert client.lab_results("ash").empty
        assert client.add_lab_result("ash", TIMES[1400], 11.2).value == 11.2
        assert client.lab_results("ash")["sampled_at"].tolist() == [TIMES[1400]]
        client.withdraw_lab_result("ash", TIMES[1400])
        assert client.change_model("ash", "pin").pinned and client.models("ash").pinned
        client.exclude("ash", TIMES[0], TIMES[5], rebuild=False)
        client.add_recalibration("raw_ash")
        client.set_maintenance("clean_ash", True)
        assert [each.kind for each in client.maintenance()] == ["exclusion", "recalibration", "outage"]
        client.push_history(HISTORY[1471:1500])
        assert (client.forecast("ash").value, client.ready()) == (None, False)
        client.withdraw_maintenance(1)
        assert client.audit(limit=1)[0].action == "exclusion withdrawn"
        with pytest.raises(softgauge.ServiceError, match="no sensor") as refused:
            client.forecast("as h?")
        assert refused.value.status == 404
    with pytest.raises(softgauge.ServiceError, match="no service answers"):
        softgauge.Client(f"http://127.0.0.1:{free_port()}").forecast("ash")


def test_the_manuals_examples_run(trained, monkeypatch, capsys):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    HISTORY[:1600].to_csv(trained / "export.csv")
    monkeypatch.chdir(trained)
    monkeypatch.setenv("SOFTGAUGE_TOKEN", TOKEN)
    with Served(write_config(trained, more=KNOWN_LOOP)) as service:
        code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
        exec(code.replace("http://127.0.0.1:8000", service.url), {})
    assert (trained / "backtest/report.html").exists()
    assert "good" in capsys.readouterr().out
