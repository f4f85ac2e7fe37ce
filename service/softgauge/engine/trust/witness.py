"""The inputs as a witness of the meter: keeps a sensor's reference, and sets each row beside it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.buffer import BufferedRows
from softgauge.engine.control.loop import Loop
from softgauge_models.arrays import Bools, Floats
from softgauge_models.consistency.fitting import fit_reference
from softgauge_models.consistency.reference import Reference, largest_leap, leaps
from softgauge_models.control.response import Response

CONTROL = "control"
MISSING = 5
"""There is no verdict while an input has lately been missing for more rows than this."""
FURTHER = 1.25
"""A leap is doubted at this many times the largest in the history. Sound plants often set narrow records."""
SLOWEST_ANSWER = 30
"""Rows after the dead time within which the meter shows enough of a leap to judge it."""
OWN_MOVES = 3
"""The control input may leap by this many of the advice's largest moves, whatever its history."""


@dataclass(frozen=True)
class Leap:
    """An input has moved further than it ever has, and by enough to matter."""

    row: int
    key: str
    size: float
    wait: int
    """Rows until the meter has answered."""
    effect: float
    """What the meter should have done by then."""


@dataclass(frozen=True)
class Testimony:
    """What the inputs say of some rows. All is NaN where an input that the reference needs is missing."""

    expected: Floats
    ahead: Floats
    """What they expect when a move made now has had its effect, if there is none."""
    control: Floats
    """The control input's part of `expected`."""
    leaps: list[Leap]


class Witness:
    def __init__(self, settings: SensorSettings, columns: tuple[str, ...]) -> None:
        self._settings, self._columns = settings, columns
        self.columns = {str(column): column for column in range(1, 1 + len(settings.inputs))}
        """The watched columns by their keys, which outlast a renamed tag and a new running condition."""
        if settings.control:
            self.columns[CONTROL] = columns.index(settings.control.input)
        self.reference: Reference | None = None
        self._largest_leaps: dict[str, float] = {}
        self._shifts: list[tuple[int, float]] = []
        """Each accepted change of level: its stamp and size."""

    def fit(self, rows: BufferedRows, loop: Loop | None) -> None:
        table, control = _running(rows, len(rows)), self._settings.control
        self._shifts = [(stamp, by) for stamp, by in self._shifts if len(rows) and stamp > rows.stamps[0]]
        for stamp, by in self._shifts:
            table[: rows.stamps.searchsorted(stamp), 0] += by
        columns, effect = list(range(1, 1 + len(self._settings.inputs))), None
        if control and loop and loop.response:
            columns = [column for column in columns if loop.is_disturbance(self._columns[column])]
            effect = loop.effect(rows.last(len(rows) + loop.lookback - 1), len(rows), 0)
        truths = rows.learnable & rows.measured
        self.reference = fit_reference(
            table, truths, columns, None if effect is None else effect[:, 0], self._settings.steps
        )
        table[np.isnan(table[:, 0])] = np.nan
        self._largest_leaps = {key: largest_leap(table[:, column]) for key, column in self.columns.items()}
        if control:
            self._largest_leaps[CONTROL] = max(self._largest_leaps[CONTROL], OWN_MOVES * control.max_move)

    def shift(self, stamp: int, by: float) -> None:
        """Take it that the level really changed at `stamp`."""
        assert self.reference
        self.reference = self.reference.shifted(by)
        self._shifts.append((stamp, by))

    def allow(self, key: str, leap: float) -> None:
        """Take a leap that the meter has borne out into the input's history."""
        self._largest_leaps[key] = abs(leap)

    @property
    def relies_on(self) -> Bools:
        """Mark the inputs without which a loop would be steered unwatched."""
        used = (
            [term.column for term in self.reference.terms]
            if self.reference and self._settings.control
            else []
        )
        return np.array([column + 1 in used for column in range(len(self._settings.inputs))], np.bool_)

    def testify(self, rows: BufferedRows, count: int, loop: Loop | None) -> Testimony:
        """Speak of the last `count` rows."""
        assert self.reference
        causes = [(str(term.column), term.response) for term in self.reference.terms]
        table = _running(rows, max(self.reference.lookback, 3) - 1 + count)
        control = np.zeros((count, 1))
        if loop and loop.response:
            causes.append((CONTROL, loop.response))
            effect = loop.effect(rows.last(loop.lookback - 1 + count), count, loop.aim)
            assert effect is not None
            control = effect
        expected, found = self.reference.expect(table, control), []
        for key, response in causes:
            wait = response.dead_time + min(int(2 * response.lag), SLOWEST_ANSWER) + MISSING + 1
            recent = (
                _running(rows, wait - 1 + count)
                if len(table) < wait - 1 + count
                else table[1 - wait - count :]
            )
            if (missing := np.isnan(recent[:, self.columns[key]])).any():
                expected[np.convolve(missing, np.ones(wait), "valid") > MISSING] = np.nan
            found += self._leaps(table[-count - 2 :], key, response, wait)
        return Testimony(expected[:, 0], expected[:, -1], control[:, 0], found)

    def stored(self) -> dict[str, Any]:
        reference = self.reference and self.reference.stored()
        return {"reference": reference, "largest_leaps": self._largest_leaps, "shifts": self._shifts}

    def restore(self, saved: dict[str, Any]) -> None:
        self.reference = saved["reference"] and Reference.restored(saved["reference"])
        self._largest_leaps, self._shifts = (
            saved["largest_leaps"],
            [(stamp, by) for stamp, by in saved["shifts"]],
        )

    def _leaps(self, table: Floats, key: str, response: Response, wait: int) -> list[Leap]:
        """Rows without the target do not count: a stopping plant's inputs leap."""
        assert self.reference
        sizes = leaps(np.where(np.isnan(table[:, 0]), np.nan, table[:, self.columns[key]]))
        far = np.flatnonzero(np.abs(sizes) > FURTHER * self._largest_leaps[key])
        if not len(far):
            return []
        answered = float(response.step(wait - MISSING)[-1])
        found = (
            Leap(row, key, size, wait, size * answered)
            for row, size in zip(far.tolist(), sizes[far].tolist(), strict=True)
        )
        return [leap for leap in found if abs(leap.size * response.gain) > self.reference.tolerance / 2]


def _running(rows: BufferedRows, count: int) -> Floats:
    """Give the last `count` rows, blank while the plant was stopped."""
    table, stopped = rows.last(count), rows.stopped[-count:]
    table[count - len(stopped) :][stopped] = np.nan
    return table
