"""What comes in: readings, one at a time or as columns, and the sources that deliver them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Reading:
    """One value of one tag. `good` is the sender's own status; `value` is NaN where it sent no number."""

    tag: str
    time: int
    value: float
    good: bool = True


@dataclass(frozen=True)
class Series:
    """One tag's readings as columns, oldest first, with no time repeated."""

    time: NDArray[np.int64]
    value: NDArray[np.float64]
    good: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.time)

    def between(self, after: int, until: int) -> "Series":
        """Give the readings in `(after, until]`."""
        span = slice(*np.searchsorted(self.time, (after, until), side="right"))
        return Series(self.time[span], self.value[span], self.good[span])


Deliver = Callable[[Sequence[Reading]], None]


class Source(Protocol):
    """Delivers readings from the event loop, and mends its own connection."""

    async def run(self) -> None:
        """Run until cancelled."""

    @property
    def connected(self) -> bool: ...

    @property
    def reconnects(self) -> int: ...

    @property
    def skew(self) -> float | None:
        """The seconds by which the other side's clock is ahead of ours, if it has one."""

    @property
    def failing(self) -> Mapping[str, str]:
        """Each tag whose last value was not good, with the reason."""
