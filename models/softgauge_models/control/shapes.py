"""Regress on an input at every dead time and lag at once."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.signal import fftconvolve, lfilter

from softgauge_models.arrays import Floats, Ints
from softgauge_models.control.response import Response


@dataclass(frozen=True)
class Shapes:
    """The dead times and lags to choose from, in rows."""

    delays: Ints
    lags: Floats


def through(response: Response, moves: Floats) -> Floats:
    delayed = np.concatenate([np.zeros(response.dead_time), moves])[: len(moves)]
    return np.asarray(lfilter([response.gain * (1 - response.keep)], [1, -response.keep], delayed))


class Sums:
    """The sums of a weighted regression of `target` on `rivals` and on `moves` in one shape, for each shape.

    They are kept for each stretch between `edges`. `blip` is what one standard deviation of the input's own
    noise looks like in `moves`.
    """

    def __init__(
        self,
        target: Floats,
        moves: Floats,
        rivals: list[Floats],
        weights: Floats,
        blip: Floats,
        shapes: Shapes,
        edges: list[int],
    ) -> None:
        self._shapes = shapes
        columns = np.array([target, *(rival / (np.sqrt(rival**2 @ weights) + 1e-200) for rival in rivals)])
        weighted, stretches = columns * weights, [slice(*ends) for ends in pairwise(edges)]
        units = [Response(1.0, 0, lag) for lag in shapes.lags]
        longest = int(shapes.delays.max())
        reach = longest + round(12 * shapes.lags.max())

        self._gram = np.array([weighted[:, rows] @ columns[:, rows].T for rows in stretches])
        self._products = np.empty((len(stretches), len(columns), len(units), len(shapes.delays)))
        padded = np.concatenate([np.zeros(reach), moves])
        for k, rows in enumerate(stretches):
            # Products with the input at each delay, longest first. Those with the lagged input are their lag.
            earlier = padded[None, rows.start : rows.stop + reach]
            products = fftconvolve(earlier, weighted[:, rows][:, ::-1], "valid", axes=1)
            for j, unit in enumerate(units):
                recent = products[:, reach - longest - round(12 * unit.lag) :]
                lagged = lfilter([1 - unit.keep], [1, -unit.keep], recent)
                self._products[k, :, j] = lagged[:, -1 - shapes.delays]

        self._power = np.empty((len(stretches), len(units), len(shapes.delays)))
        for j, unit in enumerate(units):
            squares = np.concatenate([np.zeros(longest), through(unit, moves) ** 2])
            for k, rows in enumerate(stretches):
                power = np.correlate(squares[rows.start : rows.stop + longest], weights[rows], "valid")
                self._power[k, j] = power[-1 - shapes.delays]
        noise = [np.sum(through(unit, np.pad(blip, (0, reach))) ** 2) for unit in units]
        self._noise = np.outer([weights[rows].sum() for rows in stretches], noise)[..., None]

    def best(self, counts: Floats | Ints) -> tuple[Response, float]:
        """Give the shape that explains most, and its chi-square, with each stretch counted so many times."""
        gram, products, power, noise = (
            np.tensordot(counts, sums, 1) for sums in (self._gram, self._products, self._power, self._noise)
        )
        taken = np.tensordot(np.linalg.pinv(gram[1:, 1:], 1e-10, hermitian=True), products[1:], 1)
        product = products[0] - np.tensordot(gram[0, 1:], taken, 1)
        power = np.maximum(power - (taken * products[1:]).sum(axis=0), 1e-4 * power + 1e-200)
        gains = product / np.maximum(power - noise, 0.3 * power)
        # Taking out the noise magnifies chance too, so it only decides among shapes that fit well without.
        plain = product**2 / power
        best = np.unravel_index(np.argmax(gains * product * (plain >= 0.6 * plain.max())), gains.shape)
        response = Response(
            float(gains[best]), int(self._shapes.delays[best[1]]), float(self._shapes.lags[best[0]])
        )
        return response, float(plain.max())
