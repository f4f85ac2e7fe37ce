"""Why a forecast differs from the present reading: what each input, and the target's own past, adds.

The members are asked again, on a copy, with one input at a time held where it stood before the moves that
have yet to reach the meter. That suits any member, and changes nothing that the sensor has learned.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from softgauge.engine.buffer import BufferedRows
from softgauge.engine.forecaster import Forecaster
from softgauge_models.arrays import Floats
from softgauge_models.history import Predictor
from softgauge_models.members.last_value import LOOKBACK

LEVEL = 4
"""Rows whose mean is the level that an input is held at."""
FURTHEST = 64
"""The most rows for which an input is held, unless the horizon is longer."""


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
    probe, learned = forecaster.detached(), forecaster.state()

    def ask(signals: Mapping[int, Floats]) -> float:
        table = rows.table.copy()
        for column, signal in signals.items():
            table[:, column] = signal
        probe.restore(learned)
        return float(probe.advance(replace(rows, table=table), 1, network).value[0, -1])

    free, held, moves = ask({}), {}, []

    def response(column: int, signal: Floats) -> float:
        return ask({column: signal}) - free

    for column in columns.values():
        signal = np.where(rows.stopped, np.nan, rows.table[:, column])
        reach = _reach(signal, settings.steps, partial(response, column))
        held[column] = rows.table[:, column].copy()
        held[column][-reach:] = _level(signal[:-reach])
        unfelt = max(reach // 2 - settings.steps, 0)
        moved, before = _largest_move(signal[-reach - LEVEL : len(signal) - unfelt])
        moves.append((moved, int(rows.stamps[-before - unfelt]) * settings.period if before else None))
    alone = np.nan_to_num([free - ask({column: signal}) for column, signal in held.items()])
    together = np.nan_to_num(free - ask(held)) if len(held) > 1 else alone.sum()
    # What the inputs add only together is shared out by size.
    shares = alone + (together - alone.sum()) * np.abs(alone) / (np.abs(alone).sum() or 1)
    parts = [Part(tag, adds, *move) for tag, adds, move in zip(columns, shares.tolist(), moves, strict=True)]
    reading = _level(rows.table[:, 0], 1)
    own = Part(settings.target, value - reading - float(shares.sum()))
    return Explanation(reading, [*sorted(parts, key=lambda part: -abs(part.adds)), own])


def _reach(signal: Floats, steps: int, response: Callable[[Floats], float]) -> int:
    """Give the rows in which an input's moves still count: the horizon, doubled until a step is felt.

    With a dead time beyond the horizon, it is an older move that shows in the forecast.
    """
    reaches, known = [steps << k for k in range(max(FURTHEST // steps, 1).bit_length())], np.isfinite(signal)
    if len(reaches) == 1 or not known.any():
        return steps
    size, age = signal[known].std(), np.arange(len(signal))[::-1]
    felt = np.nan_to_num([abs(response(signal + size * (age < reach))) for reach in reaches])
    return reaches[int(np.argmax(felt >= felt.max() / 2))]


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
