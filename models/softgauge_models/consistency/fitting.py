"""Fit a `Reference`: choose the inputs that explain the meter, and measure what they leave unexplained."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints, kernel
from softgauge_models.consistency.reference import SMOOTHING, Reference, Term, smoothed
from softgauge_models.control.response import Response

FEWEST_ROWS = 240
SEARCHED_ROWS = 10_000
"""The newest rows, on which an input's delay and lag are chosen."""
LAGS = (0.0, 0.7, 2.0, 5.0, 12.0, 30.0)
SWING = 30.0
"""Rows. Delays are chosen on swings faster than this, since slow ones fit any delay."""
FOLDS = 5
WORTHWHILE = 0.97
"""An input is taken if it cuts the error on stretches that were left out to this share."""
MOST_TERMS = 6
EXPLAINED = 0.8
"""With no loop, inputs that leave more than this share of the error cannot vouch for the meter at all."""
MARGIN, MARGIN_UNSEEN = 1.15, 1.5
"""Times the widest residual: in the fit where there is a loop, and on stretches left out where there is none.
A loop makes a missed fault costly, and holds the plant where the history was."""
DEVIATIONS, PER_SWING = 4.1, 22.0
"""The tolerance is at least this many deviations of the residual, which a month of slow swings stays
within, and more by the second over the number of swings that the history held."""
QUICKEST_SWING = 150
"""Rows. A short history hides its slowest drift, so the residual is taken to forget no faster than this."""
COUPLING_RIDGE = 0.02

_Shape = tuple[int, Response, float, float]
"""An input's column, its delay and lag, its mean and its deviation."""
_Lagged = tuple[float, float, Floats, Floats]
"""An input's mean and deviation, its standardised values through each of `LAGS`, and their quick swings."""


def fit_reference(
    table: Floats, truths: Bools, columns: Sequence[int], control: Floats | None, horizon: int
) -> Reference | None:
    """Explain `table[:, 0]` by some of `columns`, on the rows `truths`. `control` is a loop's known effect.

    There is none if the rows are too few, or if nothing explains the meter.
    """
    effect = np.zeros(len(table)) if control is None else control
    truths = truths & np.isfinite(table[:, 0] + effect)
    if truths.sum() < FEWEST_ROWS:
        return None
    centre = float(effect[truths].mean())
    effect, rows = effect - centre, np.flatnonzero(truths)
    target = table[:, 0] - effect
    shapes, design, missed = _choose(table, target, rows, columns, min(max(2 * horizon, 60), 240))
    if control is None and _size(missed) > EXPLAINED * _size(_left_out(design[:, :1], target[rows])):
        return None

    coupled = design[:, 1:] * effect[rows, None] if control is not None else design[:, :0]
    full = np.column_stack([design, coupled])
    ridge = np.append(np.full(design.shape[1], 1e-9), np.full(coupled.shape[1], COUPLING_RIDGE))
    gram = full.T @ full
    level, *slopes = np.linalg.lstsq(gram + np.diag(ridge * gram.diagonal()), full.T @ target[rows])[
        0
    ].tolist()
    terms = tuple(
        Term(
            column,
            replace(shape, gain=slopes[i] / scale),
            mean,
            slopes[len(shapes) + i] / slopes[i] if control is not None else 0.0,
        )
        for i, (column, shape, mean, scale) in enumerate(shapes)
    )
    low, high = np.quantile(design[:, 1:] @ slopes[: len(shapes)], [0.02, 0.98]).tolist()
    fitted, unseen = (_smooth(each, rows) for each in (target[rows] - level - full[:, 1:] @ slopes, missed))
    if control is None:
        widest, spread = MARGIN_UNSEEN * np.abs(unseen).max(), unseen.std()
    else:
        widest, spread = MARGIN * np.abs(fitted).max(), fitted.std()
    tolerance = float(max(widest, (DEVIATIONS + PER_SWING / _swings(fitted)) * spread))
    return Reference(terms, level, centre, tolerance, (low, high)) if tolerance > 0 else None


def _choose(
    table: Floats, target: Floats, rows: Ints, columns: Sequence[int], longest: int
) -> tuple[list[_Shape], Floats, Floats]:
    """Add inputs one by one. Give their shapes, their design, and its residuals on stretches left out."""
    inputs: dict[int, _Lagged] = {}
    for column in columns:
        known = table[rows, column][np.isfinite(table[rows, column])]
        if len(known) > len(rows) / 2 and known.std() > 0:
            mean, scale = float(known.mean()), float(known.std())
            lagged = np.array(
                [_lag((table[:, column] - mean) / scale, Response(1, 0, lag).keep) for lag in LAGS]
            )
            swings = np.array([each - _lag(each, 1 - 1 / SWING) for each in lagged[:, -SEARCHED_ROWS:]])
            inputs[column] = (
                mean,
                scale,
                lagged,
                swings / np.sqrt((swings**2).sum(axis=1, keepdims=True) + 1e-12),
            )
    shapes: list[_Shape] = []
    design = np.ones((len(rows), 1))
    missed = _left_out(design, target[rows])
    while inputs and len(shapes) < MOST_TERMS:
        left = np.full(len(table), np.nan)
        left[rows] = target[rows] - design @ np.linalg.lstsq(design.T @ design, design.T @ target[rows])[0]
        left = np.nan_to_num(left - _lag(left, 1 - 1 / SWING))[-SEARCHED_ROWS:]
        later = np.lib.stride_tricks.sliding_window_view(np.pad(left, (0, longest)), len(left)).copy()
        # Each input's best delay for each lag. All lags are tried for the input that does best with one.
        fits = {column: np.abs(swings @ later.T) for column, (*_, swings) in inputs.items()}
        attempt = partial(_with_input, design, target, rows, inputs, fits)
        column = min(fits, key=lambda each: _size(attempt(each, int(fits[each].max(axis=1).argmax()))[2]))
        shape, wider, misses = min(
            (attempt(column, lag) for lag in range(len(LAGS))), key=lambda t: _size(t[2])
        )
        if _size(misses) > WORTHWHILE * _size(missed):
            break
        shapes, design, missed = [*shapes, shape], wider, misses
        del inputs[shape[0]]
    return shapes, design, missed


def _with_input(
    design: Floats,
    target: Floats,
    rows: Ints,
    inputs: Mapping[int, _Lagged],
    fits: Mapping[int, Floats],
    column: int,
    lag: int,
) -> tuple[_Shape, Floats, Floats]:
    (mean, scale, lagged, _), delay = inputs[column], int(fits[column][lag].argmax())
    wider = np.column_stack([design, lagged[lag, np.maximum(rows - delay, 0)]])
    return (column, Response(1.0, delay, LAGS[lag]), mean, scale), wider, _left_out(wider, target[rows])


def _left_out(design: Floats, target: Floats) -> Floats:
    """Give each stretch's residuals from a fit to the other stretches."""
    gram, moments, parts = design.T @ design, design.T @ target, []
    for x, y in zip(np.array_split(design, FOLDS), np.array_split(target, FOLDS), strict=True):
        parts.append(y - x @ np.linalg.lstsq(gram - x.T @ x, moments - x.T @ y)[0])
    return np.concatenate(parts)


def _size(residuals: Floats) -> float:
    return float(np.abs(residuals).mean())


def _smooth(residuals: Floats, rows: Ints) -> Floats:
    """Smooth residuals as the check will, which sees a slow meter's value held between its readings."""
    held = residuals.repeat(np.minimum(np.diff(rows, append=rows[-1] + 1), SMOOTHING))
    return smoothed(held)


def _swings(residuals: Floats) -> float:
    """Count the independent values in a series: its length over twice the time in which it forgets."""
    spectrum = np.abs(np.fft.rfft(residuals - residuals.mean(), 2 * len(residuals))) ** 2
    covariance = np.fft.irfft(spectrum)[: len(residuals)]
    return len(residuals) / (2 * max(int((covariance < covariance[0] / np.e).argmax()), QUICKEST_SWING))


@kernel
def _lag(values: Floats, keep: float) -> Floats:
    """Pass values through a first-order lag. A missing one is taken to stay where it was."""
    out, level, last = np.empty_like(values), 0.0, 0.0
    for row in range(len(values)):
        last = last if np.isnan(values[row]) else values[row]
        level = out[row] = keep * level + (1 - keep) * last if row else last
    return out
