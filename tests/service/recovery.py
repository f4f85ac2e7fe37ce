"""Change a simulated washery under a trained sensor, for the recovery test and the accuracy benchmark."""

import copy
from unittest.mock import patch

import numpy as np

from softgauge.config import Config
from softgauge.engine.sensor import Sensor
from softgauge.engine.training.trainer import in_process
from softgauge.simulator import Operator, Washery, as_series, operate
from tests.closed_loop import ASH, MINUTE, START, TAGS

HISTORY, BEFORE, AFTER = 2880, 720, 480
CHANGES = {
    "a seam at the other extreme": lambda plant: setattr(plant, "seam", 4.0 if plant.seam < 0 else -4.0),
    "gain from 28 to 18": lambda plant: setattr(plant, "gain", 18.0),
    "gain from 28 to 40": lambda plant: setattr(plant, "gain", 40.0),
}


def errors_around_changes(seed, fine_tune=True):
    """Give the errors of the 12 hours before, and for each change those of the 8 hours after it."""
    settings = {key: value for key, value in ASH.items() if key != "control"}
    tags = {tag: TAGS.get(tag, {}) for tag in ("clean_ash", "density", "raw_ash", "feed_rate")}
    config = Config.model_validate({"plant": {"timezone": "UTC"}, "tags": tags, "sensors": {"ash": settings}})
    plant, sensor = Washery(seed, daily_stop=False), Sensor(config, "ash", in_process(config))
    operator = Operator(plant, seed)
    sensor.load_history(_operate(plant, operator, sensor, HISTORY))
    sensor.rebuild()
    before, after = _errors(plant, operator, sensor, BEFORE, fine_tune), {}
    for name, change in CHANGES.items():
        changed = copy.deepcopy((plant, operator, sensor))
        change(changed[0])
        after[name] = _errors(*changed, AFTER, fine_tune)
    return before, after


def ratio(runs, change, hours):
    """Compare the error in a span of `hours` after a change with the error before, over several runs."""
    span = slice(*(60 * hour for hour in hours))
    return np.nanmean([after[change][span] for _, after in runs]) / np.nanmean([before for before, _ in runs])


def _operate(plant, operator, sensor, minutes):
    readings = operate(plant, minutes, operator)
    now = START + plant.minute * MINUTE
    sensor.add_series(as_series(readings, now))
    return now


@patch("softgauge.simulator.washery._SEAM_MINUTES", np.inf)
def _errors(plant, operator, sensor, minutes, fine_tune):
    """The seam does not change by itself meanwhile, which would be a second change to recover from."""
    steps = sensor.settings.steps
    issued = list(sensor.advance(_operate(plant, operator, sensor, minutes + steps), learn=fine_tune))
    values = np.concatenate([each.predicted.value[:, -1] for each in issued])
    readings = np.concatenate([each.block.table[:, 0] for each in issued])
    return np.abs(values[:-steps] - readings[steps:])
