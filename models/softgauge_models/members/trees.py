"""Boosted trees, for what no straight line can say: a response that depends on the level or the hour.

XGBoost grows them in a worker. They are kept and served as plain arrays, so the stored state depends on no
version of that library. A few steps have trees of their own, and the others lie between.
"""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softgauge_models.arrays import Floats, Ints, kernel
from softgauge_models.errors import DataError
from softgauge_models.history import History
from softgauge_models.members import cycles
from softgauge_models.members.features import PATIENCE
from softgauge_models.members.last_value import LOOKBACK, target_of
from softgauge_models.members.protocol import Matured, Origins
from softgauge_models.members.smoother import smoothed_level
from softgauge_models.state import State, copy_into

Singles = NDArray[np.float32]
Tree = dict[str, list[Any]]
"""As XGBoost's JSON schema has it."""

MEANS = np.array([2, 4, 8, 16, 32, 96])
"""The lengths of the trailing means that each signal's newest value is measured from."""
LAGS = 8
"""The target's newest values, which are read one by one."""
EACH = len(MEANS) + 1
ROUNDS, DEPTH = 70, 4
BOOSTING = {"eta": 0.12, "min_child_weight": 40, "colsample_bynode": 0.3, "max_bin": 32, "base_score": 0}
CLIPPED = 0.7
"""Errors count for no more than this quantile of the changes, as in Huber's loss."""
FEWEST_ORIGINS, MOST_ORIGINS = 400, 6000
STALE_SHARE, STALE_ROWS = 0.1, (120, 1440)
"""Trees are grown again when this share of the history is new to them, within these counts of rows."""
NEEDED = 0.1
"""They sit out without an input that gave this share of their fit."""


class Trees:
    lookback = LOOKBACK

    def __init__(self, horizon: int, inputs: int) -> None:
        self._steps = np.unique(np.maximum([1, horizon // 4, horizon // 2, horizon], 1))
        trees = (len(self._steps), ROUNDS)
        self.splits = np.zeros((*trees, 2**DEPTH - 1), np.int32)
        """The feature that each node tests. The children of node k are 2k + 1, for less, and 2k + 2."""
        self.thresholds = np.zeros((*trees, 2**DEPTH - 1), np.float32)
        self.leaves = np.zeros((*trees, 2**DEPTH), np.float32)
        self.centres, self.scales = np.zeros(1 + inputs), np.ones(1 + inputs)
        self.needs = np.zeros(inputs, np.bool_)
        self.grown = np.zeros(2, np.int64)
        """How many origins the trees learned from, and the stamp of the newest row."""

    def state(self) -> State:
        nodes = {"splits": self.splits, "thresholds": self.thresholds, "leaves": self.leaves}
        signals = {"centres": self.centres, "scales": self.scales, "needs": self.needs}
        return {**nodes, **signals, "grown": self.grown}

    def restore(self, state: State) -> None:
        copy_into(self.state(), state)

    def learn(self, matured: Matured) -> None:
        """They learn only by `grow`, which is too slow for the engine's thread."""

    def forecast(self, origins: Origins) -> Floats:
        paths, features = np.full(origins.last_value.shape, np.nan), origins.features
        if self.grown[0]:
            rows, level = origins.rows[1 - LOOKBACK - origins.count :], features.smoothed.level
            read = self._read(rows, np.arange(len(rows) - origins.count, len(rows)), level, features.cycles)
            _forecast(read, self.splits, self.thresholds, self.leaves, self._steps, paths)
            paths = level[:, None] + self.scales[0] * paths
            paths[(features.missing & self.needs).any(axis=1)] = np.nan
        return paths

    def stale(self, stamps: Ints) -> bool:
        """Tell whether enough of the learnable rows, which have these stamps, are new to the trees."""
        new = len(stamps) - stamps.searchsorted(self.grown[1], side="right")
        due = new >= np.clip(STALE_SHARE * len(stamps), *STALE_ROWS)
        return bool(due or not self.grown[0] or stamps[-1] < self.grown[1])

    def grow(self, history: History, seed: int) -> None:
        """Learn from nothing. A history that cannot teach them is a `DataError`."""
        import xgboost

        rows, truth = history.rows, np.where(history.truths, history.rows[:, 0], np.nan)
        later = np.r_[truth, np.full(self._steps[-1], np.nan)][np.arange(len(rows))[:, None] + self._steps]
        origins = np.flatnonzero(history.usable & np.isfinite(later).any(axis=1))
        if len(origins) < FEWEST_ORIGINS or not np.isfinite(later[origins]).any(axis=0).all():
            raise DataError(f"they need {FEWEST_ORIGINS} periods that are followed by a horizon of readings")
        origins = np.unique(origins[np.linspace(0, len(origins) - 1, MOST_ORIGINS).astype(np.int64)])
        for signal, values in enumerate(rows[origins].T):
            if len(values := values[np.isfinite(values)]):
                low, self.centres[signal], high = np.quantile(values, (0.02, 0.5, 0.98))
                self.scales[signal] = high - low or np.ptp(values) or np.inf
        if np.isinf(self.scales[0]):
            raise DataError("the target never changes")
        level = smoothed_level(target_of(rows), len(rows))[0][origins]
        features = xgboost.DMatrix(self._read(rows, origins, level, history.cycles[origins]), nthread=1)
        gains = np.zeros(features.num_col())
        for anchor, changes in enumerate(((later[origins] - level[:, None]) / self.scales[0]).T):
            for place, tree in enumerate(_boost(features, changes, seed)):
                self._plant(tree, (anchor, place))
                np.add.at(gains, tree["split_indices"], tree["loss_changes"])
        by_input = gains[EACH : EACH * rows.shape[1]].reshape(-1, EACH).sum(axis=1)
        self.needs[:], self.grown[:] = by_input > NEEDED * gains.sum(), (len(origins), history.stamps[-1])

    def _plant(self, tree: Tree, place: tuple[int, int]) -> None:
        """Lay a tree out in full. A leaf above the last level stands in for both of its children."""
        left, right, nodes = tree["left_children"], tree["right_children"], [0]
        for k in range(2**DEPTH - 1):
            node = nodes[k]
            nodes += (node, node) if left[node] < 0 else (left[node], right[node])
        values = np.array(tree["split_conditions"])[nodes]  # which at a leaf is its value
        self.splits[place] = np.array(tree["split_indices"])[nodes[: 2**DEPTH - 1]]
        self.thresholds[place], self.leaves[place] = values[: 2**DEPTH - 1], values[2**DEPTH - 1 :]

    def _read(self, rows: Floats, origins: Ints, level: Floats, echoes: Floats) -> Singles:
        features = np.zeros((len(origins), EACH * rows.shape[1] + LAGS + cycles.SIZE), np.float32)
        _read(rows.copy(), origins, level.copy(), echoes.copy(), self.centres, self.scales, features)
        return features


def _boost(features: Any, changes: Floats, seed: int) -> list[Tree]:
    """Fit one step by Huber's loss. A change that is NaN has no weight."""
    import xgboost

    known = np.isfinite(changes)
    limit = np.quantile(np.abs(changes[known]), CLIPPED)

    def huber(said: Floats, _: object) -> tuple[Floats, Floats]:
        return np.nan_to_num((said - changes).clip(-limit, limit)), known.astype(np.float64)

    settings = BOOSTING | {"max_depth": DEPTH, "nthread": 1, "seed": seed}
    model = json.loads(xgboost.train(settings, features, ROUNDS, obj=huber).save_raw("json"))
    trees: list[Tree] = model["learner"]["gradient_booster"]["model"]["trees"]
    return trees


@kernel
def _read(
    rows: Floats, origins: Ints, level: Floats, echoes: Floats, centres: Floats, scales: Floats,
    features: Singles,
) -> None:  # fmt: skip
    for i, origin in enumerate(origins):
        out = features[i]
        for signal, scale in enumerate(scales):
            newest, total, found, mean = np.nan, 0.0, 0, 0
            for back in range(MEANS[-1]):
                value = rows[origin - back, signal] if back <= origin else np.nan
                if np.isfinite(value) and (found or back < PATIENCE or signal == 0):
                    newest = newest if found else value
                    total, found = total + value - newest, found + 1
                if back + 1 == MEANS[mean]:
                    out[EACH * signal + mean], mean = _bounded(total / max(found, 1) / scale), mean + 1
            out[EACH * signal + len(MEANS)] = _bounded((newest - centres[signal]) / scale)
        for back in range(min(LAGS, origin + 1)):
            out[EACH * len(scales) + back] = _bounded((rows[origin - back, 0] - level[i]) / scales[0])
        for k, echo in enumerate(echoes[i]):
            out[k - cycles.SIZE] = _bounded(echo / scales[0] if k < cycles.ECHOES else echo)


@kernel
def _bounded(feature: float) -> float:
    return min(max(feature, -100.0), 100.0) if np.isfinite(feature) else 0.0


@kernel
def _forecast(
    features: Singles, splits: NDArray[np.int32], thresholds: Singles, leaves: Singles, steps: Ints,
    paths: Floats,
) -> None:  # fmt: skip
    for i in range(len(features)):
        before, start = 0.0, 0
        for anchor, end in enumerate(steps):
            total = 0.0
            for tree in range(ROUNDS):
                node = 0
                for _ in range(DEPTH):
                    tested = features[i, splits[anchor, tree, node]]
                    node = 2 * node + 1 + (tested >= thresholds[anchor, tree, node])
                total += leaves[anchor, tree, node + 1 - 2**DEPTH]
            for step in range(start, end):
                paths[i, step] = before + (total - before) * (step + 1 - start) / (end - start)
            before, start = total, end
