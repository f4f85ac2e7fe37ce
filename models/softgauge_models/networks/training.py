"""Training a network from nothing."""

import math
from collections.abc import Callable

import numpy as np
from torch import nn

from softgauge_models.errors import DataError
from softgauge_models.member import History
from softgauge_models.networks.examples import (
    Framing,
    measure_scales,
    origins_within,
    reserved,
    spread,
    usable,
)
from softgauge_models.networks.fitting import Progress, Schedule, fit
from softgauge_models.networks.layers import build, initialise
from softgauge_models.networks.network import Network
from softgauge_models.networks.settings import Design, Kind, NetworkSettings, design

FEWEST_ORIGINS = 120
MOST_ORIGINS = 16_000
MOST_HELD_OUT = 1500

Architecture = Callable[[Design, int, int], nn.Module]
"""Makes a module from the design, the number of signals and the horizon."""


def train(
    kind: Kind,
    settings: NetworkSettings,
    history: History,
    horizon: int,
    *,
    seed: int,
    device: str = "cpu",
    progress: Progress | None = None,
    architecture: Architecture = build,
) -> Network:
    """Learn from all but the reserve, and keep the weights that did best on the reserve.

    Another `architecture` gets the same features, loop and budget, for a comparison. It cannot be stored.
    """
    plan = design(kind, settings)
    good, reserve = usable(history), reserved(history.stamps, horizon)
    origins = origins_within(good & ~reserve, horizon)
    if len(origins) < FEWEST_ORIGINS:
        raise DataError(
            f"a network needs at least {FEWEST_ORIGINS} periods to train on, with the plant running and "
            f"the target good, and this history gives {len(origins)}; add history"
        )
    framing = Framing(plan, horizon, measure_scales(history.rows, good, horizon))
    if not np.isfinite(framing.scales[0]):
        raise DataError(
            "the target never changes in this history, so there is nothing to learn; check its tag"
        )
    budget = min(MOST_ORIGINS, plan.epochs * plan.epoch_windows)
    random = np.random.default_rng(seed)
    examples = framing.examples(history.rows, spread(origins, budget), good & ~reserve, random)
    judges = spread(origins_within(good & reserve, horizon), MOST_HELD_OUT)
    held_out = framing.examples(history.rows, judges, good & reserve) if len(judges) >= 30 else None

    module = architecture(plan, history.rows.shape[1], horizon)
    initialise(module, seed)
    steps = plan.epochs * math.ceil(min(len(origins), plan.epoch_windows) / plan.batch_size)
    schedule = Schedule(steps, plan.batch_size, plan.learning_rate, plan.weight_decay, plan.loss)
    module = fit(module, examples, schedule, seed=seed, held_out=held_out, device=device, progress=progress)
    if progress:
        progress(1.0)
    return Network(framing, module)
