"""Seven simulated days under an operator, a tuned PI controller and softgauge's advice.

python -m benchmarks.control [DAYS]
"""

import copy
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy.optimize import minimize

from softgauge.simulator import Operator, Thickener, Washery, operate
from tests.closed_loop import Advised, run

DAY = 1440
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


def tuned_pi(plant, minutes, max_move):
    """Search the three settings on the very days that are scored, which flatters the PI controller."""

    def trial(logs):
        twin = copy.deepcopy(plant)
        return run(twin, Pi(twin, *np.exp(logs), max_move), minutes)

    start = np.log([0.5, 0.03, 1.0])
    options = {"maxfev": 45, "initial_simplex": [start, *(start + 0.7 * np.eye(3))]}
    return trial(minimize(lambda logs: trial(logs).rms, start, method="Nelder-Mead", options=options).x)


def compare(plant, minutes):
    washery = isinstance(plant, Washery)
    operated = copy.deepcopy(plant)
    operate(operated, HISTORY)
    runs = {"PI": tuned_pi(operated, minutes, 0.005 if washery else 1)}
    runs["operator"] = run(operated, Operator(operated), minutes)
    variants = {"advice": {}, "advice, no raw ash": {"inputs": ["density"]}} if washery else {"advice": {}}
    for name, changes in variants.items():
        twin = copy.deepcopy(plant)
        advised = Advised(twin, HISTORY, **changes)
        runs[name] = run(twin, advised, minutes)
        runs[name].response = advised.sensor.forecaster.loop.response
    return runs


def main(days=7):
    cases = {
        f"gain {gain}, dead time {dead_time}, seed {seed}": Washery(seed, gain=gain, dead_time=dead_time)
        for gain, dead_time in PLANTS
        for seed in SEEDS
    } | {f"thickener, seed {seed}": Thickener(seed) for seed in SEEDS}
    print(f"{'':22}    RMS  of PI  within 0.25  travel a day  first day, last day (of PI)")
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for case, runs in zip(
            cases, pool.map(compare, cases.values(), [days * DAY] * len(cases)), strict=True
        ):
            print(case)
            pi = runs["PI"]
            for name, result in runs.items():
                ends = (
                    f"{result[d].rms:.3f} ({result[d].rms / pi[d].rms:.2f})"
                    for d in (np.s_[:DAY], np.s_[-DAY:])
                )
                found = getattr(result, "response", None)
                print(
                    f"  {name:20} {result.rms:6.3f} {result.rms / pi.rms:6.2f} {result.within(0.25):12.1%}"
                    f" {result.travel / days:13.2f}  {', '.join(ends)}",
                    f" found {found.gain:.3g}, {found.dead_time} min, lag {found.lag:.1f}" if found else "",
                    flush=True,
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
