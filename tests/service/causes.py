"""A simulated washery that knows why its ash moves, to hold explanations against."""

import numpy as np

from softgauge.config import load_config
from softgauge.engine.replay import trained_before
from softgauge.simulator import Washery, operate
from softgauge.simulator.washery import _floats, _fractions
from tests.service.harness import MINUTE, START, TAGS, timed

STEPS, LARGE = 16, 0.3


class Telling(Washery):
    def __init__(self, seed):
        super().__init__(seed, daily_stop=False)
        self.minutes = []

    def _follow(self, *arguments):
        self._medium = super()._follow(*arguments)
        return self._medium

    def _run(self):
        readings = super()._run()
        self.minutes.append((self.truth, self.seam + self._washability._value, self._medium))
        return readings

    def cause(self, minute):
        """Name what moves the true ash most over the next horizon, or None if it moves little."""
        (_, dirt, medium), (ash, new_dirt, new_medium) = self.minutes[minute - STEPS], self.minutes[minute]
        if abs(self.minutes[minute + STEPS][0] - ash) <= LARGE:
            return None
        before = _floats(_fractions(dirt), medium)
        moves = {
            "raw_ash": _floats(_fractions(new_dirt), medium) - before,
            "density": _floats(_fractions(dirt), new_medium) - before,
        }
        return max(moves, key=lambda tag: abs(moves[tag]))


def named_causes(path, seed, trained, replayed):
    """Give the true cause of each large move, and the tag that its explanation gives as the cause."""
    plant = Telling(seed)
    values = operate(plant, trained + replayed + STEPS)
    readings = timed({tag: np.asarray(values[tag]) for tag in TAGS})
    sensor = trained_before(load_config(path), "ash", readings, START + trained * MINUTE)
    for minute in range(trained, trained + replayed):
        if cause := plant.cause(minute):
            *_, batch = sensor.advance(START + minute * MINUTE)
            explanation = sensor.explain(batch.forecast(len(batch) - 1))
            yield cause, explanation and explanation.cause.tag
