"""Choose a sensor's inputs, horizon and period by trying them on its history.

Only what comes before the backtest that `init` suggests is tried, so that its verdict stays honest.
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from softgauge.backtest.evidence import Gain, about, block_length, gain, origins_needed
from softgauge.commissioning.draft import Draft, write_config
from softgauge.commissioning.leads import PERIODS, latest
from softgauge.config import Config
from softgauge.config.sensor import SensorSettings
from softgauge.engine.intake.intake import CheckedRows
from softgauge.engine.intake.running import STOPPED
from softgauge.engine.intake.whole import check_whole, why_unfit
from softgauge.engine.training.jobs import rows_needed
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_connectors.times import DAY, format_duration
from softgauge_models.arrays import Floats, Ints
from softgauge_models.input_trial import Trial
from softgauge_models.simple_forecasts import best_simple

MOST_ORIGINS, FEWEST_ORIGINS = 20_000, 200
MOST_REPLAYED, FEWEST_REPLAYED = 5000, 800
STEPS = (*range(1, 21), *range(22, 31, 2), 35, 40, 45, 50, 60, 75, 90, 120)
"""The horizons that are tried."""
CLEAR = 0.02
"""The least gain over the best simple forecast that counts as foresight."""
SHORT = 5
"""The steps of a sensor for which no horizon is better than another."""
FEW = 6
"""A history that is too short for a trial keeps its candidates if they are no more than this."""
_MINUTE = 60_000


@dataclass(frozen=True)
class Outcome:
    start: int | None
    """From when to replay. None if the history is too short for a backtest."""
    notes: list[str]


class _Rows:
    """One sensor's checked history at one period, before `until`."""

    def __init__(self, draft: Draft, series: Mapping[str, Series], period: int) -> None:
        bare = replace(draft, inputs={}, period=period, horizon=period)
        config = Config.model_validate(tomllib.loads(write_config([bare], "UTC")))
        ((name, self.settings),) = config.sensors.items()
        readings = {tag: series[each.column or tag] for tag, each in config.tags.items()}
        self.block: CheckedRows = check_whole(config, name, readings, int(series[draft.target].time[-1]))
        self.period, self.times = period, self.block.stamps * period
        self._draft, self._series = draft, series

    def origins(self, until: int) -> Ints:
        return np.flatnonzero(self.block.learnable & (self.times < until))[-MOST_ORIGINS:]

    def trial(self, tags: Sequence[str], origins: Ints) -> Trial:
        span = slice(max(origins[0] - 1000, 0), origins[-1] + 1)
        table = np.array([self.block.table[span, 0], *(self._means(tag, span) for tag in tags)]).T
        table[self.block.state[span] == STOPPED] = np.nan
        return Trial(table, origins - span.start, self.times[origins] / DAY)

    def truths(self, times: Ints, leads: Sequence[int], until: int) -> Floats:
        """Give the measurement that came each of `leads` after each of `times`."""
        due, block = times[:, None] + np.array(leads), self.block
        rows = np.minimum(self.times.searchsorted(due), len(block) - 1)
        real = (self.times[rows] == due) & (due < until) & (block.learnable & block.fresh)[rows]
        return np.where(real, block.table[rows, 0], np.nan)

    def _means(self, tag: str, span: slice) -> Floats:
        series, times = self._series[tag], self.times[span]
        low, high = self._draft.tags[tag].range or (-np.inf, np.inf)
        good = series.good & (series.value >= low) & (series.value <= high)
        ends = series.time.searchsorted([times - self.period, times], "right")
        sums, counts = (
            np.diff(np.append(0, each.cumsum())[ends], axis=0)[0]
            for each in (np.where(good, series.value, 0), good)
        )
        held = latest(Series(series.time, series.value, good), times)
        return np.where(counts > 0, sums / np.maximum(counts, 1), held)


def try_draft(draft: Draft, series: Mapping[str, Series], *, choose: bool) -> Outcome:
    """Settle the draft's period, and its horizon if it has none. With `choose`, its inputs are candidates."""
    rows = _Rows(draft, series, draft.period)
    if (why := why_unfit(rows.block, draft.target)) and rows.block.learnable.sum() < FEWEST_ORIGINS:
        raise InputError(f"{why}, so no sensor can be proposed for it; choose another --target or export")
    fit = rows.times[rows.block.learnable]
    replayed = min(max(len(fit) // 4, FEWEST_REPLAYED), MOST_REPLAYED, len(fit) // 2) + 1
    until = int(fit[-replayed]) if len(fit) else 0
    if len(rows.origins(until)) < FEWEST_ORIGINS:
        kept = draft.inputs if not choose or len(draft.inputs) <= FEW else ()
        draft.inputs = dict.fromkeys(kept, "not tried")
        draft.horizon = draft.horizon or SHORT * draft.period
        notes = ["The history is too short to try inputs or horizons on."]
    else:
        rows, notes = _settle(draft, series, rows, until, choose)
    return _backtest_from(rows, rows.settings.model_copy(update={"horizon": draft.horizon}), until, notes)


def _settle(
    draft: Draft, series: Mapping[str, Series], finest: _Rows, until: int, choose: bool
) -> tuple[_Rows, list[str]]:
    """Inputs and horizon are tried at the longest period that could do, and then the shorter ones."""
    coarser = (_Rows(draft, series, period) for period in _longer_periods(draft))
    grids = [finest, *(each for each in coarser if len(each.origins(until)) >= 1500)]
    rows, tags = grids[-1], list(draft.inputs)
    origins = rows.origins(until)
    trial, chosen = rows.trial(tags, origins), list(range(len(tags)))

    def truths(steps: Sequence[int]) -> Floats:
        return rows.truths(rows.times[origins], [step * rows.period for step in steps], until)

    given = draft.horizon // rows.period
    if choose:
        chosen = trial.choose(truths(_along(given) if given else (2, 8, 30)))
    far = truths(STEPS)
    gains, savings = _foresight(trial, trial.misses(chosen, far), far)
    steps = given or _best_horizon(gains, savings)
    if choose and not given:
        chosen = trial.choose(truths(_along(steps)))
    worth = _worth(trial, chosen, truths([steps]))
    draft.horizon = draft.horizon or steps * rows.period
    draft.inputs = {
        tags[k]: f"saves {100 * worth[k]:.1f} % of the error" if worth[k] >= 0.0005 else _idle(choose)
        for k in sorted(chosen, key=lambda k: -worth[k] * choose)
    }
    notes = [_say_foresight(gains, rows.period, draft.target)]
    notes += [f"{tag} {why}." for tag, why in draft.inputs.items()]
    if choose:
        notes.append(f"No {'other ' if chosen else ''}tag lowered the error.")
    rows = _best_period(grids, draft, until)
    draft.period = rows.period
    return rows, notes


def _longer_periods(draft: Draft) -> list[int]:
    """Readings that come oftener than each minute may do as well in longer rows, which cost less."""
    longer = (each for each in PERIODS if draft.period < each <= _MINUTE and not each % draft.period)
    return [each for each in longer if not draft.horizon % each]


def _along(steps: int) -> list[int]:
    return sorted({max(steps // 4, 1), max(steps // 2, 1), steps})


def _foresight(trial: Trial, misses: Floats, truths: Floats) -> tuple[list[Gain], Floats]:
    """Give the gain over the best simple forecast at each of `STEPS`, and the error that it saves."""
    gains, savings = [], []
    for steps, ours, truth in zip(STEPS, misses.T, truths.T, strict=True):
        theirs = best_simple(trial.levels, truth) - truth
        gains.append(gain(ours, theirs, block_length(steps)))
        savings.append(np.nansum(abs(theirs) - abs(ours)) / max(np.isfinite(truth).sum(), 1))
    return gains, np.array(savings)


def _foreseen(gains: Sequence[Gain]) -> list[int]:
    return [k for k, each in enumerate(gains) if each.low > 0 and each.value >= CLEAR]


def _best_horizon(gains: Sequence[Gain], savings: Floats) -> int:
    """Take the horizon that saves the most error, among those with two thirds of the best gain."""
    if not (clear := _foreseen(gains)):
        return SHORT
    most = max(gains[k].value for k in clear)
    return STEPS[max((k for k in clear if gains[k].value >= most * 2 / 3), key=lambda k: savings[k])]


def _say_foresight(gains: Sequence[Gain], period: int, target: str) -> str:
    if not (clear := _foreseen(gains)):
        return (
            f"At no horizon was {target} foreseen better than by smoothing it; look for a tag that leads it."
        )
    best = max(clear, key=lambda k: gains[k].value)
    last = next(k for k in clear if k >= best and k + 1 not in clear)
    reach = f"{'at least' if last == len(STEPS) - 1 else 'up to'} {format_duration(STEPS[last] * period)}"
    return (
        f"{target} can be foreseen {reach} ahead, and best at {format_duration(STEPS[best] * period)}, where "
        f"the error was {100 * gains[best].value:.0f} % below the best simple forecast's."
    )


def _worth(trial: Trial, chosen: Sequence[int], truth: Floats) -> dict[int, float]:
    """Give the share of the error at the horizon that each input saves, beside all the others."""

    def error(without: int | None) -> float:
        return float(np.nansum(abs(trial.misses([k for k in chosen if k != without], truth)))) or np.nan

    with_all = error(None)
    return {k: float(np.nan_to_num(1 - with_all / error(k))) for k in chosen}


def _idle(chosen: bool) -> str:
    return "helps only nearer than the horizon" if chosen else "saves nothing beside the others"


def _best_period(grids: Sequence[_Rows], draft: Draft, until: int) -> _Rows:
    """Take the longest period that is within 1 % of the best, on the same origins and the same truth."""
    steps = [divmod(draft.horizon, each.period) for each in grids[:-1]]
    usable = [each for each, (n, rest) in zip(grids, steps, strict=False) if n <= STEPS[-1] and not rest]
    usable.append(grids[-1])
    if len(usable) == 1:
        return usable[0]
    finest, leads = (
        usable[0],
        [step * usable[-1].period for step in _along(draft.horizon // usable[-1].period)],
    )
    since = finest.times[finest.origins(until)[0]]
    errors = []
    for rows in usable:
        origins = (every := rows.origins(until))[rows.times[every] >= since]
        times = rows.times[origins]
        misses = rows.trial(list(draft.inputs), origins).misses(
            range(len(draft.inputs)), finest.truths(times, leads, until)
        )
        errors.append(np.nanmean(abs(misses[times % usable[-1].period == 0])))
    return [rows for rows, error in zip(usable, errors, strict=True) if not error > 1.01 * min(errors)][-1]


def _backtest_from(rows: _Rows, settings: SensorSettings, until: int, notes: list[str]) -> Outcome:
    """Start late enough to train, and say if what is left is too little for a verdict."""
    fit, to_train = rows.times[rows.block.learnable], rows_needed(settings) + 1
    to_judge = origins_needed(settings.steps)
    first = max(int(fit.searchsorted(until)), to_train)
    if (lacking := first + to_judge - len(fit)) > 0:
        more = about(lacking * rows.period)
        what = "A backtest" if first + 2 * settings.steps >= len(fit) else "A verdict from the backtest"
        notes = [*notes, f"{what} needs about {more} more history with the plant running."]
    return Outcome(int(fit[first]) if first + 2 * settings.steps < len(fit) else None, notes)
