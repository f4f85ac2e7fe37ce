"""Seven simulated days under an operator, a tuned PI controller and softgauge's advice.

python -m benchmarks.control [FINE_TUNE_EVERY]
"""

import copy
import math
import sys

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from softgauge.simulator import Operator, Thickener, Washery, operate
from tests.closed_loop import Advised, run

DAY, DAYS = 1440, 7
HISTORY = 4 * DAY
PLANTS = ((20, 12), (28, 16), (40, 20))
SEEDS = (11, 12)


class Pi:
    """Velocity form on a filtered reading, with the advice's limits. It skips spikes and holds when blind."""

    def __init__(self, plant, proportional, integral, smoothing, max_move):
        self.plant, self.max_move = plant, max_move
        self.proportional, self.integral = proportional / plant.gain, integral / plant.gain
        self.share = 1 / (1 + smoothing)
        self.error = self.before = self.pending = 0.0

    def watch(self, readings):
        plant = self.plant
        if math.isnan(plant.truth) or readings.get("feed_rate") == 0:
            return
        error, before = plant.wanted - readings[plant.target], self.before
        self.before = error
        if abs(error - before) > abs(plant.gain) * 4 * self.max_move:
            return
        change = self.share * (error - self.error)
        self.error += change
        self.pending += self.proportional * change + self.integral * self.error
        move = min(max(self.pending, -self.max_move), self.max_move)
        self.pending -= move
        plant.setpoint = min(max(plant.setpoint + move, plant.limits[0]), plant.limits[1])


def tune_pi(plant, minutes, max_move):
    """Search the three settings on the very days that follow, which flatters the PI controller."""

    def rms(logs):
        twin = copy.deepcopy(plant)
        return run(twin, Pi(twin, *np.exp(logs), max_move), minutes).rms

    start = np.log([0.5, 0.03, 1.0])
    options = {"maxfev": 45, "initial_simplex": [start, *(start + 0.7 * np.eye(3))]}
    return np.exp(minimize(rms, start, method="Nelder-Mead", options=options).x)


def compare(plant, minutes, fine_tune_every):
    """Give the cells of one row: each way of steering the same plant through the same days."""
    washery, operated = isinstance(plant, Washery), copy.deepcopy(plant)
    operate(operated, HISTORY)
    move, twin = 0.005 if washery else 1, copy.deepcopy(operated)
    pi = run(twin, Pi(twin, *tune_pi(operated, minutes, move), move), minutes)
    cells = [f"{run(operated, Operator(operated), minutes).rms:.3f}", f"{pi.rms:.3f}"]
    results = []
    for changes in ({}, {"inputs": ["density"]}) if washery else ({},):
        twin = copy.deepcopy(plant)
        advised = Advised(twin, HISTORY, fine_tune_every=fine_tune_every, **changes)
        results.append((run(twin, advised, minutes), advised.response))
    shares = [f"{result.rms:.3f} ({result.rms / pi.rms:.2f})" for result, _ in results]
    result, found = results[0]
    travel = f"{pi.travel / DAYS:.3g}, {result.travel / DAYS:.3g}"
    return [*cells, *[*shares, ""][:2], travel, f"{found.gain:.3g}, {found.dead_time}" if found else "none"]


def main(fine_tune_every="1h"):
    cases = {
        f"{gain}, {dead_time} min; {seed}": Washery(seed, gain=gain, dead_time=dead_time)
        for gain, dead_time in PLANTS
        for seed in SEEDS
    } | {f"thickener; {SEEDS[0]}": Thickener(SEEDS[0])}
    titles = ("operator", "PI", "advice", "advice without raw ash", "travel a day: PI, advice", "identified")
    print("| gain, dead time; seed |", " | ".join(titles), "|\n" + "| --- " * (1 + len(titles)) + "|")
    for case, plant in cases.items():
        print(f"| {case} |", " | ".join(compare(plant, DAYS * DAY, fine_tune_every)), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
