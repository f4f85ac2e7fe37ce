"""A state folder that release 0.1.0 wrote must open, whole, in every later release.

`state_format_1_forecasts.jsonl` has that release's own forecasts and advice for the next forty minutes.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from softgauge.config import load_config
from softgauge.engine.training.trainer import in_process
from softgauge.live.commands import describe_models
from softgauge.live.plant import Plant
from softgauge.store import Store
from softgauge_connectors.reading import Reading
from softgauge_models.networks.fine_tuning import gate
from tests.service.harness import MINUTE, START

FIXTURE = Path(__file__).with_name("state_format_1")
GOLDEN = [
    json.loads(line) for line in FIXTURE.with_name("state_format_1_forecasts.jsonl").read_text().splitlines()
]
NEAR, NEAR_ON_AVERAGE, MAX_MOVE = 0.3, 0.1, 0.005
"""A stored network's value is exact. The blend has other members now, and stays within these shares of the
last value's error. Advice stays within the first share of one move."""


def last_value_error(tag):
    readings = np.array([row["readings"][tag] for row in GOLDEN])
    return np.abs(readings[4:] - readings[:-4]).mean()


@pytest.fixture
def folder(tmp_path):
    path = shutil.copytree(FIXTURE, tmp_path / "state") / "plant.toml"
    # The changelog's upgrade step for a control table.
    path.write_text(path.read_text().replace("[sensors.ash]", '[sensors.ash]\nrunning = "always"'))
    return path.parent


@pytest.mark.parametrize("write", [False, True])
def test_format_1_opens_whole(folder, write):
    with Store(folder, write=write) as store:
        assert [len(store.readings.series(tag)) for tag in ("clean_ash", "density")] == [610, 610]
        forecasts = list(store.forecasts.between("ash"))
        assert [len(each.path) for each in forecasts] == [4] * 11
        assert (forecasts[-1].advice.input, list(forecasts[-1].inputs)) == ("density", ["density"])
        assert [mark.kind for mark in store.events().values()] == ["exclusion"]
        assert [result.value for result in store.lab_results("clean_ash")] == [11.5]
        assert {entry.who for entry in store.audit.entries()} == {"softgauge", "laboratory", "engineer"}


def test_format_1_goes_on_with_the_forecasts_and_advice_that_its_release_gave(folder, caplog, monkeypatch):
    monkeypatch.setattr(gate, "VALIDATION_SLACK", -1)  # so that no successor passes
    path = folder / "plant.toml"  # the release's gain of 0.3 was a default, and must now be asked for
    path.write_text(path.read_text().replace("[sensors.ash]\n", "[sensors.ash]\nlab = { gain = 0.3 }\n"))
    path.write_text(
        path.read_text().replace("[sensors.medium]\n", "[sensors.medium]\nlab = { gain = 0.3 }\n")
    )
    config, strays = load_config(path), {}
    with Store(folder) as store:
        plant = Plant(config, store, in_process(config))
        plant.cycle()
        for row in GOLDEN:
            time = START + row["minute"] * MINUTE
            plant.push([Reading(tag, time, value) for tag, value in row["readings"].items()])
            for forecast, name in zip(plant.cycle(), config.sensors, strict=True):
                golden = row[name]
                error = last_value_error(config.sensors[name].target)
                near, strays[name] = (
                    NEAR * error,
                    [*strays.get(name, []), abs(forecast.value - golden["path"][-1]) / error],
                )
                assert (forecast.model_version, forecast.quality) == (
                    golden["model_version"],
                    golden["quality"],
                )
                network = forecast.members[config.sensors[name].model]["value"]
                assert network == pytest.approx(golden["network"], rel=3e-6)
                assert forecast.path[:, 0] == pytest.approx(golden["path"], abs=near)
                for key in ("lower", "upper", "lab_corrected"):
                    assert getattr(forecast, key) == (golden[key] and pytest.approx(golden[key], abs=near)), (
                        key
                    )
                advice = golden["advice"] and pytest.approx(golden["advice"], abs=NEAR * MAX_MOVE)
                assert (forecast.advice and forecast.advice.value) == advice
            plant.keep_up()
        assert describe_models(plant, "ash")["pinned"]
    assert max(map(np.mean, strays.values())) < NEAR_ON_AVERAGE
    assert not caplog.records


def test_a_successor_that_passes_the_gate_takes_over_and_a_pinned_network_stays(folder):
    config = load_config(folder / "plant.toml")
    with Store(folder) as store:
        plant, served = Plant(config, store, in_process(config)), {name: [] for name in config.sensors}
        plant.cycle()
        for row in GOLDEN:
            time = START + row["minute"] * MINUTE
            plant.push([Reading(tag, time, value) for tag, value in row["readings"].items()])
            for forecast in plant.cycle():
                served[forecast.sensor].append(forecast.model_version)
            plant.keep_up()
        assert (set(served["ash"]), served["medium"][-1]) == ({1}, 2)
        assert "new design passed" in describe_models(plant, "medium")["jobs"][0]["why"]
