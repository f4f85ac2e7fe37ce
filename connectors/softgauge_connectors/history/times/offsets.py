"""Offsets from UTC that stand apart from their times: in the header, or in a column of their own."""

import re
from collections.abc import Iterator

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Table
from softgauge_connectors.history.patterns import Kind
from softgauge_connectors.history.times.sample import TableSample
from softgauge_connectors.history.times.stamps import NO_OFFSET, OFFSET

_ZONE = rf"(?i)(?<!Etc/)(UTC|GMT)(?!(?!time|date)[a-z]) ?({OFFSET})?"
"""`Etc/GMT-1` is a zone's name, whose sign runs the other way."""
_REGION = re.compile(r"(Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Etc)(/[A-Z][\w+-]+)+")
_TITLE = re.compile(r"(?i)\W*(time ?zone|时区|(all )?time(stamp)?s( are)? in)\W+(?P<zone>\S+( ?[-+][\d:]+)?)")
_CLOCK = re.compile(r"(?<![-+\d])\d\d?:\d\d")
_SPELLED = re.compile(rf"(?i)Z|((UTC|GMT) ?|(?=[-+]\d\d?:|[-+][01]\d{{3}}$))({OFFSET})?")
_HOURS = re.compile(r"[-+]?(0?\d|1[0-4])([.,](0+|50*|750*))?(e0)?")
_NAME = re.compile(r"(?i)(utc|gmt|tz)[ _]?offset|time[ _]?zone|时区")


def stated_offset(sample: TableSample, column: int) -> int:
    """Give what the header says of a column of times, as in `Time (UTC)`."""
    matches = (re.search(_ZONE, text) for text in _about_times(sample, column))
    return next(map(_minutes, filter(None, matches)), NO_OFFSET)


def check_named_zone(table: Table, sample: TableSample, column: int, given: str | None) -> None:
    """Refuse a header that names another zone than the one given."""
    for text in _about_times(sample, column):
        if (named := _REGION.search(text)) and given not in (None, named[0]) and not re.search(_ZONE, text):
            raise InputError(f"{table.name}: its header names another zone; give --timezone {named[0]}")


def _about_times(sample: TableSample, column: int) -> Iterator[str]:
    """Give what stands over the times, and titles that state a zone, but not when the file was saved."""
    for row in reversed(sample.header):
        cell, alone = row[column], sum(map(bool, row.cells)) == 1
        if title := _TITLE.fullmatch(" ".join(row.cells).strip()):
            yield title["zone"]
        elif re.fullmatch(_ZONE, cell.strip("()[]")) or not (alone or _CLOCK.search(cell)):
            yield cell


def holds_offsets(sample: TableSample, column: int) -> bool:
    """Bare numbers count only under a fitting name, since a meter's offset is a tag."""
    cells, kind = sample.filled[column], sample.kinds[column]
    names = [row[column] for row in sample.header if sum(map(bool, row.cells)) > 2]
    if kind not in (Kind.TEXT, Kind.NUMBER):
        return False
    plain = kind is Kind.TEXT and set(cells) != {"Z"}
    may_spell = plain or any(name.lower() in ("offset", "zone", "tz") for name in names)
    return any(map(_NAME.match, names)) or (may_spell and all(map(_SPELLED.fullmatch, cells)))


def read_offset(cell: str) -> int | None:
    """Give `+08:00`, `-0500`, `UTC+8` or a number of hours in minutes; None for anything else."""
    if match := _SPELLED.fullmatch(cell):
        return _minutes(match)
    return round(60 * float(cell.replace(",", "."))) if _HOURS.fullmatch(cell) else None


def _minutes(match: re.Match[str]) -> int:
    minutes = 60 * int(match["hours"] or 0) + int(match["minutes"] or 0)
    return -minutes if match["sign"] == "-" else minutes
