"""Which tags move before a target does, and by how long.

Levels of plant signals drift together whatever the cause, so it is their changes that are correlated: the
mean of a few rows less the mean of the rows before. Quick and slow changes are both tried.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softgauge.commissioning.profile import GAP, at_zero, usual_step
from softgauge_connectors.reading import Series

REACH = 120
"""The longest lead that is looked for, in periods."""

_ROWS = 30_000
_SPANS = (2, 8, 30)
_CLEAR = 4.1
"""Standard errors. Unrelated tags seldom reach it at any lag."""
PERIODS = [
    *(1000 * seconds for seconds in (1, 2, 5, 10, 15, 30)),
    *(60_000 * minutes for minutes in (1, 2, 3, 5, 10, 15, 20, 30)),
    *(3_600_000 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24)),
]

Floats = NDArray[np.float64]
Times = NDArray[np.int64]
Spectra = NDArray[np.complex128]


@dataclass(frozen=True)
class Lead:
    tag: str
    by: int
    """Milliseconds; below zero where the tag follows the target."""
    correlation: float


def own_period(target: Series, least: int = 1000) -> int:
    """Give the time between readings, in whole seconds, minutes or hours; or else a round period near it."""
    step = max(usual_step(target), least)
    unit = next(size for size in (3_600_000, 60_000, 1000) if step >= 0.97 * size)
    whole = round(step / unit) * unit
    return whole if abs(whole - step) <= 0.03 * step else min(PERIODS, key=lambda p: abs(np.log(p / step)))


def grid_period(target: Series) -> int:
    """Give the target's own period, and no less than a minute if it has a day of readings."""
    return own_period(target, 60_000 if target.time[-1] - target.time[0] >= 86_400_000 else 1000)


def working(series: Series) -> Series:
    """Blank an idle meter's zeros, unless the tag is mostly at zero or moves through it."""
    good = series.good.copy()
    if good.any():
        values = series.value[good]
        idle = at_zero(values)
        if 0 < idle.mean() < 0.7 and np.quantile(values[~idle], 0.05) > 0.1 * np.median(values[~idle]):
            good[good] = ~idle
    return Series(series.time, series.value, good)


def latest(series: Series, times: Times) -> Floats:
    """Give the reading that stands at each time, and NaN where that is bad or long past."""
    index = np.searchsorted(series.time, times, "right") - 1
    age = GAP * np.quantile(np.diff(series.time), 0.9) + np.median(np.diff(times))
    return np.where(
        (index >= 0) & series.good[index] & (times - series.time[index] <= age), series.value[index], np.nan
    )


def find_leads(series: Mapping[str, Series], target: str) -> list[Lead]:
    """List the tags that clearly move with the target, strongest first."""
    meter = working(series[target])
    if meter.good.sum() < 50:
        return []
    period = grid_period(meter)
    times = _rows_around(np.unique(-(-meter.time[meter.good] // period))[-_ROWS:]) * period
    size = 1 << (len(times) + REACH).bit_length()
    answers = _spectra(latest(meter, times), size)
    leads = []
    for tag, readings in series.items():
        if tag != target and readings.good.sum() > 10:
            changes = _spectra(latest(working(readings), times), size)
            clarity, lag, correlation = max(map(_peak, changes, answers))
            if clarity > _CLEAR:
                leads.append((clarity, Lead(tag, lag * period, round(correlation, 2))))
    return [lead for _, lead in sorted(leads, key=lambda each: -each[0])]


def _rows_around(stamps: Times) -> Times:
    """Give the rows within reach of any stamp, so that long gaps cost nothing."""
    cuts = np.flatnonzero(np.diff(stamps) > 2 * REACH) + 1
    return np.concatenate([np.arange(run[0] - REACH, run[-1] + REACH) for run in np.split(stamps, cuts)])


def _spectra(rows: Floats, size: int) -> list[Spectra]:
    """For each span, transform the changes and their squares. Spikes are clipped; unknown changes are 0."""
    known = ~np.isnan(rows)
    sums, counts = (
        np.cumsum(np.where(known, rows - (rows[known][0] if known.any() else 0), 0)),
        np.cumsum(known),
    )
    spectra = []
    for span in _SPANS:
        count = counts[span:] - counts[:-span]
        means = np.where(2 * count > span, (sums[span:] - sums[:-span]) / np.maximum(count, 1), np.nan)
        change = means[span:] - means[:-span]
        sound = ~np.isnan(change)
        change = np.where(sound, change - (np.median(change[sound]) if sound.any() else 0), 0)
        moved = abs(change[abs(change) > 1e-9 * abs(change).max()])
        limit = np.quantile(moved, 0.98) if len(moved) else 1
        change = np.clip(change / limit, -1, 1)
        spectra.append(np.fft.rfft([change, change**2, sound], size))
    return spectra


def _peak(tag: Spectra, target: Spectra) -> tuple[float, int, float]:
    """Give the strongest correlation's size in standard errors, its lag in rows, and its value."""
    lags = np.arange(-REACH, REACH + 1)
    pairs = np.array([tag[0], tag[1], tag[2], tag[1], tag[0], target[0]]).conj()
    pairs *= [target[0], target[2], target[1], target[1], tag[0], target[0]]
    products, tag_power, target_power, joint_power, tag_memory, target_memory = np.fft.irfft(pairs)[:, lags]
    # Bartlett's formula for signals with memory, on a variance that allows for both being restless at once.
    memory = tag_memory @ target_memory / max(tag_memory[REACH] * target_memory[REACH], 1e-6)
    best = int(np.argmax(abs(products)))
    clarity = abs(products[best]) / np.sqrt(max(memory, 1) * max(joint_power[best], 1e-6))
    correlation = products[best] / np.sqrt(max(tag_power[best] * target_power[best], 1))
    return float(clarity), int(lags[best]), float(correlation)
