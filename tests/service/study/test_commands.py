import json
import re
import tomllib
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from softgauge.cli import app
from softgauge.config.sensor import SensorSettings
from softgauge.engine.training.trainer import Inline
from softgauge.study import variants
from softgauge.study.findings import QUESTIONS
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import iso
from softgauge_models.comparisons.baselines import Baseline
from softgauge_models.networks.settings import PRESETS
from tests.service.harness import rows, softgauge
from tests.service.study.exams import SPLIT_TIME, small_config, write_history


@pytest.fixture
def plant(tmp_path, readings):
    return small_config(tmp_path), write_history(tmp_path, rows(readings, 0, 1900))


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_decompose_writes_modes_that_sum_to_the_readings(plant, readings, tmp_path):
    printed = command("decompose", *plant, "--out", tmp_path, "--tag", "raw_ash", "--until", iso(SPLIT_TIME))
    modes = pd.read_csv(tmp_path / "modes.csv", index_col="time")
    assert modes.index[-1] == "2026-03-02T02:00:00+01:00"
    np.testing.assert_allclose(modes.pop("signal"), readings["raw_ash"].value[1281:1501], atol=1e-4)
    np.testing.assert_allclose(modes.sum(axis=1), readings["raw_ash"].value[1281:1501], atol=1e-4)
    assert re.search(r"IMF1 +high", printed)
    assert "IMF1: high band" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("decompose", "--length", 5000), "needs 5,000 periods in a row"),
        (("decompose", "--until", "2020-01-01"), "needs 220 periods in a row"),
        (("decompose", "--tag", "densty"), "did you mean 'density'"),
        (("tune", "--budget", "10"), "--budget: '10' is not a duration"),
        (("tune", "--sensor", "ashh"), "did you mean 'ash'"),
        (("study", "--from", "2026-03-01T05:00Z"), "too little history"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(plant, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        command(*arguments, *plant, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.full
def test_tune_runs_on_worker_processes_and_ends_with_config_lines(plant, tmp_path):
    done = softgauge("tune", *plant, "--out", tmp_path, "--rounds", 1)
    assert done.returncode == 0, done.stderr
    assert "epochs" in tomllib.loads(done.stdout[done.stdout.index("\n#") :])["sensors"]["ash"]["network"]
    assert len(json.loads((tmp_path / "tune.json").read_text())["trials"]["Sparrow search"]) == 6


@pytest.mark.full
def test_a_study_has_every_variant_and_labels_what_leaks(plant, tmp_path, monkeypatch):
    for key, plan in PRESETS.items():
        monkeypatch.setitem(PRESETS, key, replace(plan, hidden_units=4, epochs=2))
    monkeypatch.setattr(variants, "FULL", replace(variants.FULL, flock=3, rounds=2, series=2, fine_tunes=2))
    monkeypatch.setattr(variants, "MIDDLE_UNITS", 4)
    monkeypatch.setattr("softgauge.live.workers.Workers", lambda _: Inline())
    config, history = plant
    config.write_text(
        config.read_text().replace('unit = "%", range = [4', 'unit = "</script><b>", range = [4')
    )
    command("study", config, history, "--from", iso(SPLIT_TIME), "--out", tmp_path, "--full")

    record = json.loads((tmp_path / "study.json").read_text("utf-8"))
    names = {key: [row["name"] for row in table["rows"]] for key, table in record["tables"].items()}
    assert all(each[-2:] == ["Last value", "Moving mean"] for each in names.values())
    assert (
        names["reconstructions"][:6] == names["ash_whole_series"][:6] == [*variants.RECONSTRUCTIONS.values()]
    )
    assert set(get_args(Baseline)) <= set(names["comparisons"])
    assert len(record["findings"]) == len(QUESTIONS)
    assert len(record["trials"]["Grid"]) == 27
    for row in record["tables"]["reconstructions"]["rows"][:6]:
        chosen = min(record["trials"][row["name"]], key=lambda trial: trial["cost"])
        assert all(row["settings"][key] == chosen[key] for key in ("learning_rate", "hidden_units", "epochs"))
    searched = min(record["trials"]["Searched filters"], key=lambda trial: trial["cost"])
    assert record["tables"]["ablations"]["rows"][-3]["settings"]["filters"] == searched["filters"]
    assert (
        record["tables"]["ash_served"]["rows"][2]["mae"] != record["tables"]["ash_causal"]["rows"][2]["mae"]
    )

    leaking = {key for key, table in record["tables"].items() if table["protocol"] == "leaking"}
    assert leaking == {"ash_whole_series", "underflow_centred", "underflow_trailing"}
    assert record["best"]["table"] not in leaking
    network = tomllib.loads(record["best"]["config"])["sensors"]["ash"]["network"]
    model = re.search(r'model = "(.*)"', record["best"]["config"])[1]
    SensorSettings(model=model, target="ash", horizon="16min", network=network)

    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("LEAKING: ") == 3
    assert page.count('class="plotly-graph-div"') == 22
    assert "</script><b>" not in page
    assert not re.search(r"<script[^>]* src=", page)
