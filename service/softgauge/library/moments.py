"""Times as people give them, on the command line and to the Python API."""

from datetime import datetime

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import find_zone
from softgauge_connectors.times import in_zone, to_millis

When = datetime | str
"""An aware datetime, or ISO text, which is in the plant's zone unless it has an offset."""


def parse_time(when: When, timezone: str) -> int:
    if not isinstance(when, str):
        return to_millis(require_aware(when))
    try:
        moment = datetime.fromisoformat(when.strip())
    except ValueError:
        raise InputError(
            f"{when!r} is not a time; write it as 2026-03-11, 2026-03-11T08:00 or 2026-03-11T08:00+08:00"
        ) from None
    return to_millis(in_zone(moment, find_zone(timezone)))


def require_aware(moment: datetime) -> datetime:
    if not isinstance(moment, datetime) or moment != moment:  # pandas' NaT is a datetime
        raise InputError(f"{moment!r} is not a time; give an aware datetime or ISO text")
    if moment.tzinfo is None:
        raise InputError(f"{moment} is naive, with no time zone; give it one, such as tzinfo=UTC")
    return moment
