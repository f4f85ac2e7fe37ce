"""What a user can say about a file where it cannot speak for itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.patterns import fold

DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]

_NUMBER = r" *-?\d+(\.\d+)? *"
_FORMS = {
    "time_format": (r".*%[YyGcx].*", "a pattern with a year, such as '%d%m%Y %H%M'"),
    "epoch": (r"(day|hour|minute|(milli|micro)?second)s since \d{4}-.+", "'seconds since 1904-01-01T00:00Z'"),
    "day_starts": (r"-?([01]?\d|2[0-3]):[0-5]\d", "08:00"),
    "separator": (r'tab|\\t|(?![\r\n"])[\x00-\x7f]', "one character, such as ';', or 'tab'"),
    "header_rows": (r"\d+(, ?\d+)*", "3 or 3,4"),
    "states": (rf"[^=,]+={_NUMBER}(,[^=,]+={_NUMBER})*", "Auto=1,Manual=0"),
    "missing": (rf"none|{_NUMBER}(,{_NUMBER})*", "-1,32000"),
}


@dataclass(frozen=True)
class Options:
    """Whatever is None is settled from the file, or the file is refused with the option to give."""

    timezone: str | None = None
    """The zone of times that have no offset. With None they are kept as written, as if in UTC."""
    dates: DateOrder | None = None
    time_format: str | None = None
    time_column: Sequence[str] = ()
    epoch: str | None = None
    day_starts: str | None = None
    swapped_dates: bool = False
    trust_times: bool = False
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_rows: str | None = None
    series_column: Sequence[str] = ()
    value_column: Sequence[str] = ()
    quality_column: Sequence[str] = ()
    ignore_column: Sequence[str] = ()
    stacked: bool = False
    decimal: DecimalMark | None = None
    good_quality: str | None = None
    states: str | None = None
    missing: str | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name.endswith("_column"):
                object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value or ()))
            elif value and name in _FORMS and not re.fullmatch(_FORMS[name][0], value):
                raise InputError(f"--{name.replace('_', '-')} is written as {_FORMS[name][1]}, not {value!r}")

    @property
    def stated(self) -> dict[str, str]:
        """Each of the `states` with its number, which an exponent keeps clear of the file's decimal mark."""
        pairs = (pair.split("=") for pair in (self.states or "").split(",") if pair)
        return {fold(state): f"{float(number):.15e}" for state, number in pairs}


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"unknown time zone {name!r}; give a name such as Asia/Shanghai or UTC") from None
