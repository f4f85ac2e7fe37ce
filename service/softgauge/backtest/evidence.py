"""Compare two forecasters on the same origins, and say how far the result could be chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softgauge_models.arrays import Floats

DRAWS = 2000
FEWEST_BLOCKS = 5


@dataclass(frozen=True)
class Gain:
    """The share by which the mean absolute error is lower, and its 95 % interval. NaN is unknown."""

    value: float
    low: float
    high: float


def block_length(steps: int) -> int:
    """Give a run of origins long enough that its errors say little about the next run's."""
    return max(4 * steps, 120)


def origins_needed(steps: int) -> int:
    """Count the consecutive rows from which a gain has an interval."""
    return FEWEST_BLOCKS * block_length(steps) + steps


def about(duration: int) -> str:
    """Spell a duration roughly, rounded up."""
    for word, size in (("days", 86_400_000), ("hours", 3_600_000)):
        if duration >= 2 * size:
            return f"{-(-duration // size)} {word}"
    return f"{max(-(-duration // 60_000), 2)} minutes"


def gain(errors: Floats, others: Floats, block: int) -> Gain:
    """Compare `errors` with `others` where both are known, drawing whole blocks of rows with replacement.

    Neighbouring origins share most of their error, so drawing them one by one would overstate the evidence.
    """
    known = np.flatnonzero(np.isfinite(errors + others))
    _, blocks = np.unique(known // block, return_inverse=True)
    ours, theirs = (np.bincount(blocks, np.abs(each[known])) for each in (errors, others))
    if not theirs.sum() > 0:
        return Gain(np.nan, np.nan, np.nan)
    low = high = np.nan
    if np.count_nonzero(theirs) >= FEWEST_BLOCKS:
        draws = np.random.default_rng(0).integers(len(ours), size=(DRAWS, len(ours)))
        ratios = ours[draws].sum(axis=1) / np.maximum(theirs[draws].sum(axis=1), 1e-9 * theirs.sum())
        low, high = np.quantile(1 - ratios, [0.025, 0.975])
    return Gain(float(1 - ours.sum() / theirs.sum()), float(low), float(high))


def later(readings: Floats, steps: int) -> Floats:
    """Give the reading `steps` rows after each row. A gap in time is a longer run of blank rows than that."""
    return np.concatenate([readings[steps:], np.full(min(steps, len(readings)), np.nan)])


def mean(values: NDArray[Any]) -> float:
    """Give the mean of what is not NaN, or NaN."""
    known = values[~np.isnan(values)]
    return float(known.mean(dtype=np.float64)) if len(known) else np.nan
