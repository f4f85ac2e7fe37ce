"""Which inputs help: the cheap members learn the history again, without each input in turn.

The network is left out, since the last one has been trained on the very rows that are scored.
"""

from dataclasses import dataclass

import numpy as np

from softgauge.backtest.evidence import Gain, block_length, gain, later
from softgauge.backtest.run import Backtest
from softgauge_models.arrays import Floats
from softgauge_models.ensemble import Ensemble
from softgauge_models.history import History

BUDGET, FEWEST_ROWS = 120_000, 6000
"""Rows for all of the replays together, and for each at the least."""
BLOCK = 512


@dataclass(frozen=True)
class InputGains:
    """How much lower the error at the full horizon is with an input than without it."""

    each: dict[str, Gain]
    together: Gain | None
    """Inputs that repeat each other show their worth only here. None with fewer than two."""


def input_gains(result: Backtest) -> InputGains:
    settings, control = result.settings, result.settings.control
    steered = (control.input, control.input_setpoint) if control else ()
    columns = {tag: 1 + k for k, tag in enumerate(settings.inputs) if tag not in steered}
    if not columns:
        return InputGains({}, None)
    history = result.history[-max(BUDGET // (1 + len(columns)), FEWEST_ROWS) :]
    scored = history.learnable & (history.stamps * settings.period >= result.times[0])
    scored[: len(history) // 5] = False
    truth = np.where(scored, later(history.rows[:, 0], settings.steps), np.nan)

    def errors(kept: list[int]) -> Floats:
        return cheap_forecasts(history, [0, *kept], settings.steps)[:, -1] - truth

    everything, block = errors(list(columns.values())), block_length(settings.steps)
    each = {
        tag: gain(everything, errors([other for other in columns.values() if other != column]), block)
        for tag, column in columns.items()
    }
    return InputGains(each, gain(everything, errors([]), block) if len(columns) > 1 else None)


def cheap_forecasts(history: History, columns: list[int], steps: int) -> Floats:
    """Give the blend's path from each row, with no network. `columns` are the target's, then inputs'."""
    ensemble = Ensemble(steps, len(columns) - 1, "")
    before = ensemble.lookback - 1
    rows = np.concatenate([np.full((before, len(columns)), np.nan), history.rows[:, columns]])
    paths = np.full((len(history), steps), np.nan)
    for start in range(0, len(history), BLOCK):
        new = slice(start, start + BLOCK)
        paths[new] = ensemble.advance(
            rows[start : start + BLOCK + before], history.learnable[new], history.stamps[new]
        ).value
    return paths
