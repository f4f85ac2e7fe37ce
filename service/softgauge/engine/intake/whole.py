"""Check a whole history at once, for whoever wants a sensor's rows and not its forecasts."""

from collections.abc import Mapping, Sequence

import numpy as np

from softgauge.config import Config
from softgauge.engine.intake.intake import CheckedRows, Intake
from softgauge.engine.intake.running import PAUSED
from softgauge.engine.recording import measurements
from softgauge.maintenance import MaintenanceEvent
from softgauge.reasons import Reason
from softgauge_connectors.reading import Series

LONGEST_GAP = 512
"""Rows kept of a gap: more than any horizon, so that no row is taken for the truth of one across it."""
_FAULTS = {
    Reason.FROZEN: "frozen",
    Reason.OUT_OF_RANGE: "outside its range",
    Reason.BAD_STATUS: "marked bad",
    Reason.MAINTENANCE: "out of service",
}


def check_whole(
    config: Config,
    name: str,
    readings: Mapping[str, Series],
    until: int,
    events: Sequence[MaintenanceEvent] = (),
) -> CheckedRows:
    intake = Intake(config, name, LONGEST_GAP)
    intake.events = [event for event in events if event.kind == "outage" and event.subject in intake.columns]
    meters = config.meters(intake.columns[:1])
    for column, tag in enumerate(intake.columns):
        if tag in readings:
            intake.grid.add_series(column, measurements(readings[tag]) if tag in meters else readings[tag])
    return intake.close(until)


def why_unfit(rows: CheckedRows, target: str) -> str | None:
    """Name the fault that the target has for most of the time that the plant runs, if there is one."""
    faults = rows.faults[rows.state < PAUSED, 0]
    faults = faults[faults != Reason.STALE]
    for reason, words in _FAULTS.items():
        if len(faults) and (share := np.mean(faults == reason)) > 0.5:
            return f"{target} is {words} for {100 * share:.0f} % of the running time"
    return None
