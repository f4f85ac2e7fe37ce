"""Which inputs foretell a target: a quick linear forecaster is tried with each, on rows that it has not seen.

The history is cut into stretches, and each is forecast by a ridge regression on all the others. Inputs are
added one at a time, the most helpful first, so that a copy of a chosen one, or a signal that only follows the
target, has nothing left to add.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.simple_forecasts import levels

FOLDS = 24
LAGS = (0, 1, 2, 4, 6, 9, 12, 16, 20, 26, 34, 48, 72, 128)
"""Edges of the spans, in rows before the origin, over which a signal is averaged."""
OWN_LAGS = (*LAGS[:-1], *range(88, 320, 16))
"""The target is seen further back, so that a delayed copy of it adds nothing."""
WORTH = 0.0015
"""The share of the error that an input must save. It must also help in most stretches."""
MOST_INPUTS = 10
_RIDGE = 0.03
_TWINS = 0.995
"""Two signals that correlate so well are taken for one."""

Features = NDArray[np.float32]


class Trial:
    def __init__(self, rows: Floats, origins: Ints, days: Floats) -> None:
        """`rows` has the target, and then the candidates. The target is known at each of the `origins`, whose
        times are `days`."""
        self.levels = levels(rows[:, 0])[origins]
        """The target's smoothers at each origin."""
        last = self.levels[:, :1]
        own = np.hstack(
            [_describe(rows[:, 0], origins, OWN_LAGS)[:, :-1], _scaled(self.levels[:, 1:] - last)]
        )
        angles = 2 * np.pi * days[:, None] * np.arange(1, 5)
        # Under two days, the time of day would only tell the stretches apart.
        daily = np.hstack([np.sin(angles), np.cos(angles)]) * (np.ptp(days) > 2)
        self._own = np.hstack([own, daily, np.ones((len(days), 1))], dtype=np.float32)
        self._inputs = [_describe(signal, origins, LAGS) for signal in rows.T[1:]]
        self._signals = np.array([each[:, -1] - each[:, -1].mean() for each in self._inputs])

    def misses(self, inputs: Sequence[int], truths: Floats) -> Floats:
        """Give forecast less truth, for `truths` of shape (origins, steps). NaN is no truth."""
        return _Fit(self._features(inputs), truths - self.levels[:, :1]).misses(self._own[:, :0])

    def choose(self, truths: Floats) -> list[int]:
        """Give the candidates that are worth having, counted from 0."""
        chosen: list[int] = []
        left, changes = set(range(len(self._inputs))), truths - self.levels[:, :1]
        while left and len(chosen) < MOST_INPUTS:
            fit = _Fit(self._features(chosen), changes)
            before = fit.errors(self._own[:, :0])
            saved = {k: _saved(before, fit.errors(self._inputs[k])) for k in sorted(left)}
            helpful = [k for k, each in saved.items() if each.sum() > WORTH and (each > 0).sum() > FOLDS / 2]
            if not helpful:
                break
            best = max(helpful, key=lambda k: saved[k].sum())
            twins = self._twins(best, sorted(left))
            # Of a signal and its copies that do as well, take the first unless another is less noisy.
            equals = [k for k in twins if saved[k].sum() >= saved[best].sum() - WORTH]
            noise = [np.abs(np.diff(self._signals[k])).mean() for k in equals]
            chosen.append(
                next(k for k, each in zip(equals, noise, strict=True) if each <= 1.001 * min(noise))
            )
            # What only hurts beside the first few is not tried again.
            left = {k for k in left - set(twins) if len(chosen) < 3 or saved[k].sum() > -WORTH}
        return chosen

    def _twins(self, best: int, others: Sequence[int]) -> list[int]:
        alike = np.abs(self._signals @ self._signals[best]) > _TWINS * self._signals.shape[1]
        return [k for k in others if k == best or alike[k]]

    def _features(self, inputs: Sequence[int]) -> Features:
        return np.hstack([self._own, *(self._inputs[k] for k in inputs)])


class _Fit:
    """The sums of a regression on some features, for each stretch, so that a few more are quick to try."""

    def __init__(self, features: Features, changes: Floats) -> None:
        self._features, self._changes = features, changes
        edges = np.linspace(0, len(features), FOLDS + 1).astype(int)
        self._folds = [slice(*pair) for pair in pairwise(edges)]
        known = np.nan_to_num(changes)
        limit = np.quantile(np.abs(known), 0.995, axis=0)
        self._taught = np.clip(known, -limit, limit).astype(np.float32)
        self._squares, self._products = self._sums(features, features), self._sums(features, self._taught)

    def misses(self, more: Features) -> Floats:
        across = self._sums(self._features, more)
        squares = np.block([[self._squares, across], [across.transpose(0, 2, 1), self._sums(more, more)]])
        products = np.concatenate([self._products, self._sums(more, self._taught)], axis=1)
        ridge = (20 + _RIDGE * len(more)) * np.eye(squares.shape[1])
        weights = np.linalg.solve(squares.sum(axis=0) - squares + ridge, products.sum(axis=0) - products)
        split = self._features.shape[1]
        forecasts = [
            self._features[fold] @ each[:split] + more[fold] @ each[split:]
            for fold, each in zip(self._folds, weights.astype(np.float32), strict=True)
        ]
        misses: Floats = np.concatenate(forecasts) - self._changes
        return misses

    def errors(self, more: Features) -> Floats:
        """Give the summed absolute error, (stretches, steps)."""
        sizes = np.nan_to_num(np.abs(self.misses(more)), copy=False)
        return np.array([sizes[fold].sum(axis=0) for fold in self._folds])

    def _sums(self, one: Features, other: Features) -> Floats:
        return np.array([one[fold].T @ other[fold] for fold in self._folds], np.float64)


def _saved(before: Floats, after: Floats) -> Floats:
    """Give each stretch's part of the share that is saved, as a mean over the steps. No one upset decides."""
    parts = ((before - after) / np.maximum(before.sum(axis=0), 1e-300)).mean(axis=1)
    saved: Floats = np.clip(parts, *np.quantile(parts, [0.1, 0.9]))
    return saved


def _describe(signal: Floats, origins: Ints, lags: Sequence[int]) -> Features:
    """Give the move since each span's mean, and then the level. What is missing has not moved."""
    known: Bools = np.isfinite(signal)
    centred = np.where(known, signal - (np.median(signal[known]) if known.any() else 0), 0)
    ends = np.maximum(origins[:, None] + 1 - np.array(lags), 0)
    sums, counts = (-np.diff(np.append(0, each.cumsum())[ends]) for each in (centred, known))
    means = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    return _scaled(np.column_stack([means[:, :1] - means[:, 1:], means[:, 0]]))


def _scaled(columns: Floats) -> Features:
    """Cut off the wildest values, and give each column a spread of 1."""
    columns = np.nan_to_num(columns)
    limit = np.quantile(np.abs(columns[:: 1 + len(columns) // 4000]), 0.998, axis=0)
    columns = np.clip(columns, -limit, limit)
    scaled: Features = (columns / np.maximum(columns.std(axis=0), 1e-300)).astype(np.float32)
    scaled[:, np.ptp(columns, axis=0) == 0] = 0
    return scaled
