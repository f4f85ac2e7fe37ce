"""Feed rows to an ensemble, for its tests."""

from dataclasses import dataclass

import numpy as np

from softgauge_models.ensemble import Ensemble, EnsembleForecast
from softgauge_models.members.protocol import Stateless
from tests.models.lagged_plant import DEAD_TIME

HORIZON = DEAD_TIME
NETWORK, LAST_VALUE, SMOOTHER = range(3)


@dataclass
class Scripted(Stateless):
    """A member that gives ready paths, one for each stamp."""

    paths: np.ndarray
    lookback = 1

    def forecast(self, origins):
        return self.paths[origins.stamps]


class Run:
    """An ensemble and the rows that it has seen, so that a test can carry on from where it stopped."""

    def __init__(self, inputs, horizon=HORIZON, **options):
        self.horizon, self.ensemble = horizon, Ensemble(horizon, inputs, "network", **options)
        self.rows = np.full((self.ensemble.lookback - 1, 1 + inputs), np.nan)

    def feed(self, rows, network=None, effect=None, learnable=None, block=None, measured=None, first=0):
        network, stamps = None if network is None else Scripted(network), first + np.arange(len(rows))
        measured = np.ones(len(rows), bool) if measured is None else measured
        learnable = np.isfinite(rows[:, 0]) if learnable is None else learnable
        block, parts = block or len(rows), []
        for start in range(0, len(rows), block):
            new = slice(start, start + block)
            self.rows = np.r_[self.rows[1 - self.ensemble.lookback :], rows[new]]
            known = None if effect is None else effect[new]
            parts.append(
                self.ensemble.advance(
                    self.rows, learnable[new], stamps[new], network, effect=known, measured=measured[new]
                )
            )
        return EnsembleForecast.join(parts)


def outlook_of(rows, horizon=HORIZON, **feeding):
    rows = rows.reshape(len(rows), -1)
    return Run(rows.shape[1] - 1, horizon).feed(rows, **feeding)


def futures(target, horizon=HORIZON):
    """Give the readings that follow each row, (rows, horizon)."""
    padded = np.r_[target[1:], np.full(horizon, np.nan)]
    return np.lib.stride_tricks.sliding_window_view(padded, horizon).copy()


def error(paths, target, span=slice(None)):
    """Give the mean absolute error at the full horizon."""
    return np.nanmean(np.abs(paths - futures(target, paths.shape[1]))[span, -1])


def coverage(outlook, target, span=slice(None)):
    """Give the share of readings inside the interval, for each step."""
    truth = futures(target, outlook.value.shape[1])
    inside = (outlook.lower <= truth) & (truth <= outlook.upper)
    return np.nanmean(np.where(np.isnan(truth), np.nan, inside)[span], axis=0)


def assert_same(one, other, span=slice(None)):
    for name, array in vars(one).items():
        np.testing.assert_array_equal(array[span], getattr(other, name)[span], err_msg=name)
