"""Laboratory results as a DataFrame: `sampled_at`, `value`, `sampled_until` and `reported_at`."""

import logging
from collections.abc import Sequence

import pandas as pd

from softgauge.config import Config
from softgauge.engine.lab.results import LabResult
from softgauge.live.lab_files import LabFiles, read_lab_tables
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Batch, Table
from softgauge_connectors.history.options import Options
from softgauge_connectors.times import LATEST

log = logging.getLogger(__name__)


def lab_events(config: Config, names: Sequence[str], lab: pd.DataFrame | None) -> dict[str, list[LabResult]]:
    """Read the frame as its file would be read, and give each target's results. Its rows count from 1."""
    if lab is None:
        return {}
    if not isinstance(lab, pd.DataFrame):
        raise InputError("lab must be a DataFrame with the columns sampled_at, reported_at and value")
    lab = lab.reset_index() if isinstance(lab.index, pd.DatetimeIndex) else lab
    for name in lab.select_dtypes("datetime").dropna(axis=1, how="all"):
        raise InputError(f"lab's {name!r} is naive, with no time zone; give it one with dt.tz_localize")
    rows = [[*map(str, lab.columns)], *([*map(_cell, row)] for row in lab.itertuples(index=False))]
    table, files = (
        Table("lab", "a DataFrame", lambda: iter([Batch.of_rows(range(len(rows)), rows)])),
        LabFiles(),
    )
    options = Options(timezone=config.plant.timezone, decimal="point")
    read_lab_tables(config, names, "lab", [table], options, LATEST, files)
    files.require_dated()
    log.log(logging.WARNING if files.skipped else logging.INFO, "%s", "\n".join(files.lines()))
    return files.results


def _cell(cell: object) -> str:
    if pd.isna(cell):
        return ""
    return cell.isoformat() if isinstance(cell, pd.Timestamp) else str(cell)
