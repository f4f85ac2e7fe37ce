"""When a source reads its tags, and which of the values become readings."""

import asyncio
import math
from collections.abc import Callable
from typing import NamedTuple

from softgauge_connectors.reading import Reading
from softgauge_connectors.times import wall_clock

_SAMPLES_PER_PERIOD = 4
_LONGEST_LEAD = 3000  # how long before the row closes its last read is sent


def sampling_interval(period: int) -> int:
    return max(period // _SAMPLES_PER_PERIOD, 1)


async def next_read(period: int, step: int) -> bool:
    """Sleep until the next of the reads that are `step` apart, and say whether it is the last of its row."""
    left = period - (wall_clock() + min(sampling_interval(period), _LONGEST_LEAD)) % period
    wait = left if left < 2 * step else left % step or step  # a slow read must not overrun the last
    await asyncio.sleep((wait + 2) / 1000)  # timers can fire a little early
    return wait == left


class _Last(NamedTuple):
    value: float | None
    good: bool
    row: int


class Changes:
    """Each change of a tag's value or status is one reading.

    A value that has not changed becomes a reading only when a row is about to close without one. Repeating
    it sooner would mix it into the mean of the row in which a slow meter gives its next value.
    """

    def __init__(self, period: int) -> None:
        self._period = period
        self._last: dict[str, _Last] = {}

    def take(
        self, sample: Reading, vouch: bool, changed_at: Callable[[], int] | None = None
    ) -> list[Reading]:
        """Give the readings that a sample, timed as it arrived, makes. `vouch` means the row is closing.

        `changed_at` is asked for the time of a change from one good value to another.
        """
        last, value = self._last.get(sample.tag), None if math.isnan(sample.value) else sample.value
        readings = []
        if last and (last.value, last.good) == (value, sample.good):
            row = last.row
        else:
            time = changed_at() if changed_at and last and last.good and sample.good else sample.time
            readings.append(Reading(sample.tag, time, sample.value, sample.good))
            row = self._row(time)
        if vouch and row != self._row(sample.time):
            readings.append(sample)
            row = self._row(sample.time)
        self._last[sample.tag] = _Last(value, sample.good, row)
        return readings

    def _row(self, time: int) -> int:
        return -(-time // self._period)
