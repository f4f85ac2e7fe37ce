"""A history as a DataFrame: aware times for its index, a column for each tag, and NaN for a bad reading."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from softgauge.config import Config
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import Options
from softgauge_connectors.reading import Series
from softgauge_connectors.settings import suggest
from softgauge_models.arrays import Bools, Floats

log = logging.getLogger(__name__)

_NOT_READ = np.uint64(0x7FF8_0000_0000_07A2)
"""The bits of the NaN that fills a cell where another tag was read and this one was not, as R marks its NA.
Selecting and copying keep them. Where they are lost the cell counts as a bad reading, which is safe."""

FilePath = str | PathLike[str]


def read_history(files: FilePath | Sequence[FilePath], config: Config, **options: Any) -> pd.DataFrame:
    """Read the config's tags from historian exports, with times in the plant's zone.

    `options` are the command line's for reading files, such as `dates="day-first"`.
    """
    from softgauge.library.exports import read_tags  # the client has no use for the file readers

    paths = [Path(files)] if isinstance(files, str | PathLike) else [Path(each) for each in files]
    for name in options.keys() - vars(Options()):
        raise InputError(f"there is no option {name!r}; {suggest(name, vars(Options()))}")
    readings = read_tags(config, paths, Options(**options), log.info)
    times = np.unique(np.concatenate([series.time for series in readings.values()]))
    table = np.full((len(readings), len(times)), _NOT_READ).view(np.float64)
    for column, (tag, series) in zip(table, readings.items(), strict=True):
        believed = series.good | (not config.tags[tag].status)
        column[times.searchsorted(series.time)] = np.where(believed, series.value, np.nan)
    index = pd.to_datetime(times, unit="ms", utc=True).tz_convert(config.plant.timezone).rename("time")
    return pd.DataFrame(table.T, index, list(readings))


def was_read(values: Floats) -> Bools:
    read: Bools = values.view(np.uint64) != _NOT_READ
    return read


def to_series(
    history: pd.DataFrame, needed: Iterable[str], optional: Iterable[str] = ()
) -> dict[str, Series]:
    """Give the named columns as readings, or say what is wrong with the frame."""
    if not isinstance(history, pd.DataFrame) or not isinstance(index := history.index, pd.DatetimeIndex):
        raise InputError("the history must be a DataFrame whose index is its times; use set_index")
    if index.tz is None:
        raise InputError("the history's times are naive, with no time zone; give them one with tz_localize")
    if index.hasnans:
        raise InputError(f"the history's row {int(index.isna().argmax())} has no time; drop it")
    times = -(-index.as_unit("ns").to_numpy("int64") // 1_000_000)
    if len(back := np.flatnonzero(np.diff(times) <= 0)):
        later, earlier = index[back[0] + 1], index[back[0]]
        raise InputError(f"time goes back or repeats: {later} follows {earlier}; sort it, and drop repeats")
    readings = {}
    for tag in dict.fromkeys((*needed, *(tag for tag in optional if tag in history.columns))):
        values = _column(history, tag)
        read, good = was_read(values), np.isfinite(values)
        readings[tag] = Series(times[read], np.where(good, values, np.nan)[read], good[read])
    return readings


def sensor_readings(config: Config, names: Sequence[str], history: pd.DataFrame) -> Mapping[str, Series]:
    """Give what some sensors read. A maintenance tag may be left out, as it may from a file."""
    return to_series(
        history, [tag for name in names for tag in config.meters(config.sensors[name].read_tags)], config.tags
    )


def _column(history: pd.DataFrame, tag: str) -> Floats:
    if (count := int((history.columns == tag).sum())) != 1:
        known = suggest(tag, map(str, history.columns))
        raise InputError(
            f"the history has {count} columns {tag!r}"
            if count
            else f"the history has no column {tag!r}; {known}"
        )
    column = history[tag]
    try:
        return (
            column.to_numpy() if column.dtype == np.float64 else column.to_numpy(np.float64, na_value=np.nan)
        )
    except (TypeError, ValueError):
        raise InputError(
            f"the column {tag!r} holds something other than numbers; use NaN for a bad reading"
        ) from None
