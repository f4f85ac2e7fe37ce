"""Slopes of the results on the features, from their sums of products, under several priors.

Each call improves on the slopes that it is given, so a result costs a few passes over the sums and no
factorisation. Features are flat here: window by window, each with every input.
"""

import numpy as np

from softgauge_models.arrays import Bools, Floats, kernel

STRENGTHS = np.array([1.0, 10.0, 100.0])
"""Guesses at the variance that the inputs explain, over what they leave."""
PRIORS = 1 + 2 * len(STRENGTHS)
"""No inputs; then, at each strength, every delay a little; then one delay for each input that matters."""


@kernel
def add_products(sums: Floats, rows: Floats, memory: float) -> None:
    for guess in range(len(sums)):
        row = rows[guess]
        for i in range(len(row)):
            line = sums[guess, i]
            for j in range(len(row)):
                line[j] = memory * line[j] + row[i] * row[j]


@kernel
def improve(
    sums: Floats, count: float, variances: Floats, change: Floats, known: Floats, due: Bools, slopes: Floats
) -> None:
    """`sums` is (guesses, features + scales, the same), and `slopes` (guesses, scales, priors, features).

    The slopes are for what the `known` ones leave. An input whose variance is infinite gets none. Only
    the guesses and scales that are `due` are fitted.
    """
    size = slopes.shape[3]
    for guess in range(len(sums)):
        if not due[guess].any():
            continue
        gram = np.ascontiguousarray(sums[guess, :size, :size])
        explained = gram @ known
        for scale in np.flatnonzero(due[guess]):
            raw = sums[guess, size + scale, :size].copy()
            total = sums[guess, size + scale, size + scale] - known @ (2 * raw - explained)
            for k, strength in enumerate(STRENGTHS):
                penalty = variances / (strength * change[guess])
                spread, sparse = slopes[guess, scale, 1 + k], slopes[guess, scale, 1 + len(STRENGTHS) + k]
                _ridge(gram, raw - explained, penalty * size, spread)
                _one_delay_each(gram, raw - explained, total, count, 3 * penalty, sparse)


@kernel
def _ridge(gram: Floats, cross: Floats, penalty: Floats, slopes: Floats) -> None:
    """Four steps of conjugate gradients, in units that make the penalty 1."""
    unit = np.empty(len(slopes))
    for feature in range(len(slopes)):
        unit[feature] = penalty[feature % len(penalty)] ** -0.5
    scaled = np.where(unit > 0, slopes / unit, 0.0)
    left = unit * (cross - gram @ (unit * scaled)) - scaled
    direction, size = left.copy(), left @ left
    for _ in range(4):
        if not size > 1e-200:
            break
        pull = unit * (gram @ (unit * direction)) + direction
        length = size / (direction @ pull)
        scaled += length * direction
        left -= length * pull
        size, before = left @ left, size
        direction = left + size / before * direction
    slopes[:] = unit * scaled


@kernel
def _one_delay_each(
    gram: Floats, cross: Floats, total: float, count: float, penalty: Floats, slopes: Floats
) -> None:
    """Give each input in turn its posterior mean over no effect and an effect at each delay.

    This is the sum of single effects of Wang, Sarkar, Carbonetto and Stephens (2020), one effect to an input.
    """
    inputs, windows = len(penalty), len(slopes) // len(penalty)
    left = cross - gram @ slopes
    unexplained = max(total - float(slopes @ (left + cross)), 1e-4 * total)
    noise = (unexplained + 3 * total / count) / (count + 3) + 1e-300
    evidence, means = np.empty(windows), np.empty(windows)
    for turn in range(2 * inputs):
        own = turn % inputs
        for window in range(windows):
            feature = window * inputs + own
            alone = left[feature]
            for other in range(own, len(slopes), inputs):
                alone += gram[feature, other] * slopes[other]
            means[window] = alone / (gram[feature, feature] + penalty[own])
            fit = alone * means[window] / noise - np.log1p(gram[feature, feature] / penalty[own])
            evidence[window] = fit / 2 - np.log(windows)
        best = max(evidence.max(), 0.0)
        odds = np.exp(-best) + np.exp(evidence - best).sum()
        for window in range(windows):
            feature = window * inputs + own
            move = means[window] * np.exp(evidence[window] - best) / odds - slopes[feature]
            slopes[feature] += move
            line = gram[feature]
            for other in range(len(slopes)):
                left[other] -= line[other] * move
