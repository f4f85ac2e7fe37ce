"""Proposes a sensor from history: its candidate inputs, its tags' ranges, and when the plant runs."""

import math
import re
from collections.abc import Collection, Mapping

import numpy as np

from softgauge.commissioning.draft import Draft, DraftTag
from softgauge.commissioning.leads import PERIODS, Floats, find_leads, latest, own_period, working
from softgauge.commissioning.profile import GAP, at_zero
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.patterns import UNIT_PATTERN
from softgauge_connectors.reading import Series

MOST_CANDIDATES = 60
"""With more tags than this, only those that move most clearly with the target are tried."""
_ECHO = 0.7
"""A tag whose changes follow the target's with this correlation is no candidate."""
_SURE = 0.5
"""A wrong condition for running would withhold forecasts, so one with less merit is only suggested."""
_ASH = re.compile(r"(?i)(?<![a-z])ash|灰")
_PRODUCT = re.compile(r"(?i)clean|product|underflow|精煤|底流")
_MEASURE = re.compile(rf"{_ASH.pattern}|conc|solids|浓度")
_THROUGHPUT = re.compile(r"(?i)flow|rate|speed|run|t/h|流量|给料")


def guess_target(labels: Collection[str]) -> str:
    """Take the name that sounds most like ash or underflow concentration, or else the first."""
    return max(labels, key=lambda label: bool(_MEASURE.search(label)) * (1 + bool(_PRODUCT.search(label))))


def guess_model(target: str) -> str:
    return "emd-lstm" if _ASH.search(target) else "de-lstm"


def propose(series: Mapping[str, Series], units: Mapping[str, str], target: str) -> Draft:
    meter = series[target]
    if meter.good.sum() < 2:
        raise InputError(f"{target!r} has too few good readings to propose a sensor; choose another --target")
    period = own_period(meter)
    times = meter.time[meter.good][:: 1 + meter.good.sum() // 50_000]
    rows = {tag: latest(each, times) for tag, each in series.items() if each.good.sum() > 1}
    # A tag that is mostly missing, or never moves, says nothing about the target.
    rows = {tag: row for tag, row in rows.items() if np.isnan(row).mean() < 0.5 and np.nanstd(row) > 0}
    rows.pop(target, None)
    merit, stops = find_running(rows, latest(meter, times))
    running = stops if merit > _SURE else None
    tags = {
        tag: describe_tag(tag, each, units.get(tag, ""), period, tag == target)
        for tag, each in series.items()
    }
    leads, levels = (
        find_leads({tag: series[tag] for tag in (target, *rows)}, target),
        latest(working(meter), times),
    )
    echoes = {lead.tag for lead in leads if lead.by < 0 and abs(lead.correlation) > _ECHO}
    candidates = [tag for tag in rows if tag not in echoes]
    if len(candidates) > MOST_CANDIDATES:
        candidates.sort(key=lambda tag: -abs(correlation(rows[tag], levels)))
        candidates = [*(lead.tag for lead in leads if lead.by >= 0), *candidates]
    inputs = dict.fromkeys(list(dict.fromkeys(candidates))[:MOST_CANDIDATES], "")
    return Draft(tags, target, inputs, period, running, stops, model=guess_model(target))


def correlation(one: Floats, other: Floats) -> float:
    both = ~np.isnan(one + other)
    if both.sum() < 3 or not (np.ptp(one[both]) and np.ptp(other[both])):
        return 0.0
    return float(np.corrcoef(one[both], other[both])[0, 1])


def find_running(rows: dict[str, Floats], target: Floats) -> tuple[float, tuple[str, float] | None]:
    """Find a tag that drops to zero at times, and whose zeros go with a target that has dropped too."""
    best, most = None, 0.0
    for tag, row in rows.items():
        known = ~np.isnan(row)
        idle = at_zero(row[known])
        if 0.002 < idle.mean() < 0.6 and (usual := float(np.median(row[known][~idle]))) > 0:
            merit = -correlation(idle.astype(float), target[known]) + 0.15 * bool(_THROUGHPUT.search(tag))
            if merit > most:
                best, most = (tag, float(f"{usual / 10:.1g}")), merit
    return most, best


def describe_tag(label: str, series: Series, unit: str, period: int, is_target: bool) -> DraftTag:
    """An input's range takes in its stops. The target's leaves out the lowest readings, as dropouts."""
    if not unit and (bracketed := re.search(rf"[(\[]({UNIT_PATTERN})[)\]]", label)):
        unit = bracketed[1]
    values = series.value[working(series).good if is_target else series.good]
    if len(values) < 2:
        return DraftTag("too few good readings", label, unit=unit)
    low, high = (float(edge) for edge in np.quantile(values, (0.01 if is_target else 0.001, 0.999)))
    step = np.quantile(np.diff(series.time), 0.95)
    longer = (age for age in (*PERIODS, *(days * PERIODS[-1] for days in (2, 7, 30))) if age >= 1.5 * step)
    max_age = next(longer, None) if step > GAP * period else None
    remark = f"mostly {low:.4g} to {high:.4g}" if low < high else f"stays at {low:.4g}"
    return DraftTag(remark, label, None, unit, _range(low, high), max_age)


def _range(low: float, high: float) -> tuple[float, float] | None:
    """Leave ample room on each side: a range is there to catch faults, not unusual days."""
    if high - low <= 1e-9 * abs(high):
        return None
    room = max(high - low, 0.5 * abs(high))
    digits = -math.floor(math.log10(room / 10))
    if low > 0.05 * high:
        bottom = max(low - room, low / 2)  # A dead meter reads zero, so keep that out of range.
    else:
        bottom = low - room * (0.05 if low > -0.05 * high else 1)
    scale = 10**digits
    return round(math.floor(bottom * scale) / scale, digits), round(
        math.ceil((high + room) * scale) / scale, digits
    )
