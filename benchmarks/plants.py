"""Simulated plants of any size, with default settings, trained and ready to serve."""

import shutil
from functools import cache

import numpy as np

from softgauge.config import load_config
from softgauge.engine.training.trainer import in_process
from softgauge.live.commands import train_now
from softgauge.live.plant import Plant
from softgauge.simulator import Thickener, Washery, operate
from softgauge.store import Store
from softgauge.store.models import ModelFiles
from tests.service.harness import MINUTE, START, timed
from tests.support import free_port

KINDS = {
    "ash": ("emd-lstm", 16, "feed_rate", 100),
    "underflow": ("de-lstm", 60, "underflow_flow", 5),
}
"""Each kind's model, horizon in periods, running tag and that tag's least value."""
TAGS = {
    "ash": ("clean_ash", "density", "raw_ash", "feed_rate", "density_setpoint"),
    "underflow": ("underflow_conc", "feed_conc", "feed_flow", "underflow_flow", "mud_pressure"),
}


@cache
def simulated(kind, minutes):
    plant = Washery(7, daily_stop=False) if kind == "ash" else Thickener(7)
    values = operate(plant, minutes)
    return {tag: np.asarray(values[tag]) for tag in TAGS[kind]}


def sensor_names(count):
    return [f"{kind}{number}" for number in range(count // 2) for kind in KINDS]


def kind_of(sensor):
    return sensor.rstrip("0123456789")


def write_site(folder, count, *, clock="data", more="", period=MINUTE):
    """Write a config of `count` sensors, half of each kind, each with five tags of its own."""
    lines = ['[plant]\ntimezone = "UTC"', f'[service]\nlisten = "127.0.0.1:{free_port()}"\nclock = "{clock}"']
    for name in sensor_names(count):
        model, horizon, running, above = KINDS[kind_of(name)]
        target, *inputs = (f"{name}_{tag}" for tag in TAGS[kind_of(name)])
        lines += [f"[tags.{tag}]" for tag in (target, *inputs)]
        lines.append(
            f'[sensors.{name}]\nmodel = "{model}"\ntarget = "{target}"\ninputs = {inputs}\n'
            f'period = "{period}ms"\nhorizon = "{horizon * period}ms"\n'
            f'running = {{ tag = "{name}_{running}", above = {above} }}'
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "plant.toml").write_text("\n".join([*lines, more]))
    return folder / "plant.toml"


def site_readings(names, first, last, minutes, start=START, period=MINUTE):
    """Give minutes `first` up to `last`, of a simulation that is `minutes` long and begins at `start`."""
    values = {
        f"{name}_{tag}": each[first:last]
        for name in names
        for tag, each in simulated(kind_of(name), minutes).items()
    }
    return timed(values, start + first * period, period)


def prepare(path, stored, minutes, start=START):
    """Store the first `stored` minutes, train one sensor of each kind, and copy those to the others."""
    config = load_config(path)
    with Store(config.service.state_dir) as store:
        with store.transaction():
            period = config.sensors["ash0"].period
            for tag, series in site_readings(config.sensors, 0, stored, minutes, start, period).items():
                store.readings.merge(tag, series)
        for kind in KINDS:
            train_now(Plant(config, store, in_process(config)), f"{kind}0")
        for name in list(config.sensors)[2:]:
            first, copy = (ModelFiles(store.folder, each) for each in (f"{kind_of(name)}0", name))
            shutil.copytree(first.folder, copy.folder)
            state, facts = first.load()
            for meter in facts["trained_for"]["meters"]:
                meter[0] = meter[0].replace(f"{kind_of(name)}0", name, 1)
            copy.save({}, state, facts, facts["versions"]["kept"])
    return config
