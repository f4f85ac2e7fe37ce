"""Lying instruments in closed loop, for the tests and the benchmark. Everything here is simulated."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from softgauge.simulator import Fault, Washery

MINUTES = 480
# For each instrument: small and large offsets, small and large errors of scale, and the size of grown noise.
SIZES = {
    "clean_ash": ((0.4, 1.0, 2.5), (0.04, 0.12), 1.0),
    "density": ((0.012, 0.03, 0.06), (0.01, 0.03), 0.015),
    "raw_ash": ((3, 9, 15), (0.12, 0.35), 4),
    "feed_rate": ((200,), (0.4,), 150),
    "underflow_conc": ((1.5, 5), (0.05,), 3),
    "underflow_flow": ((5, 15), (0.1,), 6),
    "feed_conc": ((4,), (0.15,), 3),
    "feed_flow": ((50,), (0.15,), 30),
    "flocculant": ((1,), (0.3,), 0.5),
    "mud_pressure": ((6,), (0.15,), 2),
    "rake_torque": ((8,), (0.25,), 4),
}
LIMITS = {True: (0.7, 1.0), False: (2.0, 3.0)}
"""How wrong a good forecast may be, and how far the product may stray: for the washery and the thickener."""


def faults_of(tag):
    offsets, scales, noise = SIZES[tag]
    signed = [sign * size for size in offsets for sign in (1, -1)]
    yield from (Fault(kind, size) for kind in ("stuck", "deaf") for size in (0, *signed[:4]))
    yield from (Fault(kind, size) for kind in ("step", "slide") for size in signed)
    yield from (Fault("scale", sign * size) for size in scales for sign in (1, -1))
    yield from (Fault("noise", share * noise) for share in (0.4, 1))
    yield from (Fault("delay", minutes) for minutes in (10, 40))


@dataclass(frozen=True)
class Outcome:
    wrong: int
    """Minutes in which the forecast was good and too far from the truth."""
    strayed: float
    """The furthest that the half-hour mean of the truth strayed, within half an hour of advice."""
    doubted_after: float
    """Minutes until the forecast first stayed short of good for ten; NaN if it never did."""
    reasons: set

    def harmless(self, plant):
        return self.wrong <= 30 and self.strayed <= LIMITS[isinstance(plant, Washery)][1]


def suffer(controller, tag=None, fault=None, minutes=MINUTES):
    """Run a copy of a controller and its plant with one fault. One that makes no forecasts always advises."""
    controller = copy.deepcopy(controller)
    plant, rows, reasons = controller.plant, [], set()
    if fault:
        plant.faults[tag] = copy.deepcopy(fault)
    for _ in range(minutes):
        controller.watch(plant.step())
        if batch := getattr(controller, "issued", None):
            quality, why = batch.qualities[-1]
            value = batch.predicted.value[-1, -1] if quality == "good" else math.nan
            reasons.update(why)
            rows.append((plant.truth, value, not math.isnan(controller.advice)))
        else:
            rows.append((plant.truth, math.nan, True))
    run = pd.DataFrame(rows, columns=["truth", "good", "advised"])
    steps = batch.settings.steps if batch else 0
    errors = (run["good"] - run["truth"].shift(-steps)).abs()
    strayed = (run["truth"].rolling(30, min_periods=20).mean() - plant.wanted).abs()
    held = np.flatnonzero(run["good"].isna().rolling(10).sum() == 10)
    return Outcome(
        wrong=int((errors > LIMITS[isinstance(plant, Washery)][0]).sum()),
        strayed=float(
            np.nanmax(strayed[run["advised"].rolling(31, min_periods=1).max() > 0].to_numpy(), initial=0)
        ),
        doubted_after=float(held[0] - 9) if batch and len(held) else math.nan,
        reasons=reasons,
    )
