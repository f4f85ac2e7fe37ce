"""Simulated washeries whose ash goes to a laboratory, for the tests and the benchmark."""

import math
import tomllib
from functools import cache

import numpy as np

from softgauge.config import Config
from softgauge.engine.lab.results import LabResult
from softgauge.engine.sensor import Sensor
from softgauge.engine.training.trainer import in_process
from softgauge.simulator import Washery, as_series
from softgauge.simulator.sampled import SampledWashery, SampleOperator
from softgauge_connectors.reading import Reading
from tests.service.harness import HOUR, MINUTE, START

CONFIG = """
[plant]
timezone = "UTC"

[service]
clock = "data"
{service}

[tags]
clean_ash = {{ unit = "%", range = [0, 200] }}
lab_ash = {{}}
density = {{ range = [1.2, 1.8] }}
density_setpoint = {{}}
raw_ash = {{ range = [5, 70] }}
feed_rate = {{}}

[sensors.ash]
model = "{model}"
target = "clean_ash"
inputs = ["density", "raw_ash"]
running = {{ tag = "feed_rate", above = 100 }}
{more}
"""
LOOP = """
[sensors.ash.control]
input = "density"
direction = "raises"
setpoint = 10.9
limits = [1.36, 1.54]
max_move = 0.005
input_setpoint = "density_setpoint"
"""


def config_text(more="", model="inferential", service=""):
    return CONFIG.format(more=more, model=model, service=service)


def sensor_for(more="", model="inferential"):
    config = Config.model_validate(tomllib.loads(config_text(more, model)))
    return Sensor(config, "ash", in_process(config))


@cache
def washery(days, seed=0):
    """Give the readings from START on, the true ash, and two-hourly results that come an hour late.

    The operator trims on the results. The meter is there for the sensors that have one.
    """
    plant, rows, truth, results, newest = Washery(seed), [], [], [], 10.9
    operator, noise = SampleOperator(plant), np.random.default_rng([seed, 3])
    for minute in range(days * 1440):
        rows.append(plant.step())
        truth.append(plant.truth)
        time = START + minute * MINUTE
        if minute % 120 == 60 and not math.isnan(plant.truth):
            results.append(LabResult(time, time, time + HOUR, noise.normal(plant.truth, 0.2)))
        newest = results[-1].value if results and results[-1].known_at == time else newest
        operator.watch({plant.target: newest})
        rows[-1]["lab_ash"] = newest
    readings = {tag: np.array([row[tag] for row in rows]) for tag in rows[0]}
    return as_series(readings, START + (len(rows) - 1) * MINUTE), np.array(truth), results


def forecasts(sensor, until):
    return [forecast for batch in sensor.advance(until) for forecast in batch]


def trimmed(seed, days, boldness, skip):
    """Give the RMS deviation of the true ash after `skip` days, with a trim on each result."""
    plant, truth = SampledWashery(seed), []
    operator = SampleOperator(plant, boldness)
    for _ in range(days * 1440):
        operator.watch(plant.step())
        truth.append(plant.truth)
    return _rms(truth[skip * 1440 :], plant)


def steered(seed, days, control, skip, step_test=False):
    """Give the same with the advice followed after `skip` days, and the sensor.

    Until there is advice an operator trims, and with `step_test` also steps the density after each sample.
    """
    plant, sensor, truth, result = SampledWashery(seed), sensor_for(LOOP + control), [], 10.9
    operator = SampleOperator(plant)
    for minute in range(days * 1440):
        readings, time = plant.step(), START + minute * MINUTE
        if readings["lab_ash"] != result:
            result = readings["lab_ash"]
            sensor.add_lab_results([LabResult(time - HOUR, time - HOUR, time, result)])
        for tag in sensor.columns.keys() & readings.keys():
            sensor.add(Reading(tag, time, readings[tag]))
        truth.append(plant.truth)
        if minute >= skip * 1440:
            forecast = forecasts(sensor, time)[-1]
            if forecast.advice_withheld != "not_identified":
                plant.setpoint = forecast.advice.value if forecast.advice else plant.setpoint
                continue
        operator.watch(readings)
        if step_test and plant.minute % 120 == 0:
            plant.setpoint += (0.015 if plant.minute == 120 else 0.03) * (-1) ** (plant.minute // 120)
    return _rms(truth[skip * 1440 :], plant), sensor


def _rms(truth, plant):
    return math.sqrt(np.nanmean((np.array(truth) - plant.wanted) ** 2))
