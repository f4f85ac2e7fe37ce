"""Times that are spelled out, such as `6/20/2018 3:45 PM` or `2026年3月1日 08:00:00+08:00`."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softgauge_connectors.history.files.table import as_mask
from softgauge_connectors.history.options import DateOrder
from softgauge_connectors.history.times.stamps import DAY, NO_OFFSET, NO_TIME, OFFSET, Stamps, Times

_HEAD = r"^(?P<date>.*?)(?:[ T,_-]*(?P<half>[上下]午)? ?(?P<hour>\d\d?):)?$"
_TAIL = (
    r"(?i)^(?:(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+)|:(?P<milli>\d{3}))?)?"
    rf"[ \x{{202f}}]?(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<utc>Z|UTC|GMT)? ?(?:{OFFSET})?|~)$"
)
_HALVES = {"": 0, "a": 1, "p": 2, "上午": 1, "下午": 2}
_NO_CLOCK = ":~"
_SURE = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %b %y", "%Y %b %d", "%b %d %Y", "%b %d %y")
_SPELLINGS: dict[DateOrder, tuple[str, ...]] = {
    "day-first": (*_SURE, "%d %m %Y", "%d %m %y"),
    "month-first": (*_SURE, "%m %d %Y", "%m %d %y"),
    "year-first": (*_SURE, "%y %m %d"),
}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


class _Parts:
    """The groups of a pattern, matched once for each distinct text."""

    def __init__(self, texts: pa.Array, pattern: str) -> None:
        coded = texts.dictionary_encode()
        self._index, self._groups = coded.indices.to_numpy(), pc.extract_regex(coded.dictionary, pattern)
        self.matched = as_mask(self._groups.is_valid())[self._index]

    def texts(self, group: str) -> pa.Array:
        return pc.struct_field(self._groups, group).fill_null("")

    def each(self, group: str, read: Callable[[str], int] = lambda text: int(text or 0)) -> Times:
        coded = self.texts(group).dictionary_encode()
        values = np.array([read(text) for text in coded.dictionary.to_pylist()], np.int64)
        return np.asarray(values[coded.indices.to_numpy()][self._index])


class TextTimes:
    """Each time is cut at its first colon. Both halves repeat a great deal, so few need to be parsed."""

    def __init__(self, cells: pa.Array) -> None:
        if any(re.fullmatch(r"\d{8}[ T_-]?\d{4}(\d\d)?Z?", cell) for cell in cells[:20].to_pylist()):
            packed = r"^(\d{8})[ T_-]?(\d\d)(\d\d)"
            cells = pc.replace_substring_regex(cells, packed + r"(\d\d)(Z?)$", r"\1 \2:\3:\4\5")
            cells = pc.replace_substring_regex(cells, packed + "(Z?)$", r"\1 \2:\3\4")
        timed = pc.match_substring(cells, ":")
        cells = pc.binary_join_element_wise(cells, pc.if_else(timed, "", _NO_CLOCK), "")
        halves = pc.split_pattern(cells, ":", max_splits=1)
        heads = pc.binary_join_element_wise(pc.list_element(halves, 0), pc.if_else(timed, ":", ""), "")
        self._head, self._tail = _Parts(heads, _HEAD), _Parts(pc.list_element(halves, 1), _TAIL)

    def dates(self) -> list[str]:
        return list(self._head.texts("date").unique().to_pylist())

    def stamps(self, midnight: Callable[[str], int]) -> Stamps:
        """`midnight` reads a date, and gives `NO_TIME` for what is none."""
        head, tail = self._head, self._tail
        day, hour = head.each("date", midnight), head.each("hour")
        half = np.maximum(*(part.each("half", lambda text: _HALVES[text.lower()]) for part in (head, tail)))
        millis = tail.each("milli") + tail.each("fraction", _rounded_up)
        past_hour = 60_000 * tail.each("minute") + 1000 * tail.each("second") + millis
        sound = head.matched & tail.matched & (day != NO_TIME) & ((hour <= 12) | (half != _HALVES["a"]))
        sound &= (hour < 24) | ((hour == 24) & (past_hour == 0) & (half == 0))
        hour = np.where(half == 0, hour, hour % 12 + 12 * (half - 1))
        sign = tail.each("sign", lambda text: int(f"{text}1") if text else 0)
        offset = sign * (60 * tail.each("hours") + tail.each("minutes"))
        offset[(sign == 0) & (tail.each("utc", len) == 0)] = NO_OFFSET
        return Stamps(np.where(sound, day + 3_600_000 * hour + past_hour, NO_TIME), offset.astype(np.int16))


def _rounded_up(fraction: str) -> int:
    """Give a fraction of a second in milliseconds, so that no reading moves into an earlier row."""
    return -(-int(fraction[:9].ljust(9, "0")) // 1_000_000)


@lru_cache(maxsize=20_000)
def read_date(text: str) -> dict[DateOrder, int]:
    """Give the date's midnight in milliseconds, under each order that makes it a date."""
    parts = [part if part.isdigit() else part[:3] for part in re.findall(r"[0-9]+|[a-z]+", text.lower())]
    plain = " ".join(part for part in parts if part not in _WEEKDAYS)
    days = {}
    for order, patterns in _SPELLINGS.items() if len(parts) > 2 or len(plain) == 8 else ():
        for pattern in (each for each in patterns if ("%b" in each) != plain.replace(" ", "").isdigit()):
            with suppress(ValueError):
                days[order] = int(datetime.strptime(plain, pattern).replace(tzinfo=UTC).timestamp()) * 1000
                break
    return days


def runs_through_midnight(times: Times) -> bool:
    """Say whether sorted times go from one day to the next in an ordinary step.

    Under the wrong order of day and month, each midnight is a jump of a month or a year.
    """
    steps, new_day = np.diff(times), np.diff(times // DAY) > 0
    if new_day.all():
        return False
    return bool((steps[new_day] <= min(max(3 * np.median(steps[~new_day]), DAY / 24), DAY - 1)).any())
