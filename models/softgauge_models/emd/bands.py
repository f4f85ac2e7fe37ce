"""The ash paper's frequency bands (its table 1)."""

from typing import Literal

import numpy as np

from softgauge_models.arrays import Floats

Band = Literal["high", "middle", "low"]

PAPER_POINTS = 220


def frequency(mode: Floats) -> float:
    """Give a mode's cycles in 220 points, from its zero crossings. The paper gives its frequency no unit."""
    signs = np.sign(mode[mode != 0])
    return float(np.count_nonzero(np.diff(signs)) / 2 * PAPER_POINTS / len(mode))


def band(cycles: float) -> Band:
    return "high" if cycles > 30 else "middle" if cycles > 10 else "low"
