"""Fit responses by prediction error.

Under feedback an input is moved because of past disturbances, so a plain regression mixes the plant with
its operator. Nobody can react to a surprise before it happens, though. Both sides are therefore passed
through the filter that turns the disturbance into its surprises, and what is left of the input is
independent of them (the direct method of closed-loop identification). The filter and the responses are
fitted in turn.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.control.response import Response

_ORDER = 30
_BRIDGE = 3
_ROUNDS = 5
_STRETCHES = 16
_NONE = Response(0.0, 0, 0.0)
_EVIDENCE = 40.0
"""The chi-square that a response needs: the best of a few thousand shapes reaches about 20 by chance."""


@dataclass(frozen=True)
class Shapes:
    """The dead times and lags to choose from, in rows."""

    delays: Ints
    lags: Floats


def changes(values: Floats) -> Floats:
    """Give each row's change. It is spread over a short gap, and NaN across a long one."""
    seen = np.flatnonzero(np.isfinite(values))
    out = np.full(len(values), np.nan)
    if len(seen) > 1:
        gaps = np.diff(seen)
        spread = np.where(gaps <= _BRIDGE + 1, np.diff(values[seen]) / gaps, np.nan)
        out[seen[0] + 1 : seen[-1] + 1] = np.repeat(spread, gaps)
    return out


def scorable(moves: Floats) -> Bools:
    """Tell where a change follows enough others for the filter to have its whole memory."""
    return np.asarray(np.convolve(np.isfinite(moves), np.ones(_ORDER + 1))[: len(moves)] > _ORDER)


class Fit:
    """Explains the `changes` of a target by those of its inputs, on the `scored` rows.

    `responses` has one for each input, with a gain of 0 where the data shows no clear effect.
    """

    def __init__(self, target: Floats, inputs: list[Floats], shapes: list[Shapes], scored: Bools) -> None:
        self._target = np.nan_to_num(target)
        self._inputs = [np.nan_to_num(moves) for moves in inputs]
        self._shapes = shapes
        self._scored = scored
        self._noise = [0.0] * len(inputs)
        self.responses = [_NONE] * len(inputs)
        for done in range(_ROUNDS):
            self._whiten()
            # A weak response gets the first rounds to grow clear in, as the filter stops mimicking it.
            self._refit(range(len(inputs)), _EVIDENCE if done >= 2 else 0.0)

    def sharpen(self) -> None:
        """Correct for the inputs' own noise, which otherwise passes for lag (errors in variables)."""
        self._noise = [max(-np.mean((m[1:] * m[:-1])[self._scored[1:]]), 0.0) for m in self._inputs]
        for _ in range(_ROUNDS):
            self._whiten()
            self._refit([i for i, response in enumerate(self.responses) if response.gain], 0.0)

    def resample(self, draws: int) -> Floats:
        """Refit the first input on stretches drawn at random: its gain, dead time and lag for each draw."""
        scored = np.flatnonzero(self._scored)
        edges = [*scored[np.arange(_STRETCHES) * len(scored) // _STRETCHES].tolist(), len(self._left)]
        sums = self._sums(0, self._left + _through(self.responses[0], self._white[0]), edges)
        counts = np.random.default_rng(0).multinomial(_STRETCHES, np.full(_STRETCHES, 1 / _STRETCHES), draws)
        best = [_best(np.tensordot(count, sums, 1), self._shapes[0])[0] for count in counts]
        return np.array([(r.gain, r.dead_time, r.lag) for r in best])

    def _whiten(self) -> None:
        """Find the filter that leaves of each change only what earlier ones did not foretell (Yule-Walker)."""
        left = self._target - sum(map(_through, self.responses, self._inputs))
        seen = left * self._scored
        power = np.correlate(np.concatenate([seen, np.zeros(_ORDER)]), seen, "valid")
        power[0] = power[0] * (1 + 1e-9) + 1e-200
        self._taps = np.concatenate([[1.0], -solve_toeplitz(power[:-1], power[1:])])
        self._left = lfilter(self._taps, 1, left)
        self._white = [lfilter(self._taps, 1, moves) for moves in self._inputs]
        # Huber's weights, so that spikes and unmeasured steps count for little.
        spread = max(1.25 * float(np.mean(np.abs(self._left[self._scored]))), 1e-50)
        self._weights = self._scored * (2.5 / np.maximum(np.abs(self._left) / spread, 2.5)) / spread**2

    def _refit(self, which: Iterable[int], needed: float) -> None:
        for i in sorted(which, reverse=True):
            own = self._left + _through(self.responses[i], self._white[i])
            response, evidence = _best(self._sums(i, own, [0, len(own)])[0], self._shapes[i])
            self.responses[i] = response if evidence > needed else _NONE
            self._left = own - _through(self.responses[i], self._white[i])

    def _sums(self, i: int, own: Floats, edges: list[int]) -> Floats:
        """Give the two sums of a regression on input `i`, shape (stretches, 2, lags, delays)."""
        shapes, weights = self._shapes[i], self._weights
        longest = int(shapes.delays.max())
        blip = np.concatenate([np.convolve(self._taps, [1, -1]), np.zeros(round(shapes.lags.max()))])
        sums = np.empty((len(edges) - 1, 2, len(shapes.lags), len(shapes.delays)))
        for j, lag in enumerate(shapes.lags):
            unit = Response(1.0, 0, lag)
            padded = np.concatenate([np.zeros(longest), _through(unit, self._white[i])])
            noise = self._noise[i] * np.sum(_through(unit, blip) ** 2)
            for k in range(len(edges) - 1):
                rows, reach = slice(edges[k], edges[k + 1]), padded[edges[k] : edges[k + 1] + longest]
                product = np.correlate(reach, weights[rows] * own[rows], "valid")[longest - shapes.delays]
                power = np.correlate(reach**2, weights[rows], "valid")[longest - shapes.delays]
                sums[k, :, j] = product, np.maximum(power - noise * weights[rows].sum(), 0.3 * power)
        return sums


def _through(response: Response, moves: Floats) -> Floats:
    delayed = np.concatenate([np.zeros(response.dead_time), moves])[: len(moves)]
    return np.asarray(lfilter([response.gain * (1 - response.keep)], [1, -response.keep], delayed))


def _best(sums: Floats, shapes: Shapes) -> tuple[Response, float]:
    """Give the shape that explains most, with its chi-square."""
    gains = sums[0] / (sums[1] + 1e-200)
    evidence = gains * sums[0]
    lag, delay = np.unravel_index(np.argmax(evidence), evidence.shape)
    response = Response(float(gains[lag, delay]), int(shapes.delays[delay]), float(shapes.lags[lag]))
    return response, float(evidence[lag, delay])
