"""From a file's own clock to UTC, through clock changes."""

from collections.abc import Callable
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Mask
from softgauge_connectors.history.report import ImportReport
from softgauge_connectors.history.times.stamps import DAY, NO_TIME, Times
from softgauge_connectors.times import iso


def to_utc(clock: Times, zone: ZoneInfo, place: Callable[[int], str], report: ImportReport) -> Times:
    """Convert times that stand in the order of logging, which tells the two passes of a repeated hour."""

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
        passes = np.sort(
            [convert(clock[rows], np.full(len(rows), summer)) for summer in (True, False)], axis=0
        )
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


def as_written(clock: Times, place: Callable[[int], str], report: ImportReport) -> Times:
    """With no zone to go by, keep the second pass of what looks like a repeated hour, a millisecond on."""
    small_hours = np.flatnonzero((clock // DAY % 7 == 3) & (clock % DAY < DAY // 6))  # on Sundays
    month = clock[small_hours].view("datetime64[ms]").astype("datetime64[M]").view(np.int64) % 12 + 1
    times = clock.copy()
    for rows in _by_night(clock, small_hours[np.isin(month, (4, 10, 11))]):
        again = rows[pd.Index(clock[rows]).duplicated()]
        if len(again) and np.ptp(clock[again]) < 3_600_000:
            times[again] += 1
            report.add(
                "Repeated as by a clock change; give --timezone to place them", len(again), place(again[0])
            )
    return times


def _by_night(clock: Times, rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    nights = (clock[rows] + DAY // 2) // DAY
    return [rows[nights == night] for night in np.unique(nights)]


def _second_pass(clock: Times) -> Mask:
    """It starts where the clock steps back; in a file sorted by the clock, it is each time's second row."""
    steps = np.diff(clock, prepend=clock[0] - 1)
    return np.asarray(np.logical_or.accumulate(steps < 0) if (steps < 0).any() else steps == 0)
