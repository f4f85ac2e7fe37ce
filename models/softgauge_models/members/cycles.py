"""Long cycles: a day, a shift or a batch. Say what the target did at this point of the last ones.

The cycle is the lag at which the target's changes best repeat. It is looked for again as rows come, so
nothing is configured. A cycle outlasts any window of rows, so the target is kept in a record of its own.
"""

from itertools import pairwise

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints, kernel
from softgauge_models.history import CYCLE_FEATURES
from softgauge_models.members.last_value import LOOKBACK
from softgauge_models.state import State

RECORD = 8192
"""Periods that are remembered."""
SEARCH_EVERY = 480
"""Usable rows between searches."""
FEWEST_CYCLES, SHORTEST = 4, 8
STRONG = 0.3
"""The autocorrelation from which a cycle is believed."""
NEARLY = 0.7
"""The day is preferred if it has this share of the strongest cycle's autocorrelation."""
CYCLES = 7
"""How many are averaged."""
OFFSETS = np.array([0.25, 0.5, 0.75, 1, -0.5, -1, -2])
"""Where each cycle is read, in horizons from the point that matches the origin."""
ECHOES = 2 * (len(OFFSETS) + 1)
"""Features in the target's unit: the change to each offset and the level, one cycle ago and on average."""
SIZE = CYCLE_FEATURES
"""Two harmonics of the time of day follow. A feature that is unknown is 0."""


class Cycles:
    def __init__(self, horizon: int, day: float) -> None:
        """`day` is in periods, or 0. The time of day is read only if the record can hold a week."""
        self._horizon, self._day = horizon, day if 2 <= day <= RECORD / CYCLES else 0.0
        self._offsets = np.rint(OFFSETS * horizon).astype(np.int64)
        self.record = np.full(RECORD, np.nan)
        """The target's mean over a quarter of the horizon, at `stamp % RECORD`."""
        self.newest = np.zeros(1, np.int64)
        self.length = np.zeros(1, np.int64)
        """Of the cycle, in periods, or 0 for none."""
        self.limit = np.zeros(1)
        """The most that one change counts for."""

    def state(self) -> State:
        return {"record": self.record, "newest": self.newest, "length": self.length, "limit": self.limit}

    def describe(self, target: Floats, stamps: Ints, usable: Bools) -> Floats:
        """Record the last `len(stamps)` values of the target, and give the features of each."""
        features, width = np.zeros((len(stamps), SIZE)), min(max(self._horizon // 4, 1), LOOKBACK)
        _describe(
            target, stamps.copy(), usable, width, self._offsets, self.length[0], self.limit[0], self._day,
            self.record, self.newest, features,
        )  # fmt: skip
        return features

    def search(self) -> None:
        record = np.roll(self.record, -1 - self.newest[0] % RECORD)
        changes = record[self._horizon :] - record[: -self._horizon]
        known, self.length[0] = np.isfinite(changes), 0
        if known.sum() < FEWEST_CYCLES * max(self._horizon, SHORTEST) + FEWEST_CYCLES:
            return
        large, largest = np.quantile(np.abs(changes[known]), (0.9, 0.98))
        changes = changes.clip(-large, large)
        changes = np.where(known, changes - changes[known].mean(), 0.0)
        likeness = np.fft.irfft(np.abs(np.fft.rfft(changes, 2 * RECORD)) ** 2)[: known.sum() // FEWEST_CYCLES]
        if not likeness[0] > 0:
            return
        first = max(int((likeness < 0).argmax()), self._horizon, SHORTEST)
        best, day = first + int(likeness[first:].argmax()), round(self._day)
        strong = likeness[best] > STRONG * likeness[0]
        daily = self._horizon <= day < len(likeness) and (
            not strong or likeness[day] > NEARLY * likeness[best]
        )
        self.length[0], self.limit[0] = day if daily else best * strong, 1.5 * largest


def cycles_of(target: Floats, stamps: Ints, usable: Bools, horizon: int, day: float) -> Floats:
    """Give the features of every row of a history, each from what was known by then."""
    cycles, parts = Cycles(horizon, day), [np.zeros((0, SIZE))]
    searches = np.flatnonzero(usable)[SEARCH_EVERY - 1 :: SEARCH_EVERY] + 1
    for start, stop in pairwise([0, *searches.tolist(), len(target)]):
        if start:
            cycles.search()
        parts.append(cycles.describe(target[:stop], stamps[start:stop], usable[start:stop]))
    return np.concatenate(parts)


@kernel
def _describe(
    target: Floats, stamps: Ints, usable: Bools, width: int, offsets: Ints, length: int, limit: float,
    day: float, record: Floats, newest: Ints, features: Floats,
) -> None:  # fmt: skip
    each = len(offsets) + 1
    found = np.empty(each)
    for i, stamp in enumerate(stamps):
        origin, out = len(target) - len(stamps) + i, features[i]
        # Forget the periods that were skipped or, if the clock was set back, that are still to come.
        for lost in range(min(abs(stamp - newest[0]), RECORD)):
            record[(max(stamp, newest[0]) - lost) % RECORD] = np.nan
        now = np.nanmean(target[max(origin + 1 - width, 0) : origin + 1])
        record[stamp % RECORD], newest[0] = now if usable[i] else np.nan, stamp
        found[:] = 0
        for cycle in range(min(CYCLES, (RECORD - 1 + offsets[-1]) // length) if length else 0):
            then = stamp - (cycle + 1) * length
            for k in range(each):
                other = record[(then + offsets[k]) % RECORD] if k < len(offsets) else now
                change = other - record[then % RECORD]
                if np.isfinite(change):
                    change = min(max(change, -limit), limit) if k < len(offsets) else change
                    out[k] = change if cycle == 0 else out[k]
                    out[each + k] += change
                    found[k] += 1
        for k in range(each):
            out[each + k] /= max(found[k], CYCLES / 2)
        for k in range(2 if day else 0):
            angle = 2 * np.pi * (k + 1) * (stamp % day) / day
            out[ECHOES + 2 * k], out[ECHOES + 2 * k + 1] = np.sin(angle), np.cos(angle)
