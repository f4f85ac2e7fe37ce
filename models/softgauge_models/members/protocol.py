"""What a member of the ensemble is given, and what it gives back.

An *origin* is a row from which a forecast is made. Arrays are read-only, and shared between members.
"""

from dataclasses import dataclass
from typing import Protocol

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.members.features import OriginFeatures
from softgauge_models.state import State


@dataclass(frozen=True)
class Origins:
    """Consecutive origins, with the rows that lead up to them."""

    rows: Floats
    """Shape (at least lookback - 1 + count, 1 + inputs): oldest first, the target in column 0, NaN where a
    value is missing. The origins are the last `count` rows. A loop's known effect has been taken out."""
    stamps: Ints
    """Each origin's time, in periods since 1970."""
    stopped: Bools
    """Where the plant is stopped, so that nothing is published."""
    last_value: Floats
    """The path on which the meter repeats its newest reading, (count, horizon)."""
    features: OriginFeatures

    @property
    def count(self) -> int:
        return len(self.stamps)


@dataclass(frozen=True)
class Matured:
    """The origins whose whole path has become known since the last refit. There may be none."""

    features: Floats
    missing: Bools
    roughness: Floats
    """These three are each origin's, as `OriginFeatures` had them."""
    misses: Floats
    """The truth less the smoothed path, (origins, horizon). NaN where nothing may be learned."""
    error_cap: float
    """The width of the target's usual range, or infinity while it has none. Larger errors are outliers."""
    rows: Floats
    """The newest rows, at least `lookback` of them, laid out as in `Origins`."""

    def __len__(self) -> int:
        return len(self.misses)


class Member(Protocol):
    """One forecaster in the blend. `softgauge_models.member_checks` tests these promises."""

    @property
    def lookback(self) -> int:
        """How many rows one forecast reads, its origin included."""

    def forecast(self, origins: Origins) -> Floats:
        """Give a path from each origin, (count, horizon), in the target's unit; NaN to sit out.

        A path depends on no row after its origin, nor on `count`. Forecasting changes no state.
        """

    def learn(self, matured: Matured) -> None:
        """Take in new truth. This is called after every 30 usable rows."""

    def state(self) -> State:
        """Give all that has been learned. The caller copies the arrays."""

    def restore(self, state: State) -> None:
        """Take over the `state()` of a member that was made with the same arguments."""


class Stateless:
    """The base of a member that learns nothing by itself."""

    def learn(self, matured: Matured) -> None:
        pass

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass
