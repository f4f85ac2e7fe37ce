"""Times as a file has them: on its own clock, with the offsets that it states."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DAY = 86_400_000
EARLIEST, LATEST = 365 * DAY, 47_482 * DAY
"""1971 and 2100. Loggers write 1899 or 1970 where they have no time."""
NO_TIME = np.iinfo(np.int64).min
NO_OFFSET = np.iinfo(np.int16).min
OFFSET = r"(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"

Times = NDArray[np.int64]


class Stamps(NamedTuple):
    clock: Times
    """Milliseconds from 1970, or `NO_TIME` where the cell is not a time."""
    offset: NDArray[np.int16]
    """Minutes ahead of UTC, or `NO_OFFSET`."""

    @classmethod
    def all_with(cls, clock: Times, offset: int) -> "Stamps":
        return cls(clock, np.full(len(clock), offset, np.int16))

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Stamps":
        return Stamps(self.clock[rows], self.offset[rows])
