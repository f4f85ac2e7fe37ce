"""The checks that every member must pass, for the built-in ones and for other packages' own.

    @pytest.mark.parametrize("check", CHECKS)
    def test_my_member(check):
        check(MyMember)

Each check serves the member through a real ensemble, on a simulated plant with gaps in its readings, and
raises `AssertionError` with the promise that was broken.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import safetensors.numpy

from softgauge_models.arrays import Floats
from softgauge_models.ensemble import Ensemble
from softgauge_models.members.catalogue import MemberFactory

HORIZON, INPUTS = 8, 2
_NAME, _TAUGHT, _LIVE = "checked", 1500, 50


@cache
def _plant() -> Floats:
    """A target that follows its first input ten rows later, rounded as a meter rounds."""
    random, length = np.random.default_rng(0), _TAUGHT + _LIVE
    inputs = random.normal(0, 0.1, (length + 10, INPUTS)).cumsum(axis=0)
    rows = np.column_stack([10 + inputs[:-10, 0] + random.normal(0, 0.05, length), inputs[10:]]).round(2)
    rows[700:720] = rows[_TAUGHT - 40 : _TAUGHT - 36, 0] = rows[_TAUGHT - 30 : _TAUGHT - 25, 1] = np.nan
    return rows


def _feed(ensemble: Ensemble, rows: Floats, start: int, stop: int, block: int = 10_000) -> Floats:
    """Give the member's paths from `rows[start:stop]`, showing it no more rows than its lookback."""
    before = ensemble.lookback - 1
    padded, parts = np.concatenate([np.full((before, rows.shape[1]), np.nan), rows]), []
    for first in range(start, stop, block):
        end = min(first + block, stop)
        learnable = np.isfinite(rows[first:end, 0])
        parts.append(ensemble.advance(padded[first : before + end], learnable, np.arange(first, end)).members)
        _require(_NAME not in ensemble.roster.faults, f"its {ensemble.roster.faults.get(_NAME)}")
    return np.concatenate(parts)[:, -1]


def _new(make: MemberFactory) -> Ensemble:
    return Ensemble(HORIZON, INPUTS, "network", extra={_NAME: make})


def _live_paths(make: MemberFactory, rows: Floats, block: int = _LIVE) -> Floats:
    ensemble = _new(make)
    _feed(ensemble, rows, 0, _TAUGHT)
    return _feed(ensemble, rows, _TAUGHT, len(rows), block)


def _require(holds: object, broken: str) -> None:
    if not holds:
        raise AssertionError(broken)


def _same(one: Floats, other: Floats) -> bool:
    return np.allclose(one, other, rtol=0, atol=1e-5, equal_nan=True)


def answers_once_it_has_learned(make: MemberFactory) -> None:
    paths = _live_paths(make, _plant())
    _require(np.isfinite(paths).all(), f"it still sits out after {_TAUGHT} rows")
    _require(np.ptp(paths[:, -1]) > 0, "its forecast never changes")


def sees_no_later_row(make: MemberFactory) -> None:
    changed = _plant().copy()
    changed[-5:] += [3.0, -2.0, 4.0]
    one, other = _live_paths(make, _plant()), _live_paths(make, changed)
    _require(_same(one[:-5], other[:-5]), "a later row changed an earlier forecast")


def gives_the_same_in_any_block_size(make: MemberFactory) -> None:
    one, other = _live_paths(make, _plant()), _live_paths(make, _plant(), block=1)
    _require(
        _same(one, other), "it differs row by row: it is random, reads past its lookback, or keeps count"
    )


def carries_on_from_its_saved_state(make: MemberFactory) -> None:
    first, second = _new(make), _new(make)
    _feed(first, _plant(), 0, _TAUGHT)
    second.restore(safetensors.numpy.load(safetensors.numpy.save(first.state())))
    one, other = (_feed(each, _plant(), _TAUGHT, _TAUGHT + _LIVE) for each in (first, second))
    _require(_same(one, other), "restore() did not bring back all that it had learned")


def only_rescales_with_the_units(make: MemberFactory) -> None:
    factor, offset = np.array([0.01, 1000.0, 1.8]), np.array([0.5, 0.0, 32.0])
    paths = (_live_paths(make, _plant() * factor + offset) - offset[0]) / factor[0]
    _require(_same(paths, _live_paths(make, _plant())), "its forecast depends on the signals' units")


def survives_a_flat_and_then_absent_target(make: MemberFactory) -> None:
    ensemble = _new(make)
    rows = np.concatenate([np.full((400, 3), 7.0), np.full((ensemble.lookback + 40, 3), np.nan)])
    paths = _feed(ensemble, rows, 0, len(rows))
    _require(np.isnan(paths[-1]).all(), "it does not sit out when its lookback holds no reading")


CHECKS: tuple[Callable[[MemberFactory], None], ...] = (
    answers_once_it_has_learned,
    sees_no_later_row,
    gives_the_same_in_any_block_size,
    carries_on_from_its_saved_state,
    only_rescales_with_the_units,
    survives_a_flat_and_then_absent_target,
)
