"""Which of a session's samples become readings, and with what time."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

from asyncua import ua

from softgauge_connectors.opcua.subscription import Samples
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.reading import Reading
from softgauge_connectors.times import to_millis

Stamp = Callable[[ua.DataValue], datetime | None]
STAMPS: dict[str, Stamp] = {
    "receive": lambda sample: None,
    "server": lambda sample: sample.ServerTimestamp,
    "source": lambda sample: sample.SourceTimestamp,
}


@dataclass(slots=True)
class _Last:
    state: tuple[float | None, bool]
    sampled: datetime | None
    row: int


class Feed:
    """Each change is one reading, whether a notification or a read shows it first.

    A value that has not changed becomes a reading only when a row is about to close without one. Repeating
    it sooner would mix it into the mean of the row in which a slow meter gives its next value.
    """

    def __init__(self, tags: Mapping[str, SourceTag], period: int, stamp: Stamp) -> None:
        self._tags, self._period, self._stamp = list(tags.items()), period, stamp
        self._last: dict[int, _Last] = {}

    def is_outdated(self, position: int, sample: ua.DataValue) -> bool:
        """Say whether a notification was overtaken by a read while it waited to be published."""
        last = self._last.get(position)
        return bool(
            last and last.sampled and sample.SourceTimestamp and sample.SourceTimestamp < last.sampled
        )

    def take(self, samples: Samples, now: int, offset: int, vouch: bool) -> list[Reading]:
        """Give the readings. `offset` is the server's clock less ours; `vouch` means the row is closing."""
        readings = []
        for position, sample in samples:
            name, tag = self._tags[position]
            value, fault = tag.convert(sample)
            state = (None if math.isnan(value) else value, fault is None)
            last = self._last.get(position)
            row = last.row if last else None
            if last is None or last.state != state:
                stamp = self._stamp(sample) if last and not fault else None
                time = min(to_millis(stamp) - offset, now) if stamp else now
                readings.append(Reading(name, time, value, fault is None))
                row = self._row(time)
            if vouch and row != self._row(now):
                readings.append(Reading(name, now, value, fault is None))
                row = self._row(now)
            self._last[position] = _Last(state, sample.SourceTimestamp, row or 0)
        return readings

    def _row(self, time: int) -> int:
        return -(-time // self._period)
