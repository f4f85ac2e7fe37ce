"""From readings to checked rows."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from softgauge.config import Config
from softgauge.engine.intake.checks import Checks
from softgauge.engine.intake.formulas import Formulas
from softgauge.engine.intake.grid import Grid, GridRows
from softgauge.engine.intake.running import PAUSED, RUNNING, Running
from softgauge.maintenance import MaintenanceEvent
from softgauge.reasons import Reason
from softgauge_models.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class CheckedRows:
    """Checked rows. See `GridRows` and `Phases` for the fields that come from them."""

    stamps: Ints
    table: Floats
    """NaN where a value failed a check. The target is NaN too while the plant is stopped."""
    faults: Ints
    measured: Floats
    """The target as its meter read it, stopped or not, before the spike and frozen checks."""
    age: Floats
    """Seconds since the target's last reading that was believed."""
    state: Ints
    culprit: Ints
    running_for: Ints
    usable: Bools
    """Where a forecast can be made."""
    settling: Bools
    learnable: Bools
    fresh: Bools
    """Where `measured` is a new measurement of the running plant, masked as a spike or not. A held value may
    be an origin, but only a measurement is truth."""
    returned: Bools
    """Where it is the meter that settles, after a gap in its readings, and not the plant after a start."""

    def __len__(self) -> int:
        return len(self.stamps)

    def __getitem__(self, span: slice) -> "CheckedRows":
        if span.indices(len(self))[:2] == (0, len(self)):
            return self
        return CheckedRows(*(getattr(self, field.name)[span] for field in fields(self)))


class Intake:
    def __init__(self, config: Config, sensor: str, longest_gap: int) -> None:
        settings = config.sensors[sensor]
        self.columns = config.columns(sensor)
        tags = [config.tags[name] for name in self.columns]
        self.grid = Grid(tags, settings.period, longest_gap)
        self.events: list[MaintenanceEvent] = []
        """Outages and recalibrations of its columns."""
        self._running = Running(settings, self.columns)
        self._formulas = Formulas(config, self.columns, settings.period)
        control = settings.control
        behind = config.ingredients(
            (settings.target, *settings.inputs, *(control.tags[:1] if control else ()))
        )
        self._checks = Checks(
            settings, dict(zip(self.columns, tags, strict=True)), self._running.carry_on, behind
        )
        self._after_recalibration = self._running.settle + settings.steps
        self._believed_at = np.nan
        self._switched_off: dict[int, bool] = {}
        self._switches = [
            (column, self.columns.index(tag.maintenance))
            for column, tag in enumerate(tags)
            if tag.maintenance in self.columns
        ]

    def close(self, until: int) -> CheckedRows:
        cells = self.grid.close(until)
        stamps, table, faults = cells.stamps, cells.table, cells.faults
        self._formulas.work_out(cells)
        for column, out in self._out_of_service(stamps, table):
            table[out, column], faults[out, column] = np.nan, Reason.MAINTENANCE
        self._formulas.spoil(cells)
        phases = self._running.phases(table)
        running = phases.state < PAUSED
        measured = table[:, 0].copy()
        table[~running, 0] = np.nan
        fresh, suspect = self._checks.apply(cells, running)
        fresh &= ~self._formulas.spoil(cells)
        usable, settling = self._running.settling(table, phases.state)
        returned = settling & (phases.running_for > 2 * self._running.settle) & ~np.isnan(table[:, 0])
        for event in self.events:
            if event.kind == "recalibration" and (
                rows := self._during(event, self._after_recalibration, stamps)
            ):
                settling[rows] = True
        learnable = (phases.state == RUNNING) & ~(settling | suspect | np.isnan(table[:, 0]))
        return CheckedRows(
            stamps,
            table,
            faults,
            measured,
            self._age(cells, fresh),
            phases.state,
            phases.culprit,
            phases.running_for,
            usable,
            settling,
            learnable,
            fresh,
            returned,
        )

    def _age(self, cells: GridRows, fresh: Bools) -> Floats:
        """A frozen value or a spike is no reading, so the age counts on from the last measurement."""
        seconds, masked = cells.stamps * (self.grid.period / 1000), disbelieved(cells.faults[:, 0])
        read_at = np.append(self._believed_at, np.where(fresh & ~masked, seconds - cells.age, np.nan))
        believed_at = np.fmax.accumulate(read_at)
        self._believed_at = believed_at[-1]
        return np.where(masked, (seconds - believed_at[1:]).round(3), cells.age)

    def _out_of_service(self, stamps: Ints, table: Floats) -> Iterator[tuple[int, Bools | slice]]:
        for column, switch in self._switches:
            # A switch that cannot be read stays as it was.
            states = np.append(self._switched_off.get(column, False), table[:, switch])
            off = states[np.maximum.accumulate(np.arange(len(states)) * ~np.isnan(states))] != 0
            self._switched_off[column] = bool(off[-1])
            yield column, off[1:]
        for event in self.events:
            if event.kind == "outage" and (rows := self._during(event, 0, stamps)):
                yield self.columns.index(event.subject), rows

    def _during(self, event: MaintenanceEvent, longer: int, stamps: Ints) -> slice | None:
        """Give the rows that hold readings from a mark's span, and `longer` more."""
        first, last = event.stamps(self.grid.period)
        if not len(stamps) or last + longer < stamps[0]:
            return None
        return slice(*stamps.searchsorted((first, last + longer + 1)))


def disbelieved(faults: Ints) -> Bools:
    """Mark the values that came with a good status, and were masked as frozen or as a spike."""
    masked: Bools = (faults == Reason.FROZEN.value) | (faults == Reason.SPIKE.value)
    return masked
