import re
import shlex
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from softgauge.commissioning.draft import Draft, DraftTag, write_config
from softgauge.config import load_config
from softgauge.simulator import Washery, operate
from softgauge_connectors.errors import InputError
from tests.peers.node import Dcs, Node
from tests.service.exports import run, save_export
from tests.service.harness import HOUR, MINUTE

COLUMNS = {
    "feed_rate": "给料量 t/h",
    "density": "DI-501.PV",
    "raw_ash": "Raw ash",
    "clean_ash": "Clean ash (%)",
}


@pytest.fixture(scope="module")
def values():
    made = operate(Washery(2), 3 * 1440)
    return {column: made[tag].round(4) for tag, column in COLUMNS.items()} | {"Spare": 1.0}


@pytest.fixture
def export(tmp_path, values, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save_export(tmp_path / "my export.csv", values, sep=";", decimal=",", encoding="gbk")


def init(*arguments):
    return run("init", *arguments, "--timezone", "Asia/Shanghai").stdout


def test_a_washery_gets_its_target_inputs_ranges_and_running_tag(export, values):
    init(export)
    config = load_config(export.with_name("plant.toml"))
    (sensor,) = config.sensors.values()
    column = {name: tag.column for name, tag in config.tags.items()}
    assert (column[sensor.target], sensor.model, sensor.horizon) == ("Clean ash (%)", "emd-lstm", 16 * MINUTE)
    assert {column[name] for name in sensor.inputs} == {"DI-501.PV", "Raw ash"}
    assert column[sensor.running[0].tag] == "给料量 t/h"
    assert config.tags[sensor.target].range[0] > 0
    assert config.tags[sensor.target].unit == "%"
    for tag in config.tags.values():
        readings = values[tag.column][values[tag.column] > 0]
        assert ((readings >= tag.range[0]) & (readings <= tag.range[1])).mean() > 0.999


def test_a_spare_tag_loads_once_it_is_uncommented(export):
    init(export)
    path = export.with_name("plant.toml")
    head, spare = path.read_text("utf-8").split("inputs.\n")
    path.write_text(head + "\n" + re.sub(r"(?m)^# ", "", spare), "utf-8")
    assert "Spare" in load_config(path).tags


@pytest.mark.full
def test_the_backtest_that_it_suggests_runs_as_it_is(export):
    run(*shlex.split(init(export, "--decimal", "comma").splitlines()[-1])[1:])
    assert ",good," in (export.parent / "backtest" / "forecasts.csv").read_text()


def test_slow_and_change_only_logs_get_durations_to_match(export):
    walk = 50 + np.random.default_rng(0).normal(size=400).cumsum() / 10
    save_export(export, {"x": walk, "set": np.where(np.arange(400) % 10, np.nan, walk)}, step="2h")
    init(export, "--target", "X", "--input", "set", "--horizon", "6h")
    config = load_config(export.with_name("plant.toml"))
    sensor = config.sensors["x"]
    assert (sensor.period, sensor.horizon, sensor.inputs) == (2 * HOUR, 6 * HOUR, ("set",))
    assert config.tags["x"].max_age is None
    assert config.tags["set"].max_age >= 20 * HOUR


def test_nothing_is_overwritten_and_nothing_that_would_not_load_is_left(export):
    with pytest.raises(InputError, match="--timezone"):
        run("init", export)
    with pytest.raises(InputError, match="whole number of periods"):
        init(export, "--horizon", "90s")
    assert list(export.parent.iterdir()) == [export]
    with pytest.raises(InputError, match="is there already"):
        init(export, "--out", export)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4, unique=True), st.text())
def test_any_name_stays_text_in_the_config(labels, remark):
    tags = {label: DraftTag(remark, label, unit=remark) for label in labels}
    draft = Draft(tags, labels[0], dict.fromkeys(labels[1:3], remark))
    written = tomllib.loads(write_config([draft], "UTC"))["tags"]
    assert [tag.get("column", name) for name, tag in written.items()] == labels[:3]


@pytest.mark.full
def test_a_server_gives_nodes_units_and_ranges(export):
    ash = {"value": 10.9, "unit": "%", "range": [4, 20]}
    with Node() as node, Dcs(node, export.parent / "dcs") as dcs:
        dcs.start({"Clean ash (%)": ash, "DI-501.PV": 1.45, "Level": 3.0})
        server = ("--server", dcs.url, "--security", "none")
        init(*server, "--input", "di-501.pv", "--out", "alone.toml")
        assert "Raw ash" in init(export, *server, "--out", "both.toml").split("No one tag on the server")[1]
    for name in ("alone.toml", "both.toml"):
        config = load_config(export.with_name(name))
        target = config.tags[config.sensors["Clean_ash"].target]
        assert (target.node, target.unit, target.range) == ("nsu=urn:plant;s=Clean ash (%)", "%", (4, 20))
        assert config.tags["DI_501_PV"].node == "nsu=urn:plant;s=DI-501.PV"
        assert config.sources["dcs"].url == dcs.url


def lagging(rows=3000, lead=4):
    """`y` follows `lever`. The others are noise, a copy of the lever, and an echo of `y`."""
    random = np.random.default_rng(0)
    lever, idle = lfilter([1], [1, -0.95], random.normal(size=(2, rows + lead)))
    y = 50 + lever[:rows] + 0.2 * random.normal(size=rows)
    copy = 2 * lever[lead:] + 0.2 * random.normal(size=rows)
    return {"y": y, "copy": copy, "echo": np.roll(y, 30), "idle": idle[:rows], "lever": lever[lead:]}


def test_the_trial_finds_the_lever_its_lead_and_the_period(export):
    save_export(export, lagging(), step="6min")
    said = init(export, "--target", "y")
    sensor = load_config(export.with_name("plant.toml")).sensors["y"]
    assert (sensor.inputs, sensor.period, sensor.horizon) == (("lever",), 6 * MINUTE, 24 * MINUTE)
    assert re.search(r"y can be foreseen up to .*\n  lever saves \d\d\.\d % of the error", said)


def test_quick_readings_keep_a_short_period_only_if_it_helps(export):
    save_export(export, lagging(30_000, 6), step="10s")
    init(export, "--target", "y", "--out", "quick.toml")
    random = np.random.default_rng(1)
    save_export(export, {"y": 50 + random.normal(size=30_000)}, step="10s")
    init(export, "--target", "y", "--horizon", "4min", "--out", "slow.toml")
    quick, slow = (load_config(export.with_name(name)).sensors["y"] for name in ("quick.toml", "slow.toml"))
    assert (quick.period, quick.horizon) == (10_000, MINUTE)
    assert slow.period == MINUTE


def test_each_target_gets_a_sensor_and_noise_is_called_unforeseeable(export):
    save_export(export, lagging())
    said = init(export, "--target", "y", "--target", "idle")
    sensors = load_config(export.with_name("plant.toml")).sensors
    assert (sensors["y"].inputs, sensors["idle"].inputs) == (("lever",), ())
    assert "At no horizon was idle foreseen" in said


def test_a_dead_target_is_called_frozen_and_a_short_history_is_told_what_it_lacks(export):
    with pytest.raises(InputError, match="Spare is frozen"):
        init(export, "--target", "Spare")
    save_export(export, lagging(700))
    said = init(export, "--target", "y")
    assert re.search(r"A backtest needs about 1\d hours more", said)
    assert "softgauge backtest" not in said
