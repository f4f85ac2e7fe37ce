"""A state folder that release 0.1.0 wrote must open, whole, in every later release.

`state_format_1_forecasts.jsonl` has that release's own forecasts and advice for the next forty minutes.
"""

import json
import shutil
from pathlib import Path

import pytest

from softgauge.config import load_config
from softgauge.engine.training.trainer import in_process
from softgauge.live.commands import describe_models
from softgauge.live.plant import Plant
from softgauge.store import Store
from softgauge_connectors.reading import Reading
from tests.service.harness import MINUTE, START

FIXTURE = Path(__file__).with_name("state_format_1")
GOLDEN = [
    json.loads(line) for line in FIXTURE.with_name("state_format_1_forecasts.jsonl").read_text().splitlines()
]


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


def test_format_1_goes_on_with_the_forecasts_and_advice_that_its_release_gave(folder, caplog):
    path = folder / "plant.toml"  # the release's gain of 0.3 was a default, and must now be asked for
    path.write_text(path.read_text().replace("[sensors.ash]\n", "[sensors.ash]\nlab = { gain = 0.3 }\n"))
    path.write_text(
        path.read_text().replace("[sensors.medium]\n", "[sensors.medium]\nlab = { gain = 0.3 }\n")
    )
    config = load_config(path)
    with Store(folder) as store:
        plant = Plant(config, store, in_process(config))
        plant.cycle()
        for row in GOLDEN:
            time = START + row["minute"] * MINUTE
            plant.push([Reading(tag, time, value) for tag, value in row["readings"].items()])
            for forecast, name in zip(plant.cycle(), config.sensors, strict=True):
                golden = row[name]
                ours = {
                    "model_version": forecast.model_version,
                    "lower": forecast.lower,
                    "upper": forecast.upper,
                    "network": forecast.members[config.sensors[name].model]["value"],
                    "advice": forecast.advice and forecast.advice.value,
                    "lab_corrected": forecast.lab_corrected,
                }
                assert forecast.quality == golden["quality"]
                assert forecast.path[:, 0] == pytest.approx(golden["path"], rel=3e-6)
                for key, value in ours.items():
                    assert value == (golden[key] and pytest.approx(golden[key], rel=3e-6)), key
            plant.keep_up()
        assert describe_models(plant, "ash")["pinned"]
    assert not caplog.records
