"""Which of a session's samples become readings, and with what time."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial

from asyncua import ua

from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.opcua.settings import Clock
from softgauge_connectors.opcua.subscription import Samples
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.reading import Reading
from softgauge_connectors.sampling import Changes
from softgauge_connectors.times import MINUTE, to_millis

MOST_LAG = 15 * MINUTE
"""A new value that is stamped further from its arrival than this has a wrong clock or time zone behind it."""


def stamp_millis(stamp: datetime | None) -> int | None:
    """A null timestamp arrives as None, or as the year 1601."""
    return to_millis(stamp) if stamp and stamp.year > 1601 else None


class Feed:
    """Each change is one reading, whether a notification or a read shows it first."""

    def __init__(self, tags: Mapping[str, SourceTag], period: int, clock: Clock, fault_log: FaultLog) -> None:
        self._tags, self._clock, self._fault_log = list(tags.items()), clock, fault_log
        self._changes = Changes(period)
        self._sampled: dict[int, int | None] = {}

    def is_outdated(self, position: int, sample: ua.DataValue) -> bool:
        """Say whether a notification was overtaken by a read while it waited to be published."""
        last, sampled = self._sampled.get(position), stamp_millis(sample.SourceTimestamp)
        return bool(last and sampled and sampled < last)

    def take(self, samples: Samples, now: int, offset: int, vouch: bool) -> list[Reading]:
        """Give the readings. `offset` is the server's clock less ours; `vouch` means the row is closing."""
        readings = []
        for position, sample in samples:
            name, tag = self._tags[position]
            value, fault = tag.convert(sample)
            timed = None if self._clock == "receive" else partial(self._time, name, sample, now, offset)
            readings += self._changes.take(Reading(name, now, value, fault is None), vouch, timed)
            self._sampled[position] = stamp_millis(sample.SourceTimestamp)
        return readings

    def _time(self, name: str, sample: ua.DataValue, now: int, offset: int) -> int:
        stamp = stamp_millis(sample.SourceTimestamp if self._clock == "source" else sample.ServerTimestamp)
        part = f"{self._clock} time of {name}"
        if stamp is None:
            self._fault_log.failed(part, "there is none, so the time of arrival is used")
        elif abs(lag := now + offset - stamp) > MOST_LAG:
            how = f"{abs(lag) / MINUTE:.0f} min {'behind' if lag > 0 else 'ahead'}"
            mend = "set that device's clock and time zone"
            self._fault_log.failed(part, f"it is {how}, so the time of arrival is used; {mend}", "wrong")
        else:
            self._fault_log.cleared(part, "is right again")
            return min(stamp - offset, now)
        return now
