"""Times and durations. Inside softgauge both are whole milliseconds; a time counts from 1970 in UTC."""

import re
import time
from datetime import UTC, datetime, timedelta, tzinfo

from softgauge_connectors.errors import InputError

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
EARLIEST, LATEST = -(2**62), 2**62
"""Before and after every time."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNITS = {"d": DAY, "h": HOUR, "min": MINUTE, "s": 1000, "ms": 1}
_DURATION = re.compile(rf"(\d+(?:\.\d+)?)\s*({'|'.join(_UNITS)})")


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def to_millis(moment: datetime) -> int:
    """Convert an aware time. It rounds up, so that no reading moves into an earlier row."""
    return -((_EPOCH - moment) // _MILLISECOND)


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """Read a time that has no offset in a zone. One that a clock change skips or repeats is refused."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise InputError(f"{moment:%Y-%m-%d %H:%M} falls in a clock change; give it with its offset")
    return moment


def to_datetime(millis: int) -> datetime:
    return _EPOCH + millis * _MILLISECOND


def iso(millis: int) -> str:
    """Spell a time as `2026-03-01T08:00:00Z`, with milliseconds only where it has some."""
    spelled = to_datetime(millis).isoformat(timespec="milliseconds" if millis % 1000 else "seconds")
    return spelled.removesuffix("+00:00") + "Z"


def parse_duration(text: object) -> int:
    """Read a duration such as `200ms`, `1.5s`, `16min`, `1h` or `90d`."""
    match = _DURATION.fullmatch(text.strip()) if isinstance(text, str) else None
    if match is None:
        raise ValueError(
            f'{text!r} is not a duration; write it with a unit, as "30s", "16min", "1h" or "90d"'
        )
    return round(float(match[1]) * _UNITS[match[2]])


def format_duration(millis: int) -> str:
    """Spell a duration in the largest unit that divides it."""
    return next(f"{millis // size}{unit}" for unit, size in _UNITS.items() if millis % size == 0)
