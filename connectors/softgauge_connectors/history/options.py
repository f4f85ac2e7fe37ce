"""What a user can say about a file where it cannot speak for itself."""

from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from softgauge_connectors.errors import InputError

DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class Options:
    """Whatever is None is settled from the file, or the file is refused with the option to give."""

    timezone: str | None = None
    """The zone of times that have no offset. With None they are kept as written, as if in UTC."""
    dates: DateOrder | None = None
    time_format: str | None = None
    time_column: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: DecimalMark | None = None
    good_quality: str | None = None
    sheet: str | None = None


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"unknown time zone {name!r}; give a name such as Asia/Shanghai or UTC") from None
