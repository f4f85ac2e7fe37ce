"""Times that are numbers: a spreadsheet's days, or seconds and their thousandths since 1970."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.times.stamps import DAY, LATEST, NO_OFFSET, Stamps

_EARLIEST = 7305 * DAY
"""From 1990 to 2100, no number can be read as two kinds of time."""
_EPOCH_UNITS = (1000, 1, 1e-3, 1e-6)
_SPREADSHEET_1970 = 25_569
_NUMBER = r"^[0-9]+([.,][0-9]*)?([eE]\+?[0-9]{1,2})?$"


def is_packed(cell: str) -> bool:
    """Recognise digits that spell a date, such as 20260301 or 20260301083000."""
    return re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?", cell) is not None


def is_numeric_time(cell: str) -> bool:
    if not re.match(_NUMBER, cell):
        return False
    number = float(cell.replace(",", "."))
    times = [(number - _SPREADSHEET_1970) * DAY, *(number * unit for unit in _EPOCH_UNITS)]
    return is_packed(cell) or any(_EARLIEST <= time < LATEST for time in times)


def read_numeric(cells: pa.Array, epoch: str | None = None) -> Stamps:
    cells = pc.replace_substring(pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, "nan"), ",", ".")
    number = np.minimum(cells.cast(pa.float64()).to_numpy(), 1e20)
    if epoch:
        return _since(epoch, number)
    clock = exact = (number - _SPREADSHEET_1970) * DAY
    if (is_days := (exact >= _EARLIEST) & (exact < LATEST)).any():
        # Days are rounded when saved, so take the whole minute or second that they stand for.
        decimals = pc.max(pc.utf8_length(pc.replace_substring_regex(cells, r"^\d+\.?|[eE].*", ""))).as_py()
        slack = max(0.51 * DAY * 0.1**decimals, 1)
        for step in (1, 1000, 60_000):
            whole = np.round(exact / step) * step
            clock = np.where(abs(whole - exact) <= slack, whole, clock)
    clock, offset = np.where(is_days, clock, 0), np.full(len(number), NO_OFFSET, np.int16)
    for unit in _EPOCH_UNITS:
        fits = (number * unit >= _EARLIEST) & (number * unit < LATEST)
        clock[fits], offset[fits] = np.ceil(np.round(number[fits] * unit, 2)), 0
    return Stamps(clock.astype(np.int64), offset)


def _since(epoch: str, number: NDArray[np.float64]) -> Stamps:
    try:
        start = datetime.fromisoformat(epoch.partition(" since ")[2])
    except ValueError as error:
        raise InputError(f"--epoch: {error}") from None
    seconds = number * timedelta(**{epoch.split()[0]: 1}).total_seconds()
    seconds += start.replace(tzinfo=start.tzinfo or UTC).timestamp()
    clock = np.nan_to_num(1000 * seconds).clip(0, LATEST).round().astype(np.int64)
    return Stamps.all_with(clock, 0 if start.tzinfo else NO_OFFSET)
