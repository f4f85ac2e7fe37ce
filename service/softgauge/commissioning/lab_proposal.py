"""Proposes a sensor from history and a file of laboratory results."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from softgauge.commissioning.draft import Draft, DraftTag
from softgauge.commissioning.leads import grid_period, latest
from softgauge.commissioning.proposal import correlation, describe_tag, find_running, guess_target
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.formats import open_tables
from softgauge_connectors.history.options import Options
from softgauge_connectors.lab.reader import LabRow, LabTable
from softgauge_connectors.lab.series import is_generic, plain
from softgauge_connectors.reading import Series
from softgauge_connectors.settings import suggest
from softgauge_connectors.times import format_duration

_MOST_INPUTS = 12
"""The estimate learns to ignore an input, but each costs it a few results."""
_DELAYS = (0, 2, 4, 8, 16, 32, 64, 128)
_FEWEST = 5


def read_samples(
    paths: Sequence[Path], options: Options, target: str | None
) -> tuple[str | None, list[LabRow]]:
    """Give the series that suits `target`, or None for a lone column of values, and its results."""
    sheets = [
        sheet
        for path in paths
        for table in open_tables(path, options)
        if (sheet := LabTable.open(table, options))
    ]
    series = list(dict.fromkeys(name for sheet in sheets for name in sheet.columns.examples()))
    if not series:
        raise InputError(f"{paths[0]}: found no rows with a sampling time and a result")
    chosen = next((name for name in series if plain(name) == plain(target or "") or is_generic(name)), None)
    if chosen is None and target and len(series) > 1:
        raise InputError(f"{paths[0]} has no results of {target!r}; {suggest(target, series)}")
    chosen = chosen or guess_target(series)
    rows = [row for sheet in sheets for row in sheet.rows([chosen], True) if isinstance(row, LabRow)]
    if len(rows) < _FEWEST:
        raise InputError(f"{paths[0]} has {len(rows)} results of {chosen!r}, too few to propose a sensor")
    return None if is_generic(chosen) else chosen, sorted(rows, key=lambda row: row.sampled_until)


def lab_table(column: str | None, samples: Sequence[LabRow]) -> dict[str, object]:
    """Where the file has no reporting times, the time between samples is a safe guess at the delay."""
    table: dict[str, object] = {"column": column} if column else {}
    if any(row.reported_at is None for row in samples):
        gaps = np.diff(np.unique([row.sampled_until for row in samples]))
        table["delay"] = format_duration(int(np.median(gaps)) if len(gaps) else 0)
    return table


def propose_inferential(
    series: Mapping[str, Series], units: Mapping[str, str], target: str, samples: Sequence[LabRow]
) -> Draft:
    usable = {tag: each for tag, each in series.items() if tag != target and each.good.sum() > 1}
    fullest = max(usable.values(), key=len, default=None)
    period = grid_period(fullest) if fullest else 60_000
    times = np.array([(row.sampled_at + row.sampled_until) // 2 for row in samples])
    values = np.array([row.value for row in samples])
    ranks = values.argsort().argsort().astype(float)  # which a slipped decimal point cannot sway
    read = {tag: latest(each, times) for tag, each in usable.items()}
    usable = {
        tag: usable[tag] for tag, row in read.items() if np.isfinite(row).sum() >= _FEWEST and np.nanstd(row)
    }
    if not (fullest and usable):
        raise InputError("no tag was read while the samples were taken; check the two files' spans and zones")
    always = fullest.time[:: 1 + len(fullest) // 50_000]
    _, stops = find_running(
        {tag: latest(each, always) for tag, each in usable.items()}, np.zeros(len(always))
    )
    # Nobody samples a plant that stands.
    running = stops if stops and (read[stops[0]] <= stops[1]).mean() < 0.03 else None
    links = {}
    for tag, each in usable.items():
        tried = {rows * period: correlation(latest(each, times - rows * period), ranks) for rows in _DELAYS}
        links[tag] = max(tried.values(), key=abs)
    best = sorted(links, key=lambda tag: -abs(links[tag]))[:_MOST_INPUTS]
    inputs = {tag: f"correlates with the results at up to {links[tag]:+.2f}" for tag in best}
    tags = {tag: describe_tag(tag, each, units.get(tag, ""), period, False) for tag, each in series.items()}
    low, high = np.quantile(values, (0.02, 0.98))
    tags[target] = DraftTag(f"known from the laboratory alone; mostly {low:.4g} to {high:.4g}")
    return Draft(tags, target, inputs, period, running, stops, model="inferential")


def trial_start(samples: Sequence[LabRow], series: Mapping[str, Series]) -> int:
    """Give a time that leaves two thirds of the samples inside the history to be scored."""
    first = min(int(each.time[0]) for each in series.values() if len(each))
    last = max(int(each.time[-1]) for each in series.values() if len(each))
    inside = [row.sampled_at for row in samples if first < row.sampled_at <= last] or [last]
    return inside[len(inside) // 3]
