"""Judge a meter by the laboratory: the bias to add to it, and a control chart of their difference.

The chart is a two-sided CUSUM (Page, 1954). The bias is a mean of exponential filters with different gains,
weighted by how well each has lately foretold the next difference. A sound meter so gets almost no correction,
and a faulty one a quick one.
"""

import math
from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats, kernel

GAINS = np.array([0, 0.02, 0.06, 0.15, 0.35, 0.6])
_DECISION = 5.0
"""The chart signals when the differences beyond its slack add up to this many standard deviations."""
_MOST_OF_ONE, _CEILING, _CLEARED = 0.55, 1.3, 0.3
"""As shares of that limit: the most that one result adds, the largest sum, and where the signal clears."""
_SCORE_MEMORY, _NOISE_MEMORY = 0.97, 100
_BIAS, _WANTED, _NOISE, _CHART, _SIGNAL = range(5)


@dataclass(frozen=True)
class MeterCheck:
    """Each array has the state after each result."""

    bias: Floats
    """What the laboratory reads above the meter, within the limit."""
    noise: Floats
    """The standard deviation of one difference."""
    chart: Floats
    """The larger of the two sums, signed like the difference, as a share of the limit at which it signals."""
    drifted: Bools
    """Where the meter differs from the laboratory."""
    unfollowed: Bools
    """Where it does so by more than the bias may make up."""


def check_meter(gaps: Floats, limits: Floats, gain: float | None, tolerance: float | None) -> MeterCheck:
    """`gaps` are laboratory less meter, in sampling order, and `limits` the largest bias at each."""
    out = np.empty((5, len(gaps)))
    if len(gaps):
        _run(gaps, limits, GAINS if gain is None else np.array([gain]), 0.75 * (tolerance or 0), out)
    drifted = out[_SIGNAL] > 0
    unfollowed = drifted & (np.abs(out[_WANTED]) > limits)
    return MeterCheck(out[_BIAS], out[_NOISE], out[_CHART], drifted, unfollowed)


@kernel
def _cusum(sums: Floats, gap: float, slack: float, noise: float) -> None:
    """`sums` has the upper sum, the lower sum, and 1 while the chart signals."""
    for side in range(2):
        beyond = ((1 - 2 * side) * gap - slack) / (_DECISION * noise)
        sums[side] = min(max(sums[side] + max(min(beyond, _MOST_OF_ONE), -_MOST_OF_ONE), 0.0), _CEILING)
    sums[2] = max(sums[0], sums[1]) > (_CLEARED if sums[2] else 1.0)


@kernel
def _run(gaps: Floats, limits: Floats, gains: Floats, matters: float, out: Floats) -> None:
    biases, scores = np.zeros(len(gains)), np.zeros(len(gains))
    sums, bias, noise, side = np.zeros(3), 0.0, 0.0, 0.0
    for k, gap in enumerate(gaps):
        limit = limits[k]
        # A first guess, worth three results, and a floor for a laboratory that rounds.
        noise = max(noise if k else limit / 5, limit / 1000, 1e-12)
        _cusum(sums, gap, max(noise, matters, limit / 10), noise)
        surprise, before = (gap - bias) / noise, side
        side = np.sign(surprise) if abs(surprise) > 3 else 0.0
        lone = len(gains) > 1 and side != 0 and side != before
        believed = bias + 3 * noise * side if lone else gap
        scores = _SCORE_MEMORY * scores - 4 * np.log1p(((believed - biases) / noise) ** 2 / 7)
        biases += gains * (believed - biases)
        weights = np.exp(scores - scores.max()) * np.where(gains == 0, 5.0, 1.0)
        wanted = (weights * biases).sum() / weights.sum()
        biases = np.clip(biases, -limit, limit) if len(gains) == 1 else biases
        bias = min(max(wanted, -limit), limit)
        if k:  # the change from one difference to the next is blind to a bias
            change = min(abs(gap - gaps[k - 1]) * math.sqrt(math.pi) / 2, 3.5 * noise)
            noise += (change - noise) / min(k + 3, _NOISE_MEMORY)
        out[_BIAS, k], out[_WANTED, k], out[_NOISE, k] = bias, wanted, noise
        out[_CHART, k], out[_SIGNAL, k] = sums[0] if sums[0] >= sums[1] else -sums[1], sums[2]
