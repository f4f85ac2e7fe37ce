"""What runs on a worker: train one variant, and give its forecasts."""

import json
import time
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from softgauge.engine.buffer import MEMORY
from softgauge.engine.training.scheduler import DELAY
from softgauge.study.split import Split
from softgauge_models.arrays import Floats
from softgauge_models.comparisons.baselines import Baseline, train_baseline
from softgauge_models.errors import DataError
from softgauge_models.history import Predictor
from softgauge_models.networks.fine_tuning.gate import fine_tune
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import usable
from softgauge_models.networks.settings import Design, Kind, NetworkSettings, design
from softgauge_models.networks.training import train

T = TypeVar("T")


@dataclass(frozen=True)
class Recipe:
    """How to make one variant. Equal recipes are trained once."""

    kind: Kind
    settings: NetworkSettings
    seed: int
    baseline: Baseline | None = None

    @property
    def design(self) -> Design:
        return design(self.kind, self.settings)

    def vary(self, **changes: Any) -> Self:
        changed = {key: value for key, value in changes.items() if value != getattr(self.design, key)}
        return replace(self, settings=self.settings.model_copy(update=changed))

    def config_lines(self, sensor: str) -> str:
        """Spell a network as the TOML that makes it a sensor's model."""
        table = f"sensors.{sensor if sensor.isascii() else json.dumps(sensor, ensure_ascii=False)}"
        given = self.settings.model_dump(mode="json", exclude_defaults=True)
        keys = (f"{key} = {json.dumps(value)}" for key, value in given.items())
        return "\n".join(
            [f'# In place of any network table, and with model = "{self.kind}":', f"[{table}.network]", *keys]
        )


@dataclass(frozen=True)
class Predictions:
    paths: Floats
    """Shape (origins, horizon); NaN where the variant was not asked."""
    seconds: float | None = None
    """The CPU time of training and forecasting."""


def configured(split: Split) -> Recipe:
    return Recipe(split.sensor.model, split.sensor.network, split.sensor.seed)


def evaluate(split: Split, recipe: Recipe) -> Predictions:
    """Train before the split, and forecast after it with no more learning."""
    start = time.thread_time()
    member: Predictor = (
        train_baseline(
            recipe.baseline, recipe.settings, split.past, split.horizon, seed=recipe.seed, device=split.device
        )
        if recipe.baseline
        else _train(split, recipe)
    )
    return Predictions(split.predictions(member, split.origins), time.thread_time() - start)


def evaluate_with_fine_tuning(split: Split, recipe: Recipe, most: int) -> tuple[Predictions, int]:
    """Fine-tune behind the service's gate, on its schedule, up to `most` times. Also count the promotions."""
    start = time.thread_time()
    history, origins, every = split.history, split.origins, split.sensor.rows(split.sensor.fine_tune_every)
    good = split.boundary + np.flatnonzero(usable(history)[split.boundary :])
    turns = good[1:][np.diff(history.stamps[good] // every) > 0][: most + 1]
    ends = np.append(turns + min(DELAY, every - 1), len(history))[: most + 1]
    paths = np.full(split.truth.shape, np.nan)
    serving, previous, since, promotions, begin = _train(split, recipe), None, None, 0, split.boundary
    for turn, end in enumerate(ends):
        if (served := (origins >= begin) & (origins < end)).any():
            paths[served] = split.predictions(serving, origins[served])
        if turn == len(ends) - 1:
            break
        known, begin = history[: turns[turn]][-MEMORY:], end
        verdict = fine_tune(
            serving, known, previous=previous, promoted_at=since, seed=recipe.seed + turn, device=split.device
        )
        if verdict.network:
            serving, previous, promotions = verdict.network, serving, promotions + 1
            since = int(history.stamps[min(end, len(history) - 1)])
        elif verdict.outcome == "rolled_back" and previous:
            serving, previous = previous, None
    return Predictions(paths, time.thread_time() - start), promotions


def _train(split: Split, recipe: Recipe) -> Network:
    return train(
        recipe.kind, recipe.settings, split.past, split.horizon, seed=recipe.seed, device=split.device
    )


def outcome(job: Future[T]) -> T | str:
    """Wait for a job, and give its result or the reason why that job alone has none."""
    try:
        return job.result()
    except (DataError, TimeoutError, BrokenExecutor) as error:
        return str(error)
