"""Training a network from nothing."""

import math
from dataclasses import dataclass

import numpy as np

from softgauge_models.errors import DataError
from softgauge_models.history import History
from softgauge_models.networks.fitting import Optimisation, Progress, fit
from softgauge_models.networks.layers import build, initialise
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import (
    Framing,
    Samples,
    in_validation_set,
    measure_scales,
    origins_within,
    spread,
    usable,
)
from softgauge_models.networks.settings import Kind, NetworkSettings, design

FEWEST_ORIGINS = 120
MOST_ORIGINS = 16_000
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
    good, validation = usable(history), in_validation_set(history.stamps, horizon)
    origins = origins_within(good & ~validation, horizon)
    if len(origins) < FEWEST_ORIGINS:
        raise DataError(
            f"a network needs at least {FEWEST_ORIGINS} periods to train on, with the plant running and "
            f"the target good, and this history gives {len(origins)}; add history"
        )
    framing = Framing(plan, horizon, measure_scales(history.rows, good, horizon))
    if not np.isfinite(framing.scales[0]):
        raise DataError("the target never changes in this history, so nothing can be learned; check its tag")
    chosen = spread(origins, min(MOST_ORIGINS, plan.epochs * plan.epoch_windows))
    examples = framing.examples(history.rows, chosen, good & ~validation, np.random.default_rng(seed))
    validation_origins = spread(origins_within(good & validation, horizon), MOST_HELD_OUT)
    enough = len(validation_origins) >= FEWEST_HELD_OUT
    held_out = framing.examples(history.rows, validation_origins, good & validation) if enough else None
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
    module = fit(
        module,
        prepared.examples,
        prepared.schedule,
        seed=seed,
        held_out=prepared.held_out,
        device=device,
        progress=progress,
    )
    if progress:
        progress(1.0)
    return Network(prepared.framing, module)
