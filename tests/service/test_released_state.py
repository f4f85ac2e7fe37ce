"""A state folder that release 0.1.0 wrote must open, whole, in every later release."""

import shutil
from pathlib import Path

import pytest

from softgauge.config import load_config
from softgauge.live.orders import describe_models
from softgauge.live.plant import Plant
from softgauge.replay import in_process
from softgauge.store import Store
from softgauge_connectors.reading import Reading
from tests.service.harness import MINUTE, START


def test_format_1_opens_whole_and_forecasts_without_training(tmp_path, caplog):
    folder = shutil.copytree(Path(__file__).with_name("state_format_1"), tmp_path / "state")
    config = load_config(folder / "plant.toml")
    with Store(folder) as store:
        assert [len(store.readings.series(tag)) for tag in config.tags] == [610, 610]
        assert [len(each.path) for each in store.forecasts.between("ash")] == [4] * 11
        assert [mark.kind for mark in store.marks().values()] == ["exclusion"]
        assert {entry.who for entry in store.audit.entries()} == {"softgauge", "laboratory", "engineer"}
        plant = Plant(config, store, in_process(config))
        before = plant.cycle()
        plant.push(
            [Reading(tag, START + 610 * MINUTE, store.readings.series(tag).value[-2]) for tag in config.tags]
        )
        ash, medium = plant.cycle()
        assert describe_models(plant, "ash")["pinned"]
    assert [(each.quality, each.model_version) for each in (ash, medium)] == [("good", 1)] * 2
    assert [ash.value, medium.value] == pytest.approx([each.value for each in before], rel=0.02)
    assert ash.lab_corrected - ash.value == pytest.approx(before[0].lab_corrected - before[0].value, abs=1e-4)
    assert ash.advice.value == pytest.approx(before[0].advice.value, abs=0.0051)
    assert not caplog.records
