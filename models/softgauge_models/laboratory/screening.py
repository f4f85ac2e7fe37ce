"""Hold aside results that look like slips of the pen, until a person or the next result confirms them."""

import math

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints, kernel

FAR_FROM_METER, DECIMAL_POINT, FAR_FROM_OTHERS = 1, 2, 3

_BLUNDER = 3
"""Bias limits by which the difference from the meter may change between two results."""
_RATIO = math.log(5)
_MEMORY = 50


def screen(values: Floats, meter: Floats, limits: Floats, confirmed: Bools) -> Ints:
    """Give 0 for each result that counts, and for the others why they are held. They are in sampling order.

    `meter` is NaN where there is no reading to compare with, and `limits` has the largest bias for each.
    """
    held = np.zeros(len(values), np.int64)
    if len(values):
        _screen(values, values - meter, limits, confirmed, np.sort(values[:3])[len(values[:3]) // 3], held)
    return held


@kernel
def _screen(values: Floats, gaps: Floats, limits: Floats, confirmed: Bools, last: float, held: Ints) -> None:
    """`last` starts as the median of the first three, since the first may be the slip."""
    last_gap, usual, size, low, high, count = 0.0, 0.0, abs(last), last, last, 0
    for k, value in enumerate(values):
        floor = size / 50 + 1e-300  # ratios mean nothing near zero
        leap = abs(math.log((abs(value) + floor) / (abs(last) + floor)))
        if np.isfinite(gaps[k]):
            held[k] = FAR_FROM_METER * (min(abs(gaps[k]), abs(gaps[k] - last_gap)) > _BLUNDER * limits[k])
        elif leap > max(_RATIO, 4 * usual):
            held[k] = DECIMAL_POINT
        elif count >= 10 and max(low - value, value - high) > max(high - low, size / 10):
            held[k] = FAR_FROM_OTHERS
        if held[k] and k + 1 < len(values):
            following, own, before = values[k + 1], value, last
            if np.isfinite(gaps[k] + gaps[k + 1]):
                following, own, before = gaps[k + 1], gaps[k], last_gap
            held[k] *= abs(following - own) > abs(following - before) / 2
        held[k] *= not confirmed[k]
        if not held[k]:
            count += 1
            usual += (leap - usual) / min(count, _MEMORY)
            size += (abs(value) - size) / min(count, _MEMORY)
            last, low, high = value, min(low, value), max(high, value)
            last_gap = gaps[k] if np.isfinite(gaps[k]) else last_gap
