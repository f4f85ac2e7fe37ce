"""Training a network from nothing."""

import copy
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from torch import nn

from softgauge_models.errors import DataError
from softgauge_models.history import History
from softgauge_models.networks.fitting import Optimisation, Progress, fit
from softgauge_models.networks.layers import build, initialise
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import (
    Framing,
    Samples,
    in_validation_set,
    origins_within,
    spread,
)
from softgauge_models.networks.settings import Kind, NetworkSettings, design
from softgauge_models.networks.shortcut import Corrected

FEWEST_ORIGINS = 120
MOST_ORIGINS = 12_000
FEWEST_HELD_OUT = 30
MOST_HELD_OUT = 1500


@dataclass(frozen=True)
class TrainingPlan:
    """All that training needs but the layers, so that other architectures can be taught alike."""

    framing: Framing
    examples: Samples
    held_out: Samples | None
    """The validation set, if the history has enough of one."""
    schedule: Optimisation


def prepare(kind: Kind, settings: NetworkSettings, history: History, horizon: int, seed: int) -> TrainingPlan:
    plan = design(kind, settings)
    marked = in_validation_set(history.stamps, horizon)
    lessons, validation = history.only(~marked), history.only(marked)
    origins = origins_within(lessons, horizon)
    if len(origins) < FEWEST_ORIGINS:
        raise DataError(
            f"a network needs at least {FEWEST_ORIGINS} periods to train on, with the plant running and "
            f"the target good, and this history gives {len(origins)}; add history"
        )
    framing = Framing.of(plan, horizon, history)
    if not np.isfinite(framing.scales[0]):
        raise DataError("the target never changes in this history, so nothing can be learned; check its tag")
    chosen = spread(origins, min(MOST_ORIGINS, plan.epochs * plan.epoch_windows))
    examples = framing.examples(lessons, chosen, np.random.default_rng(seed))
    validation_origins = spread(origins_within(validation, horizon), MOST_HELD_OUT)
    enough = len(validation_origins) >= FEWEST_HELD_OUT
    held_out = framing.examples(validation, validation_origins) if enough else None
    steps = plan.epochs * math.ceil(min(len(origins), plan.epoch_windows) / plan.batch_size)
    return TrainingPlan(framing, examples, held_out, Optimisation.of(plan, steps, len(origins), horizon))


def train(
    kind: Kind,
    settings: NetworkSettings,
    history: History,
    horizon: int,
    *,
    seed: int,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Network:
    """Learn from all but the validation set, and keep the weights that did best on the validation set."""
    prepared = prepare(kind, settings, history, horizon, seed)
    module = build(prepared.framing.design, history.rows.shape[1], horizon)
    initialise(module, seed)
    module = teach(
        module,
        prepared.examples,
        prepared.schedule,
        seed=seed,
        origins=len(prepared.examples),
        held_out=prepared.held_out,
        device=device,
        progress=progress,
    )
    if progress:
        progress(1.0)
    return Network(prepared.framing, module)


def teach(
    module: nn.Module,
    examples: Samples,
    schedule: Optimisation,
    *,
    seed: int,
    origins: float,
    held_out: Samples | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
) -> nn.Module:
    """Give a trained copy. A solved shortcut comes first, shrunk as for this many `origins`."""
    learn = partial(fit, schedule=schedule, seed=seed, device=device, progress=progress)
    if not isinstance(module, Corrected):
        return learn(module, examples, held_out=held_out)
    taught = copy.deepcopy(module)
    taught.solve(examples.intact, origins)
    taught.lstm = learn(
        taught.lstm, taught.left_over(examples), held_out=held_out and taught.left_over(held_out)
    )
    return taught
