"""The papers' own protocols, which see the future, each set beside the causal one."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from softgauge.study.jobs import Predictions, Recipe, evaluate, outcome
from softgauge.study.modes import bridged, stretch_ends
from softgauge.study.split import Split
from softgauge.study.tables import ScoreTable, tabulate
from softgauge.study.variants import DE_LSTM, PAPER_FILTERS, RECONSTRUCTIONS
from softgauge_models.comparisons.leaking import filtered, reconstruct
from softgauge_models.emd.bands import PAPER_POINTS
from softgauge_models.networks.samples import spread

Submit = Callable[..., Future[Any]]

HELD_OUT = 16
APART = 60
"""The fewest rows between the splits of two series."""


class WholeSeries:
    """The ash paper's protocol, repeated on series from all over the scored rows."""

    def __init__(self, submit: Submit, split: Split, recipe: Recipe, count: int) -> None:
        self._split, self._steps = split, min(HELD_OUT, split.horizon)
        origins, target = split.origins, split.history.rows[:, 0]
        ends = origins + self._steps + 1
        chosen: list[int] = []
        for at in np.flatnonzero(np.isin(ends - 1, stretch_ends(split.history, 0, PAPER_POINTS))):
            if not chosen or origins[at] - origins[chosen[-1]] >= APART:
                chosen.append(int(at))
        self._jobs = {}
        for at in spread(np.array(chosen, dtype=np.int64), count):
            series = bridged(target[ends[at] - PAPER_POINTS : ends[at]])
            self._jobs[at] = submit(reconstruct, series, self._steps, recipe.design, recipe.seed)

    def tables(self, causal: Mapping[str, Mapping[str, Predictions | str]]) -> dict[str, ScoreTable]:
        """`causal` has, by table, reconstructions that learned from the whole history.

        With no whole series there is no table.
        """
        done = {at: paths for at, job in self._jobs.items() if not isinstance(paths := outcome(job), str)}
        if not done:
            return {}

        def placed(paths: Any) -> Predictions:
            every = np.full(self._split.truth.shape, np.nan)
            every[list(done), : self._steps] = paths
            return Predictions(every)

        leaking, split_first = (
            {
                label: placed([pair[side][name] for pair in done.values()])
                for name, label in RECONSTRUCTIONS.items()
            }
            for side in range(2)
        )

        def at_series(each: Predictions | str) -> Predictions | str:
            return each if isinstance(each, str) else placed(each.paths[list(done), : self._steps])

        return {
            "ash_whole_series": tabulate(self._split, leaking, leaking=True, apart=True),
            "ash_split_first": tabulate(self._split, split_first, apart=True),
        } | {
            key: tabulate(self._split, {label: at_series(each) for label, each in given.items()}, apart=True)
            for key, given in causal.items()
        }


class FilteredFirst:
    """The underflow paper's protocol, with the filter trailing and centred: the paper does not say which."""

    def __init__(self, submit: Submit, split: Split, recipe: Recipe) -> None:
        self._split, self._jobs = split, {}
        for key, centred in (("underflow_centred", True), ("underflow_trailing", False)):
            rows = filtered(split.history.rows, PAPER_FILTERS, centred=centred)
            smooth = replace(split, history=replace(split.history, rows=rows))
            self._jobs[key] = smooth, submit(evaluate, smooth, recipe.vary(filters=(1,)))

    def tables(self, causal: Predictions | str) -> dict[str, ScoreTable]:
        """`causal` has the same filters inside its window, and is scored against the readings."""
        tables = {
            key: tabulate(smooth, {DE_LSTM: outcome(job)}, leaking=True)
            for key, (smooth, job) in self._jobs.items()
        }
        return tables | {"underflow_causal": tabulate(self._split, {DE_LSTM: causal})}
