"""Work out the tags that have a formula, row by row, from the other tags' means."""

from collections.abc import Sequence

import numpy as np

from softgauge.config import Config
from softgauge.engine.intake.grid import GridRows
from softgauge.reasons import Reason
from softgauge_models.arrays import Bools, Ints, kernel


class Formulas:
    """A computed tag has the fault of its first faulty ingredient. No finite result is a bad reading."""

    def __init__(self, config: Config, columns: Sequence[str], period: int) -> None:
        self._columns = {tag: column for column, tag in enumerate(columns)}
        # An ingredient has fewer ingredients than whatever is made of it, and so is worked out first.
        ordered = sorted(columns, key=lambda tag: len(config.ingredients([tag])))
        self._computed = [
            (self._columns[tag], formula, config.tags[tag].bounds)
            for tag in ordered
            if (formula := config.tags[tag].parsed_formula)
        ]
        meters = (tag for tag in config.meters(columns[:1]) if config.tags[tag].frozen is not False)
        self._meters = np.array([self._columns[tag] for tag in meters], np.int64)
        self._unread = np.ones(len(self._meters), np.bool_)
        self._period, self._good_at = period, -np.inf

    def work_out(self, rows: GridRows) -> None:
        """Fill their cells. A computed target is read once all of its meters have been read anew."""
        for column, formula, (low, high) in self._computed:
            parts = [self._columns[tag] for tag in formula.tags]
            value = formula.evaluate(dict(zip(formula.tags, rows.table.T[parts], strict=True)))
            faults = np.where(np.isnan(value), Reason.BAD_STATUS.value, 0)
            faults[(value < low) | (value > high)] = Reason.OUT_OF_RANGE
            rows.table[:, column], rows.faults[:, column] = np.where(faults, np.nan, value), faults
            rows.read[:, column] = rows.read[:, parts].any(axis=1)
            if column == 0:
                _all_read(rows.read, self._meters, self._unread)
                self._age(rows)
            self._inherit(rows, column, parts)

    def spoil(self, rows: GridRows) -> Bools:
        """Pass on what has since been masked in the ingredients. Mark where that hit the target."""
        spoiled = np.zeros(len(rows.stamps), np.bool_)
        for column, formula, _ in self._computed:
            masked = self._inherit(rows, column, [self._columns[tag] for tag in formula.tags])
            spoiled = spoiled if column else masked
        return spoiled

    def _age(self, rows: GridRows) -> None:
        good = np.where(rows.read[:, 0] & (rows.faults[:, 0] == 0), rows.stamps, -np.inf)
        newest = np.maximum.accumulate(np.append(self._good_at, good))
        self._good_at, age = newest[-1], (rows.stamps - newest[1:]) * self._period / 1000
        rows.age[:] = np.where(np.isfinite(age), age, np.nan)

    def _inherit(self, rows: GridRows, column: int, parts: list[int]) -> Bools:
        missing = np.isnan(rows.table[:, parts])
        masked = np.asarray(missing.any(axis=1))
        faults = rows.faults[:, parts][np.arange(len(missing)), missing.argmax(axis=1)]
        rows.table[masked, column], rows.faults[masked, column] = np.nan, faults[masked]
        return masked


@kernel
def _all_read(read: Bools, meters: Ints, unread: Bools) -> None:
    for row in range(len(read)):
        for k in range(len(meters)):
            unread[k] &= not read[row, meters[k]]
        read[row, 0] &= not unread.any()
        if read[row, 0]:
            unread[:] = True
