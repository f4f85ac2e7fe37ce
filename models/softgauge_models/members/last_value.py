"""The target's newest reading at each origin."""

import numpy as np

from softgauge_models.arrays import Floats, Ints, kernel

LOOKBACK = 256
"""How many rows each cheap member reads."""


def target_of(rows: Floats) -> Floats:
    """Give the target's column in the one layout that the kernels are compiled for."""
    return rows[:, 0].copy()


def newest(target: Floats, count: int) -> tuple[Floats, Ints]:
    """Give the newest reading at each of the last `count` rows, and its age: NaN and LOOKBACK if none."""
    reading, age = np.empty(count), np.empty(count, np.int64)
    _search(target, reading, age)
    return reading, age


@kernel
def _search(target: Floats, reading: Floats, age: Ints) -> None:
    for i in range(len(age)):
        origin = len(target) - len(age) + i
        reading[i], age[i] = np.nan, LOOKBACK
        for back in range(min(LOOKBACK, origin + 1)):
            if np.isfinite(target[origin - back]):
                reading[i], age[i] = target[origin - back], back
                break
