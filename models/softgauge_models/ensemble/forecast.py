"""What the ensemble says from each of a block of rows."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from softgauge_models.arrays import Bools, Floats


@dataclass(frozen=True)
class EnsembleForecast:
    """Every array has one entry for each row, and is on the meter's scale."""

    value: Floats
    """The published path, (count, horizon). NaN when the lookback holds no reading of the target."""
    lower: Floats
    upper: Floats
    """A 90 % interval for the reading at each step."""
    members: Floats
    """Each member's path, (count, members, horizon). NaN where it sits out."""
    weights: Floats
    """Each member's share of the value at the full horizon, (count, members)."""
    trend: NDArray[np.int8]
    """1 or -1 where the reading at the full horizon is likely to be above or below the current one."""
    skill: Floats
    """1 - MAE / the last value's MAE, at the full horizon. NaN until enough forecasts have matured."""
    failing: Bools
    """Where the forecast has for hours been clearly worse than the last value."""
    novel: Bools
    """Which inputs are far outside what has been seen, (count, inputs)."""
    matters: Bools
    """Which inputs the forecast would be materially worse without, (count, inputs)."""
    cycles: Floats
    """What the members were told of the target's cycles, as in `History`."""

    @staticmethod
    def join(parts: list["EnsembleForecast"]) -> "EnsembleForecast":
        """Put consecutive blocks together."""
        if len(parts) == 1:
            return parts[0]
        return EnsembleForecast(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(EnsembleForecast))
        )
