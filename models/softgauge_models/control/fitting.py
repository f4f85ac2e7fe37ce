"""Fit responses by prediction error.

Under feedback an input is moved because of past disturbances, so a plain regression mixes the plant with
its operator. Nobody can react to a surprise before it happens, though. Both sides are therefore passed
through the filter that turns the disturbance into its surprises, and what is left of the input is
independent of them (the direct method of closed-loop identification).

A controller's moves follow from the past by a fixed rule, so a free filter could stand in for the response.
The filter's distant taps are therefore held to smooth curves, which cannot mimic a dead time, and a response
gets credit only for what neither a change to the filter nor the other inputs could explain.
"""

from dataclasses import replace

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.control.response import Response
from softgauge_models.control.shapes import Shapes, Sums, through

_SETTLED = 30
_BRIDGE = 3
_ROUNDS = 6
_STRETCHES = 16
_NONE = Response(0.0, 0, 0.0)
_EVIDENCE = 40.0
"""The chi-square that a response needs: the best of a few thousand shapes reaches about 20 by chance."""
_PARTS = [Response(1.0, rows, 0.0) for rows in range(1, 6)] + [
    Response(1.0, 1, lag) for lag in (2.5, 6, 15, 40)
]
"""What the filter is made of: the last five changes, and fading sums of all earlier ones."""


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
    """Tell where a change follows enough others for the filter to have settled."""
    return np.asarray(np.convolve(np.isfinite(moves), np.ones(_SETTLED + 1))[: len(moves)] > _SETTLED)


class _Filter:
    """Leaves of each change of the disturbance only what earlier ones did not foretell."""

    def __init__(self, moves: Floats, scored: Bools) -> None:
        self.past = np.array([through(part, moves) for part in _PARTS])
        seen = self.past * scored
        self._shares = np.linalg.lstsq(seen @ seen.T, seen @ moves)[0]
        self.surprises = moves - self._shares @ self.past
        sizes = np.abs(self.surprises)
        self.spread = max(1.25 * float(np.mean(sizes[scored])), 1e-50)
        # Huber's weights, so that spikes and unmeasured steps count for little.
        self.weights = scored * (2.5 / np.maximum(sizes / self.spread, 2.5)) / self.spread**2

    def __call__(self, moves: Floats) -> Floats:
        return np.asarray(moves - self._shares @ np.array([through(part, moves) for part in _PARTS]))


class Fit:
    """Explains the `changes` of a target by those of its inputs, on the `scored` rows.

    `responses` has one for each input, with a gain of 0 where the data shows no clear effect.
    """

    def __init__(self, target: Floats, inputs: list[Floats], shapes: list[Shapes], scored: Bools) -> None:
        self._target = target
        self._inputs = [np.nan_to_num(moves) for moves in inputs]
        self._shapes = shapes
        self._scored = scored
        self._noise = [0.0] * len(inputs)
        self.responses = [_NONE] * len(inputs)
        self._filter = self._filter_for(self.responses)
        for done in range(_ROUNDS):
            before = list(self.responses)
            for i in reversed(range(len(inputs))):
                # A weak response gets two rounds to grow clear in, as the filter stops mimicking it.
                self._improve(i, _EVIDENCE / 2 if done < 2 else _EVIDENCE)
            if before == self.responses and (done >= 2 or not any(r.gain for r in before)):
                break

    def sharpen(self) -> None:
        """Correct for the inputs' own noise, which otherwise passes for lag (errors in variables)."""
        self._noise = [max(-float(np.mean((m[1:] * m[:-1])[self._scored[1:]])), 0.0) for m in self._inputs]
        for _ in range(2):
            for i in reversed(np.flatnonzero([response.gain for response in self.responses]).tolist()):
                self.responses[i] = self._sums(i, []).best(np.ones(1))[0]
                self._filter = self._filter_for(self.responses)

    def resample(self, draws: int) -> Floats:
        """Refit the first input on stretches drawn at random: its gain, dead time and lag for each draw."""
        rivals = [*self._filter.past]
        for response, moves in zip(self.responses[1:], self._inputs[1:], strict=True):
            if response.gain:
                rivals += [through(shape, self._filter(moves)) for shape in _around(response)]
        sums = self._sums(0, rivals, _STRETCHES)
        counts = np.random.default_rng(0).multinomial(_STRETCHES, np.full(_STRETCHES, 1 / _STRETCHES), draws)
        return np.array([(r.gain, r.dead_time, r.lag) for r, _ in map(sums.best, counts)])

    def _improve(self, i: int, needed: float) -> None:
        """Keep the better of a bold step, which lets the filter give way, and one that holds it."""
        trials = []
        for rivals in ([*self._filter.past], []):
            response, evidence = self._sums(i, rivals).best(np.ones(1))
            responses = [
                *self.responses[:i],
                response if evidence > needed else _NONE,
                *self.responses[i + 1 :],
            ]
            trials.append((self._filter_for(responses), responses))
        self._filter, self.responses = min(trials, key=lambda trial: trial[0].spread)

    def _filter_for(self, responses: list[Response]) -> _Filter:
        return _Filter(np.nan_to_num(self._target - sum(map(through, responses, self._inputs))), self._scored)

    def _sums(self, i: int, rivals: list[Floats], stretches: int = 1) -> Sums:
        scored = np.flatnonzero(self._scored)
        edges = [*scored[np.arange(stretches) * len(scored) // stretches].tolist(), len(self._scored)]
        white = self._filter(self._inputs[i])
        own = self._filter.surprises + through(self.responses[i], white)
        blip = self._filter(np.sqrt(self._noise[i]) * np.pad([1.0, -1.0], (0, 300)))
        return Sums(own, white, rivals, self._filter.weights, blip, self._shapes[i], edges)


def _around(response: Response) -> list[Response]:
    """Give shapes that span whatever a feedforward rule could make of an input."""
    delays = {max(response.dead_time + shift, 0) for shift in (-6, -4, -2, -1, 0, 1, 2, 4, 6)}
    return [replace(response, dead_time=delay) for delay in sorted(delays)]
