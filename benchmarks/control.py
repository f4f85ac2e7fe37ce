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
ENDS = (slice(DAY), slice(-DAY, None))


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


def compare(plant, minutes, fine_tune_every):
    """Give one line for each way of steering the same plant through the same days."""
    washery = isinstance(plant, Washery)
    operated = copy.deepcopy(plant)
    operate(operated, HISTORY)
    pi = tuned_pi(operated, minutes, 0.005 if washery else 1)
    lines = [line("operator", run(operated, Operator(operated), minutes), pi), line("tuned PI", pi, pi)]
    variants = {"advice": {}, "advice, no raw ash": {"inputs": ["density"]}} if washery else {"advice": {}}
    for name, changes in variants.items():
        twin = copy.deepcopy(plant)
        advised = Advised(twin, HISTORY, fine_tune_every=fine_tune_every, **changes)
        result, found = run(twin, advised, minutes), advised.response
        given = np.isfinite(result.advice[np.isfinite(result.error)]).mean()
        response = f"gain {found.gain:.3g}, dead time {found.dead_time}" if found else "no response"
        lines.append(f"{line(name, result, pi)}  advised {given:.1%}; {response}")
    return lines


def line(name, result, pi):
    ends = "".join(f"{result[day].rms:8.3f} ({result[day].rms / pi[day].rms:.2f})" for day in ENDS)
    scores = f"{result.rms:6.3f}{result.rms / pi.rms:7.2f}{result.within(0.25):13.1%}"
    return f"  {name:20}{scores}{result.travel / DAYS:14.2f}{ends}"


def main(fine_tune_every="1h"):
    cases = {
        f"gain {gain}, dead time {dead_time}, seed {seed}": Washery(seed, gain=gain, dead_time=dead_time)
        for seed in SEEDS
        for gain, dead_time in PLANTS
    } | {f"thickener, seed {SEEDS[0]}": Thickener(SEEDS[0])}
    print(f"{'':22}   RMS  of PI  within 0.25  travel a day      first day       last day")
    for case, plant in cases.items():
        print(case, *compare(plant, DAYS * DAY, fine_tune_every), sep="\n", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
