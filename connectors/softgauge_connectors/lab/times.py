"""Which columns of a laboratory's table say when a sample began, when it ended and when it was reported."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Batch, Table, as_text
from softgauge_connectors.history.options import Options, find_zone
from softgauge_connectors.history.patterns import TIME_NAME, TIMES, Kind, fold
from softgauge_connectors.history.report import quote
from softgauge_connectors.history.times.columns import TimeColumn
from softgauge_connectors.history.times.numeric import is_numeric_time
from softgauge_connectors.history.times.offsets import stated_offset
from softgauge_connectors.history.times.parse import TimeReader
from softgauge_connectors.history.times.sample import TableSample
from softgauge_connectors.history.times.stamps import DAY, NO_OFFSET, NO_TIME, Times

_ROLES = {
    "reported_at": r"report|approv|authori|releas|complet|enter|result|publish|freigabe|报告|报出|审核|发布",
    "sampled_until": r"until|(?<![a-z])(end|ende|to|bis)(?![a-z])|stop|finish|结束|截止",
    "sampled_at": r"sampl|collect|taken|start|begin|from|probe|muestr|采样|取样|开始",
}
"""What a heading of each says. The first that fits counts, so `Sample end` is an end."""


@dataclass(frozen=True)
class SampleTimes:
    """One column of times for each row: in UTC, or `NO_TIME`."""

    time: Times
    clock: Times
    """As they are written."""
    cells: list[str]


def find_roles(table: Table, sample: TableSample, names: list[str]) -> dict[str, TimeColumn]:
    """Give the columns under the keys of `_ROLES`. There is always a `sampled_at`."""
    found: dict[str | None, list[tuple[str, TimeColumn]]] = {}
    for name, column in _time_columns(sample, names):
        role = next((role for role, words in _ROLES.items() if re.search(words, fold(name))), None)
        found.setdefault(role, []).append((name, column))
    unnamed = found.pop(None, [])
    found.setdefault("sampled_at", unnamed or (found.pop("reported_at", []) if len(found) == 1 else []))
    if len(found["sampled_at"]) != 1:
        choice = " or ".join(quote(name) for name, _ in found["sampled_at"][:4]) or "none"
        raise InputError(
            f"{table.name}: cannot tell which column has the sampling times ({choice}); head it sampled_at, "
            "and the time of the report reported_at"
        )
    # Of several steps in a report's approval, the last is when the plant heard.
    return {str(role): columns[-1][1] for role, columns in found.items()}


def read_times(
    table: Table, body: Batch, roles: dict[str, TimeColumn], options: Options
) -> dict[str, SampleTimes]:
    def cells() -> Iterator[pa.Array]:
        return (as_text(column.cells(body)) for column in roles.values())

    reader, read = TimeReader(table, options, cells), {}
    for role in sorted(roles, key=lambda role: role != "sampled_at"):
        column, (clock, offset) = roles[role], reader.read(body, roles[role])
        if role == "sampled_at":
            start = clock
        elif column.date == roles["sampled_at"].date:  # a time of day that is earlier lies past midnight
            clock = clock + DAY * ((clock != NO_TIME) & (clock < start))
        time, local = clock - 60_000 * offset.astype(np.int64), (offset == NO_OFFSET) | (clock == NO_TIME)
        placed = pd.DatetimeIndex(clock[local].view("datetime64[ms]"))
        placed = placed.tz_localize(find_zone(options.timezone or "UTC"), ambiguous="NaT", nonexistent="NaT")
        time[local] = placed.tz_convert(None).to_numpy("datetime64[ms]").view(np.int64)
        read[role] = SampleTimes(time, clock, as_text(column.cells(body)).to_pylist())
    return read


def _time_columns(sample: TableSample, names: list[str]) -> Iterator[tuple[str, TimeColumn]]:
    """A time of day goes with the nearest date on its left, or else with the first on its right."""

    def counted(column: int) -> bool:
        headed = (
            TIME_NAME.fullmatch(names[column]) or fold(names[column]) in _ROLES or column == sample.anchor
        )
        return (
            bool(headed) and sample.kinds[column] is Kind.NUMBER and is_numeric_time(sample.filled[column][0])
        )

    every = range(len(names))
    clocks = [c for c in every if sample.kinds[c] is Kind.CLOCK]
    dates = [c for c in every if c not in clocks and (sample.kinds[c] in TIMES or counted(c))]
    owners = {clock: max((c for c in dates if c < clock), default=dates[0]) for clock in clocks if dates}
    for clock, date in owners.items():
        named = any(re.search(words, fold(names[clock])) for words in _ROLES.values())
        yield (
            names[clock if named else date],
            TimeColumn(date, clock, False, stated_offset(sample, clock), None),
        )
    unused = [c for c in every if sample.kinds[c] is Kind.BLANK and fold(names[c]) in _ROLES]
    for column in sorted({*dates, *unused} - {*owners.values()}):
        yield names[column], TimeColumn(column, None, counted(column), stated_offset(sample, column), None)
