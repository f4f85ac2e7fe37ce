"""A simulated plant under softgauge's advice, through the engine itself, for tests and the benchmark."""

import copy
import math
from dataclasses import dataclass

import numpy as np

from softgauge.config import Config
from softgauge.engine.sensor import Sensor
from softgauge.engine.training.trainer import in_process
from softgauge.simulator import Washery, as_series, operate
from softgauge_connectors.reading import Reading
from softgauge_models.control.response import Response

MINUTE = 60_000
START = 1_772_323_200_000

TAGS = {
    "clean_ash": {"range": [4, 20]},
    "density": {"range": [1.2, 1.8]},
    "raw_ash": {"range": [5, 70]},
    "underflow_conc": {"range": [40, 80]},
}
ASH = {
    "model": "emd-lstm",
    "target": "clean_ash",
    "inputs": ["density", "raw_ash"],
    "horizon": "16min",
    "running": {"tag": "feed_rate", "above": 100},
    "control": {"direction": "raises", "max_move": 0.005},
}
UNDERFLOW = {
    "model": "de-lstm",
    "target": "underflow_conc",
    "inputs": ["feed_conc", "feed_flow", "underflow_flow", "mud_pressure"],
    "horizon": "60min",
    "running": {"tag": "underflow_flow", "above": 5},
    "control": {"direction": "lowers", "max_move": 1},
}


def config_for(plant, control=None, **changes):
    """Give a config with one sensor, "loop". Its setpoint is the tag "wanted"."""
    sensor = (ASH if isinstance(plant, Washery) else UNDERFLOW) | changes
    loop = {"input": plant.input, "setpoint": "wanted", "limits": plant.limits}
    sensor["control"] = sensor["control"] | loop | (control or {})
    tags = {tag: TAGS.get(tag, {}) for tag in [*copy.deepcopy(plant).step(), "wanted"]}
    return Config.model_validate({"plant": {"timezone": "UTC"}, "tags": tags, "sensors": {"loop": sensor}})


class Advised:
    """Runs the plant under an operator for `history` minutes, trains on them, and from then on advises."""

    def __init__(self, plant, history, control=None, **changes):
        self.plant, self.following, self.advice = plant, True, math.nan
        config = config_for(plant, control, **changes)
        self.sensor = Sensor(config, "loop", in_process(config))
        self.sensor.add_series(as_series(operate(plant, history), START + plant.minute * MINUTE))
        self.sensor.load_history(START + plant.minute * MINUTE)
        self.sensor.rebuild()

    @property
    def response(self):
        said = self.sensor.status().response
        if not said["known"]:
            return None
        return Response(
            said["gain"]["value"], round(said["dead_time"]["value"] / 60), said["lag"]["value"] / 60
        )

    def watch(self, readings):
        time = START + self.plant.minute * MINUTE
        for tag, value in (readings | {"wanted": self.plant.wanted}).items():
            if tag in self.sensor.columns:
                self.sensor.add(Reading(tag, time, value, not math.isnan(value)))
        (self.issued,) = self.sensor.advance(time)
        self.advice = self.issued.advice.value[-1] if self.issued.advice else math.nan
        if self.following and not math.isnan(self.advice):
            self.plant.setpoint = float(self.advice)


@dataclass
class Run:
    """Each minute's true target less its setpoint, input setpoint, input reading and advice."""

    error: np.ndarray
    setpoint: np.ndarray
    measured: np.ndarray
    advice: np.ndarray

    def __getitem__(self, span):
        return Run(*(column[span] for column in vars(self).values()))

    @property
    def rms(self):
        return float(np.sqrt(np.nanmean(self.error**2)))

    @property
    def travel(self):
        return float(np.abs(np.diff(self.setpoint)).sum())

    def within(self, band):
        return float(np.mean(np.abs(self.error[np.isfinite(self.error)]) <= band))


def run(plant, controller, minutes, each_minute=lambda readings: None):
    rows = []
    for _ in range(minutes):
        readings = plant.step()
        each_minute(readings)
        controller.watch(readings)
        advice = getattr(controller, "advice", math.nan)
        rows.append((plant.truth - plant.wanted, plant.setpoint, readings[plant.input], advice))
    return Run(*np.array(rows).T)
