"""Why a forecast differs from the present reading: what each input, and the target's own past, adds.

The members are asked again, on a copy, with one input at a time held where it stood a horizon ago.
So it holds for any member, and changes nothing that the sensor has learned.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from softgauge.engine.buffer import BufferedRows
from softgauge.engine.forecaster import Forecaster
from softgauge_models.arrays import Floats
from softgauge_models.history import Predictor
from softgauge_models.members.last_value import LOOKBACK

LEVEL = 4
"""Rows whose mean is the level that an input is held at."""


@dataclass(frozen=True)
class Part:
    tag: str
    adds: float
    """In the target's unit."""
    moved: float | None = None
    """An input's largest recent move, in its own unit."""
    moved_at: int | None = None


@dataclass(frozen=True)
class Explanation:
    reading: float
    """The target's newest reading. The parts sum to the forecast less this."""
    parts: list[Part]
    """The inputs, the largest first, and then the target's own past."""

    @property
    def cause(self) -> Part:
        """The part that says most. The own past counts half, since much of it is the last reading's noise."""
        first, own = self.parts[0], self.parts[-1]
        return first if 2 * abs(first.adds) > abs(own.adds) else own


def explain(
    forecaster: Forecaster, network: Predictor | None, rows: BufferedRows, value: float
) -> Explanation:
    """Explain `value`, the forecast at the full horizon from the last of `rows`."""
    settings, control = forecaster.settings, forecaster.settings.control
    tags = dict.fromkeys((*settings.inputs, *([control.input] if control else ())))
    columns = {
        tag: forecaster.columns.index(tag) for tag in tags if not control or tag != control.input_setpoint
    }
    lookbacks = (each.lookback for each in (forecaster.ensemble, forecaster.loop, network) if each)
    rows = rows[-2 * max(LOOKBACK, *lookbacks) :]
    rows = replace(rows, learnable=np.zeros_like(rows.learnable))
    recent = min(settings.steps, len(rows) - 1)
    probe, learned = forecaster.detached(), forecaster.state()

    def holding(held: Collection[int]) -> float:
        table = rows.table.copy()
        for column in held:
            table[len(table) - recent :, column] = _level(table[: len(table) - recent, column])
        probe.restore(learned)
        return float(probe.advance(replace(rows, table=table), 1, network).value[0, -1])

    free = holding(())
    alone = np.nan_to_num([free - holding([column]) for column in columns.values()])
    together = np.nan_to_num(free - holding(columns.values())) if len(columns) > 1 else alone.sum()
    # What the inputs add only together is shared out by size.
    shares = alone + (together - alone.sum()) * np.abs(alone) / (np.abs(alone).sum() or 1)
    reading = _level(rows.table[:, 0], 1)
    own, parts = Part(settings.target, value - reading - float(shares.sum())), []
    for (tag, column), adds in zip(columns.items(), shares.tolist(), strict=True):
        signal = np.where(rows.stopped, np.nan, rows.table[:, column])[-recent - LEVEL :]
        moved, before = _largest_move(signal)
        parts.append(Part(tag, adds, moved, int(rows.stamps[-before]) * settings.period if before else None))
    return Explanation(reading, [*sorted(parts, key=lambda part: -abs(part.adds)), own])


def _level(signal: Floats, count: int = LEVEL) -> float:
    known = signal[np.isfinite(signal)][-count:]
    return float(known.mean()) if len(known) else np.nan


def _largest_move(signal: Floats) -> tuple[float | None, int]:
    """Fit one step to a signal. Give its size, and how many rows stand at its new level."""
    rows = np.flatnonzero(np.isfinite(signal))
    if len(rows) < 2 or not np.ptp(signal[rows]):
        return None, 0
    sums, before = (signal[rows] - signal[rows].mean()).cumsum()[:-1], np.arange(1, len(rows))
    weight = len(rows) / (before * (len(rows) - before))
    best = int(np.argmax(sums**2 * weight))
    return float(-sums[best] * weight[best]), len(signal) - int(rows[best + 1])
