"""What runs on a worker: train one variant, and give its forecasts."""

import json
import time
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from softgauge.engine.buffer import MEMORY, BufferedRows
from softgauge.engine.forecaster import Forecaster
from softgauge.engine.training.registry import ModelRegistry
from softgauge.engine.training.scheduler import TrainingScheduler
from softgauge.engine.training.trainer import Inline, Trainer
from softgauge.study.split import Split
from softgauge_models.arrays import Floats
from softgauge_models.comparisons.baselines import Baseline, train_baseline
from softgauge_models.errors import DataError
from softgauge_models.history import Predictor
from softgauge_models.networks.network import Network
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
    return Recipe(split.sensor.kind, split.sensor.network, split.sensor.seed)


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
    """Fine-tune with the service's own scheduler, up to `most` times. Also count the promotions."""
    start = time.thread_time()
    history, origins, paths = split.history, split.origins, np.full(split.truth.shape, np.nan)
    settings = split.sensor.model_copy(
        update={"model": recipe.kind, "network": recipe.settings, "seed": recipe.seed}
    )
    rows = BufferedRows(
        history.stamps, history.rows, history.learnable, np.zeros(len(history), np.bool_), history.measured
    )
    registry, trainer = ModelRegistry(), Trainer(Inline(), split.device, wait=True)
    registry.promote(_train(split, recipe), int(history.stamps[split.boundary]), fresh=True)
    scheduler = TrainingScheduler(
        split.name, Forecaster(settings, (settings.target, *settings.inputs)), trainer, registry
    )
    row = split.boundary
    while row < len(history):
        known = partial(rows.__getitem__, slice(max(row - MEMORY, 0), row))
        end = int(history.stamps.searchsorted(scheduler.tick(int(history.stamps[row]), known)))
        if len(scheduler.jobs) == most:
            end = int(
                history.stamps.searchsorted(history.stamps[row] + settings.rows(settings.fine_tune_every))
            )
        if registry.network and (served := (origins >= row) & (origins < end)).any():
            paths[served] = split.predictions(registry.network, origins[served])
        row = end if len(scheduler.jobs) < most else len(history)
    promotions = sum(job.outcome == "promoted" for job in scheduler.jobs)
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
