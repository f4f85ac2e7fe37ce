"""What one tag's readings look like: their pace, gaps, flat stretches and range."""

from dataclasses import dataclass

import numpy as np

from softgauge_connectors.reading import Series

GAP = 5
"""A step of more than this many periods is a gap."""
FLAT = 30
"""A value that stands for this many periods is a flat stretch."""


@dataclass(frozen=True)
class Profile:
    """Times and durations are in milliseconds. What the readings are too few to tell is None."""

    good: int
    bad: int
    first: int | None = None
    last: int | None = None
    mean: float | None = None
    min: float | None = None
    max: float | None = None
    period: int | None = None
    gaps: int = 0
    longest_gap: int = 0
    flat_stretches: int = 0
    longest_flat: int = 0
    at_zero: float = 0.0
    at_full_scale: float = 0.0
    """Shares of the time that has good readings. Full scale is the highest value, where that recurs."""


def usual_step(series: Series) -> int:
    return int(np.median(np.diff(series.time)))


def at_zero(values: np.ndarray) -> np.ndarray:
    """Flag an idle meter, which reads a little above or below zero."""
    low, high = np.quantile(values, (0.01, 0.99))
    near = 0.005 * max(high, -low)
    return np.asarray(values <= near if low > -10 * near else abs(values) <= near)


def profile(series: Series) -> Profile:
    values = series.value[series.good]
    good, bad = len(values), len(series) - len(values)
    first, last = (int(series.time[0]), int(series.time[-1])) if len(series) else (None, None)
    mean, low, high = (float(f(values)) if good else None for f in (np.mean, np.min, np.max))
    if good < 2:
        return Profile(good, bad, first, last, mean, low, high)
    period = usual_step(series)
    steps = np.diff(series.time, append=series.time[-1] + period)
    gaps = steps[steps > GAP * period]
    held = np.where(steps > GAP * period, period, steps)[series.good]
    runs = np.add.reduceat(held, np.flatnonzero(np.diff(values, prepend=np.inf)))
    flat = runs[runs >= FLAT * period]
    full = values == high
    return Profile(
        *(good, bad, first, last, mean, low, high, period),
        gaps=len(gaps),
        longest_gap=int(gaps.max(initial=0)),
        flat_stretches=len(flat),
        longest_flat=int(flat.max(initial=0)),
        at_zero=float(held[at_zero(values)].sum() / held.sum()),
        at_full_scale=float(held[full].sum() / held.sum()) if full.sum() > 2 and low != high else 0.0,
    )
