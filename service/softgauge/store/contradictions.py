"""Set the readings of an import beside the stored ones, and find the offset of a wrong time zone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from softgauge.store.store import Store
from softgauge_connectors.reading import Series
from softgauge_connectors.times import HOUR, MINUTE
from softgauge_models.arrays import Floats, Ints

_FARTHEST = 18 * HOUR
_OFFSETS = np.arange(-_FARTHEST, _FARTHEST + 1, 15 * MINUTE)
_ALIGNED = len(_OFFSETS) // 2
_SAMPLE, _FEWEST = 1000, 30
"""The most readings of a tag that are tried at each offset, and the fewest pairs that give a misfit."""
_MOST_TAGS = 20
"""Tags that are tried at every offset. A zone is the same for all."""
_SHARE = 0.05
"""The share of a tag's readings that may differ, as a historian's own corrections do."""
_DIP, _COPY = 0.7, 0.1
"""An offset's misfit is under this share of the usual one; and under this much, it is the same data."""


@dataclass(frozen=True)
class Comparison:
    differing: dict[str, tuple[int, int]]
    """For each tag with any: the readings that differ from the stored ones, and all that were compared."""
    offset: int | None
    """What must be added to the files' times for them to match the stored readings."""

    @property
    def contradicted(self) -> list[str]:
        return [tag for tag, (count, compared) in self.differing.items() if count > _SHARE * compared]


def compare(store: Store, readings: Mapping[str, Series]) -> Comparison:
    differing: dict[str, tuple[int, int]] = {}
    misfits: list[Floats] = []
    for tag, series in readings.items():
        ours = _usable(store.readings.series(tag, *_around(series)))
        if not len(ours):
            continue
        theirs = _usable(series.between(*_around(ours)))
        if np.array_equal(ours.time, theirs.time) and np.array_equal(ours.value, theirs.value):
            continue
        gaps = np.abs(_nearest(ours, theirs.time) - theirs.value)
        if (gaps > 0).any() and (count := int((gaps > _tolerance(ours, theirs)).sum())):
            differing[tag] = (count, int(np.isfinite(gaps).sum()))
        if len(theirs) >= _FEWEST and len(misfits) < _MOST_TAGS and np.ptp(theirs.value):
            misfits.append(_misfits(ours, theirs))
    found = Comparison(differing, None)
    return Comparison(differing, _offset(np.array(misfits), bool(found.contradicted))) if misfits else found


def _around(series: Series) -> tuple[int, int]:
    return int(series.time[0]) - _FARTHEST, int(series.time[-1]) + _FARTHEST


def _usable(series: Series) -> Series:
    rows = series.good & np.isfinite(series.value)
    return Series(series.time[rows], series.value[rows], series.good[rows])


def _nearest(series: Series, times: Ints) -> Floats:
    """Give the value nearest each time, or NaN outside the series and in its gaps."""
    after = series.time.searchsorted(times).clip(max=len(series) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(times - series.time[before] < series.time[after] - times, before, after)
    step = min(np.median(np.diff(series.time[-_SAMPLE:])) if len(series) > 1 else 0, 10 * MINUTE)
    return np.where(2 * np.abs(series.time[nearest] - times) <= step, series.value[nearest], np.nan)


def _tolerance(ours: Series, theirs: Series) -> Floats:
    """Allow for an export's rounding, and for one that averages or samples at other moments."""
    noise = max(
        np.median(np.abs(np.diff(each.value))) if len(each) > _FEWEST else 0 for each in (ours, theirs)
    )
    levels = np.unique(theirs.value)
    rounding = np.diff(levels).min() / 2 if len(levels) > 2 else 0
    tolerance: Floats = 1e-6 * np.abs(theirs.value) + 1.01 * rounding + 4 * noise
    return tolerance


def _misfits(ours: Series, theirs: Series) -> Floats:
    """Give each offset's capped differences, over those that a constant leaves; NaN with no overlap."""
    rows = slice(None, None, -(-len(theirs) // _SAMPLE))
    misfits = np.full(len(_OFFSETS), np.nan)
    for place, stored in enumerate(_nearest(ours, theirs.time[rows] + _OFFSETS[:, None])):
        paired = np.isfinite(stored)
        values = theirs.value[rows][paired]
        if len(values) >= _FEWEST and np.ptp(values):
            spreads = np.abs(values - np.median(values))
            cap = spreads.mean()
            misfit = np.minimum(np.abs(stored[paired] - values), cap).sum() / np.minimum(spreads, cap).sum()
            misfits[place] = misfit
    return misfits


def _offset(misfits: Floats, contradicted: bool) -> int | None:
    """Give the offset of the deepest dip in the tags' mean misfit, if the files as they are fit worse."""
    counts = np.isfinite(misfits).sum(axis=0)
    misfit = np.where(2 * counts > len(misfits), np.nansum(misfits, axis=0) / counts.clip(min=1), np.inf)
    beside = np.pad(misfit, 1, constant_values=np.inf)
    dips = (misfit < beside[:-2]) & (misfit < beside[2:]) & (_OFFSETS != 0)
    if not dips.any():
        return None
    best, aligned = int(np.where(dips, misfit, np.inf).argmin()), misfit[_ALIGNED]
    if np.isinf(aligned):
        likely = misfit[best] < _COPY
    else:
        usual = np.median(misfit[np.isfinite(misfit)])
        likely = misfit[best] < _DIP * (usual if contradicted else min(usual, aligned))
    return int(_OFFSETS[best]) if likely else None
