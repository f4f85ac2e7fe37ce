"""From a file's own clock to UTC: clock changes, misdated rows, and time that runs backwards or leaps."""

from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Mask, Table
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.report import ImportReport
from softgauge_connectors.history.times.stamps import DAY, NO_TIME, Times
from softgauge_connectors.times import iso

MONTH = 27 * DAY


def to_utc(clock: Times, zone: ZoneInfo | None, place: Callable[[int], str], report: ImportReport) -> Times:
    """Convert times that stand in the order of logging, which tells the two passes of a repeated hour."""
    if zone is None:
        return _as_written(clock, place, report)

    def convert(times: Times, ambiguous: Mask | str) -> Times:
        index = pd.DatetimeIndex(times.view("datetime64[ms]"))
        aware = index.tz_localize(zone, ambiguous=ambiguous, nonexistent="NaT")  # type: ignore[arg-type]
        return np.array(aware.tz_convert(None).to_numpy("datetime64[ms]").view(np.int64))

    # Converting is slow, and a zone's offset changes only on a quarter hour.
    starts = np.flatnonzero(np.diff(clock // 900_000, prepend=-1))
    quarters = convert(clock[starts], "NaT")
    lengths = np.diff(starts, append=len(clock))
    times = clock + np.repeat(quarters - clock[starts], lengths)
    odd = np.flatnonzero(np.repeat(quarters == NO_TIME, lengths))
    for rows in _by_night(clock, odd):
        passes = np.sort([convert(clock[rows], np.full(len(rows), dst)) for dst in (True, False)], axis=0)
        if passes[0, 0] == NO_TIME:
            raise InputError(
                f"{place(rows[0])}: {iso(int(clock[rows[0]]))[:-1]} is skipped by the clocks of {zone}; "
                "if the historian keeps one offset all year, give it with --timezone, as UTC or Etc/GMT-1"
            )
        second = _second_pass(clock[rows])
        times[rows] = np.where(second, passes[1], passes[0])
        if not second.any():
            report.add("Taken as the first of an hour that the clocks repeat", len(rows), place(rows[0]))
    return times


def _as_written(clock: Times, place: Callable[[int], str], report: ImportReport) -> Times:
    """With no zone to go by, keep the second pass of what looks like a repeated hour, a millisecond on."""
    times = clock.copy()
    for rows in _by_night(clock, np.flatnonzero(may_repeat(clock))):
        again = rows[pd.Index(clock[rows]).duplicated()]
        if len(again) and np.ptp(clock[again]) < 3_600_000:
            times[again] += 1
            report.add("Repeated as by a clock change; give --timezone", len(again), place(again[0]))
    return times


def may_repeat(clock: Times) -> Mask:
    """Flag the small hours of Sundays in the months when clocks go back."""
    flags: Mask = (clock // DAY % 7 == 3) & (clock % DAY < DAY // 6)
    flags[flags] = pd.DatetimeIndex(clock[flags].view("datetime64[ms]")).month.isin((4, 10, 11))
    return flags


def _by_night(clock: Times, rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    nights = (clock[rows] + DAY // 2) // DAY
    return [rows[nights == night] for night in np.unique(nights)]


def _second_pass(clock: Times) -> Mask:
    """It starts where the clock steps back; in a file sorted by the clock, it is each time's second row."""
    steps = np.diff(clock, prepend=clock[0] - 1)
    return np.asarray(np.logical_or.accumulate(steps < 0) if (steps < 0).any() else steps == 0)


def mend(clock: Times, options: Options) -> Times:
    clock = _swap(clock) if options.swapped_dates else clock
    if options.day_starts:
        start = pd.Timedelta(f"{options.day_starts}:00") // pd.Timedelta(milliseconds=1)
        clock = clock - (clock % DAY - start) // DAY * DAY
    return clock


def _swap(clock: Times) -> Times:
    """Let day and month change places, where both could be either."""
    days = (clock // DAY).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    day, month = (days - months).astype(np.int64), months.astype(np.int64) % 12
    swapped = (months + (day - month)).astype("datetime64[D]").astype(np.int64) + month
    return np.where(day < 12, swapped * DAY + clock % DAY, clock)


def check_order(
    table: Table, clock: Times, time: Times, value: NDArray[Any], lines: NDArray[Any], *, strays: bool = False
) -> None:
    """Let through readings that are repeated, rows that fit in where they belong, and rows in no order.

    With `strays`, single rows may stand anywhere, and only a habit of misdating is refused.
    """

    def refuse(steps: Mask, cause: str) -> None:
        if steps.any():
            raise InputError(f"{table.at(lines[1:][steps][0])}: {cause}, or --trust-times if all is well")

    steps, new_date = np.diff(time), np.diff(clock // DAY) != 0
    if 2 * (abs(np.diff(_swap(clock))) >= MONTH).sum() < (leaps := abs(steps) >= MONTH).sum():
        refuse(leaps, "the date leaps as if day and month were swapped; give --swapped-dates")
    back = (steps < 0) & ~pd.DataFrame({"time": time, "value": value}).duplicated().to_numpy()[1:]
    night = back & ~new_date & (steps <= -DAY / 3)
    if back.sum() > max(len(steps) / 3, 2) and night.sum() < 0.75 * back.sum():
        return
    if night.sum() >= (max(2, 0.75 * back.sum()) if strays else 1):
        hours = clock[1:] % DAY
        start = min(hours[new_date & (hours > hours[night].max())], default=clock[0] % DAY)
        option = f"--day-starts {start // 3_600_000:02}:{start // 60_000 % 60:02}"
        refuse(night, f"the hour goes back under one date; if the night is under the old date give {option}")
    if strays:
        return
    usual = np.quantile(abs(steps), 0.25, method="lower")
    refuse(abs(steps) > max(100 * usual, 300 * DAY), "the time leaps by a year or so; mend the date")
    ordered, rows = np.unique(time, return_index=True)
    seams = np.diff(ordered)[np.diff(np.argsort(np.argsort(rows))) != 1]
    if (seams <= 0.6 * usual).sum() > back.sum() or (seams > max(20 * usual, DAY / 2)).any():
        refuse(back, "time runs backwards; if a series starts here give --series-column or --stacked")
