"""How a history was recorded: as measured, or interpolated or compressed by a historian."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from softgauge_connectors.reading import Series
from softgauge_connectors.times import format_duration
from softgauge_models.consistency.interpolation import PIECE, interpolated

if TYPE_CHECKING:  # `inspect` has no config, and should start without one
    from softgauge.config import Config

RAW = 'export the recorded ("raw" or "archived") values, with compression off for it in the historian'
SAMPLED_PIECES = 12
"""A long series is judged on this many pieces, spread over it."""
UNEVEN = 0.5
"""Readings are compressed if this share of their gaps is over half as long again as the shortest tenth."""


def measurements(series: Series) -> Series:
    """Leave out the points that an export drew between real readings."""
    real = ~interpolated(series.time, series.value)
    return series if real.all() else Series(series.time[real], series.value[real], series.good[real])


def describe_recording(tag: str, series: Series) -> str | None:
    """Say if a tag's history is not what its instrument read, and how to get that."""
    if len(series) < 30:
        return None
    starts = np.linspace(0, max(len(series) - PIECE, 0), min(SAMPLED_PIECES, -(-len(series) // PIECE)))
    pieces = [slice(start, start + PIECE) for start in starts.astype(int).tolist()]
    drawn = np.mean([interpolated(series.time[p], series.value[p], compiled=False).mean() for p in pieces])
    if drawn:
        return f"{tag} is interpolated: {drawn:.0%} of its points are drawn between real readings; {RAW}"
    # Dropping repeats too finds a compressed tag that was exported on a grid, with its last value held.
    times = series.time[np.append(True, np.diff(series.value) != 0)]
    gaps, steps = np.diff(times), np.abs(np.diff(series.value))
    steps = steps[steps > 0]
    if len(steps) < 30:
        return None
    shortest, quanta = np.quantile(gaps, 0.1), steps / np.quantile(steps, 0.02)
    coarse = np.mean(np.abs(quanta - np.rint(quanta)) < 0.05) > 0.8 and np.median(quanta) < 4
    if np.mean(gaps > 1.5 * shortest) > UNEVEN and not coarse:
        every = format_duration(max(int(gaps.mean()) // 1000, 1) * 1000)
        return f"{tag} looks compressed: its values come at uneven times, about {every} apart; {RAW}"
    return None


def describe_recordings(readings: Mapping[str, Series]) -> list[str]:
    return [f"  {note}." for tag, series in readings.items() if (note := describe_recording(tag, series))]


def recording_notes(config: "Config", readings: Mapping[str, Series]) -> Iterator[tuple[str, str]]:
    """Give a note for each target and control input that is not as measured. Only measurements are truth."""
    sensors = [sensor for sensor in config.sensors.values() if not sensor.inferential]
    for tag in config.meters(
        [*(s.target for s in sensors), *(s.control.input for s in sensors if s.control)]
    ):
        if tag in readings and (note := describe_recording(tag, readings[tag])):
            yield tag, f"{note}. Only its real readings are learned from and scored."
