"""Times that are spelled out, such as `6/20/2018 3:45 PM` or `2026年3月1日 08:00:00+08:00`."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softgauge_connectors.history.files.table import as_mask
from softgauge_connectors.history.times.stamps import NO_OFFSET, NO_TIME, OFFSET, Stamps, Times

_HEAD = r"^(?P<date>.*?)(?:[ T,_-]*(?P<half>[上下]午)? ?(?P<hour>\d\d?):)?$"
_TAIL = (
    r"(?i)^(?:(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+)|:(?P<milli>\d{3}))?)?"
    rf"[ \x{{202f}}]?(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<utc>Z|UTC|GMT)? ?(?:{OFFSET})?|~)$"
)
_HALVES = {"": 0, "a": 1, "p": 2, "上午": 1, "下午": 2}
_NO_CLOCK = ":~"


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
        half = np.maximum(head.each("half", _half), tail.each("half", _half))
        millis = tail.each("milli") + tail.each("fraction", _rounded_up)
        past_hour = 60_000 * tail.each("minute") + 1000 * tail.each("second") + millis
        sound = head.matched & tail.matched & (day != NO_TIME) & ((hour <= 12) | (half != _HALVES["a"]))
        sound &= (hour < 24) | ((hour == 24) & (past_hour == 0) & (half == 0))
        hour = np.where(half == 0, hour, hour % 12 + 12 * (half - 1))
        sign = tail.each("sign", lambda text: int(f"{text}1") if text else 0)
        offset = sign * (60 * tail.each("hours") + tail.each("minutes"))
        offset[(sign == 0) & (tail.each("utc", len) == 0)] = NO_OFFSET
        return Stamps(np.where(sound, day + 3_600_000 * hour + past_hour, NO_TIME), offset.astype(np.int16))


def _half(text: str) -> int:
    return _HALVES[text.lower()]


def _rounded_up(fraction: str) -> int:
    """Give a fraction of a second in milliseconds, so that no reading moves into an earlier row."""
    return -(-int(fraction[:9].ljust(9, "0")) // 1_000_000)
