"""What is usual for each signal, from a thinned record of its last week or so of usable rows.

Quantiles of a record of fixed length forget bad data completely, which running means never do.
"""

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.state import State

EVERY = 10
"""One usable row in this many is kept."""
KEPT = 1024
RECENT = 64
FEWEST = 12
TAIL = 0.02
"""The share of the record, at each end, that lies outside a signal's usual range."""


class UsualRanges:
    """Each array has an entry for each signal, the target first, and is NaN until enough has been seen."""

    def __init__(self, signals: int) -> None:
        self.record = np.full((signals, KEPT), np.nan)
        self.usual = np.full(signals, np.nan)
        self.recent = np.full(signals, np.nan)
        self.low = np.full(signals, np.nan)
        self.width = np.full(signals, np.nan)

    @property
    def error_cap(self) -> float:
        """The width of the target's usual range, or infinity if it has none. Larger errors are outliers."""
        width = float(self.width[0])
        return width if width > 0 else np.inf

    def state(self) -> State:
        return {
            "record": self.record,
            "usual": self.usual,
            "recent": self.recent,
            "low": self.low,
            "width": self.width,
        }

    def observe(self, usable: Floats, before: int) -> None:
        """Take in usable rows, of which `before` came earlier."""
        for k in range(-before % EVERY, len(usable), EVERY):
            self.record[:, (before + k) // EVERY % KEPT] = usable[k]

    def refit(self, seen: int) -> None:
        """Find the quantiles again, after `seen` usable rows in all."""
        newest = (seen - 1) // EVERY
        self.low, self.usual, high = _quantiles(self.record)
        self.width = high - self.low
        self.recent = _quantiles(self.record[:, (newest - np.arange(RECENT)) % KEPT])[1]

    def novel(self, rows: Floats) -> Bools:
        """Tell which inputs are outside their usual range by more than its own width."""
        beyond: Bools = np.abs(rows[:, 1:] - (self.low[1:] + self.width[1:] / 2)) > 1.5 * self.width[1:]
        return beyond


def _quantiles(record: Floats) -> Floats:
    """Give each signal's low end, median and high end. The single most extreme sample never counts."""
    known = np.isfinite(record).sum(axis=1)
    tail = 1 + (TAIL * known).astype(np.int64)
    ranks = np.stack([tail, known // 2, known - 1 - tail])
    return np.where(known >= FEWEST, np.sort(record)[np.arange(len(record)), ranks], np.nan)
