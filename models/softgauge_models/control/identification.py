"""Find how the target responds to the control input, from ordinary history, or say why it cannot be told."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.control.fitting import Fit, changes, scorable
from softgauge_models.control.response import Overrides, Response
from softgauge_models.control.shapes import Shapes
from softgauge_models.errors import DataError

_LEAST_ROWS = 300


@dataclass(frozen=True)
class Identified:
    response: Response
    intervals: Floats
    """95 % intervals for the gain, the dead time and the lag, shape (3, 2)."""
    others: dict[str, Response]
    """The responses to those other inputs that clearly act on the target."""


def identify(
    target: Floats,
    moved: Floats,
    others: Mapping[str, Floats],
    learnable: Bools,
    given: Overrides,
    horizon: int,
) -> Identified:
    """Identify the response to the input `moved`, with `others` to explain the disturbances.

    It raises DataError unless the response is known well enough for a loop to be stable on it.
    """
    if (every := _sampling(target)) > 1:
        return _identify_sampled(target, moved, others, learnable, given, horizon, every)
    target_moves, input_moves = changes(target), changes(moved)
    scored = scorable(target_moves) & np.isfinite(input_moves) & learnable
    if scored.sum() < _LEAST_ROWS:
        raise DataError(f"only {scored.sum()} rows can be used, and it takes at least {_LEAST_ROWS}")

    longest = min(max(2 * horizon, 60), 240)
    free = Shapes(np.arange(1, longest + 1), np.concatenate([[0.0], np.geomspace(0.5, 4 * longest, 36)]))
    shapes = Shapes(
        free.delays if given.dead_time is None else np.array([given.dead_time]),
        free.lags if given.lag is None else np.array([given.lag]),
    )
    columns = {name: changes(np.where(np.isnan(target), np.nan, other)) for name, other in others.items()}
    columns = {name: moves for name, moves in columns.items() if _upstream(moves, input_moves, free, scored)}
    for name, moves in columns.items():
        if _in_step(moves, input_moves, scored):
            raise DataError(f"the input moves in step with {name}, so their effects cannot be told apart")
    fit = Fit(target_moves, [input_moves, *columns.values()], [shapes] + [free] * len(columns), scored)
    if not fit.responses[0].gain:
        raise DataError("the input's moves left no clear mark on the target")
    fit.sharpen()

    response, *rest = fit.responses
    draws = fit.resample(200)
    found = np.array([response.gain, response.dead_time, response.lag])
    low, high = np.percentile(draws, [2.5, 97.5], axis=0)
    intervals = np.column_stack([np.minimum(low, found), np.maximum(high, found)])
    # Only some lags are tried, so the truth may lie anywhere up to the next ones.
    below, above = np.searchsorted(free.lags, intervals[2] + [-1e-9, 1e-9]) + np.array([-1, 0])
    intervals[2] = free.lags[max(below, 0)], free.lags[min(above, len(free.lags) - 1)]
    _check(response, draws, given, longest)
    return Identified(
        response if given.gain is None else replace(response, gain=given.gain),
        intervals,
        {name: other for name, other in zip(columns, rest, strict=True) if other.gain},
    )


def _sampling(target: Floats) -> int:
    """Give the rows from one reading of a slow meter to the next, or 1 if it has no steady pace."""
    gaps = np.diff(np.flatnonzero(np.isfinite(target)))
    usual = int(np.median(gaps)) if len(gaps) else 1
    return usual if usual > 1 and np.mean(np.abs(gaps - usual) <= usual // 4) > 0.8 else 1


def _identify_sampled(
    target: Floats,
    moved: Floats,
    others: Mapping[str, Floats],
    learnable: Bools,
    given: Overrides,
    horizon: int,
    every: int,
) -> Identified:
    """Identify at the meter's own pace, with each input averaged since the reading before."""
    rows = np.flatnonzero(np.isfinite(target))
    places = np.append(0, np.maximum(np.rint(np.diff(rows) / every), 1).cumsum()).astype(np.int64)

    def paced(values: Floats, span: int = every) -> Floats:
        slow = np.full(places[-1] + 1, np.nan)
        slow[places] = np.convolve(values, np.ones(span) / span)[rows]
        return slow

    def in_rows(response: Response) -> Response:
        return Response(response.gain, response.dead_time * every, response.lag * every)

    dead_time = given.dead_time and max(round(given.dead_time / every), 1)
    told = replace(given, dead_time=dead_time, lag=given.lag and given.lag / every)
    inputs = {name: paced(other) for name, other in others.items()}
    usable = paced(learnable.astype(np.float64), 1) == 1
    found = identify(paced(target, 1), paced(moved), inputs, usable, told, horizon // every)
    intervals = found.intervals * [[1], [every], [every]]
    return Identified(in_rows(found.response), intervals, {n: in_rows(r) for n, r in found.others.items()})


def _upstream(moves: Floats, input_moves: Floats, shapes: Shapes, scored: Bools) -> bool:
    """Tell whether another input moves of its own accord.

    One that answers to the control input, as bed pressure does to underflow, would take the credit for part
    of that input's effect.
    """
    scored = scored & scorable(moves)
    if scored.sum() < _LEAST_ROWS or not moves[scored].any():
        return False
    return not Fit(moves, [input_moves], [shapes], scored).responses[0].gain


def _in_step(moves: Floats, input_moves: Floats, scored: Bools) -> bool:
    """Tell whether most of the input's changes over 30 rows mirror another's, as under feedforward."""
    one, other = (np.convolve(np.nan_to_num(m), np.ones(30))[: len(m)][scored] for m in (moves, input_moves))
    return bool((one @ other) ** 2 > 0.55 * (one @ one) * (other @ other))


def _check(response: Response, draws: Floats, given: Overrides, longest: int) -> None:
    """A loop survives half or double the gain, and timing that is off by a quarter."""
    least, most = np.percentile(draws[:, 0], [2.5, 97.5])
    if least * most <= 0:
        raise DataError("the sign of the response differs from stretch to stretch")
    if response.gain * given.sign < 0:
        raise DataError("the target moves the other way than `direction` says")
    if given.gain is None and not all(0.5 < end / response.gain < 1.8 for end in (least, most)):
        raise DataError(f"the gain could be anywhere from {least:.3g} to {most:.3g}")
    # Dead time and lag can stand in for each other, so it is the time to half of the effect that counts.
    halfway = response.dead_time + math.log(2) * response.lag
    soonest, latest = np.percentile(draws[:, 1] + math.log(2) * draws[:, 2], [5, 95])
    if max(halfway - soonest, latest - halfway) > max(4, response.dead_time / 4 + response.lag / 2):
        raise DataError(f"half of a move's effect could take from {soonest:.0f} to {latest:.0f} periods")
    if given.dead_time is None and response.dead_time == longest:
        raise DataError(f"the dead time is {longest} periods or more")
