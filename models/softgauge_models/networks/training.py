"""Training a network from nothing."""

import math
from dataclasses import dataclass

import numpy as np

from softgauge_models.errors import DataError
from softgauge_models.history import History
from softgauge_models.networks.fitting import Progress, Schedule, fit
from softgauge_models.networks.layers import build, initialise
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import (
    Examples,
    Framing,
    measure_scales,
    origins_within,
    reserved,
    spread,
    usable,
)
from softgauge_models.networks.settings import Kind, NetworkSettings, design

FEWEST_ORIGINS = 120
MOST_ORIGINS = 16_000
FEWEST_HELD_OUT = 30
MOST_HELD_OUT = 1500


@dataclass(frozen=True)
class Lesson:
    """All that training needs but the layers, so that other architectures can be taught alike."""

    framing: Framing
    examples: Examples
    held_out: Examples | None
    """The reserve, if the history has enough of one."""
    schedule: Schedule


def prepare(kind: Kind, settings: NetworkSettings, history: History, horizon: int, seed: int) -> Lesson:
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
        raise DataError("the target never changes in this history, so nothing can be learned; check its tag")
    chosen = spread(origins, min(MOST_ORIGINS, plan.epochs * plan.epoch_windows))
    examples = framing.examples(history.rows, chosen, good & ~reserve, np.random.default_rng(seed))
    judges = spread(origins_within(good & reserve, horizon), MOST_HELD_OUT)
    enough = len(judges) >= FEWEST_HELD_OUT
    held_out = framing.examples(history.rows, judges, good & reserve) if enough else None
    steps = plan.epochs * math.ceil(min(len(origins), plan.epoch_windows) / plan.batch_size)
    return Lesson(framing, examples, held_out, Schedule.of(plan, steps, len(origins), horizon))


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
    """Learn from all but the reserve, and keep the weights that did best on the reserve."""
    lesson = prepare(kind, settings, history, horizon, seed)
    module = build(lesson.framing.design, history.rows.shape[1], horizon)
    initialise(module, seed)
    module = fit(
        module,
        lesson.examples,
        lesson.schedule,
        seed=seed,
        held_out=lesson.held_out,
        device=device,
        progress=progress,
    )
    if progress:
        progress(1.0)
    return Network(lesson.framing, module)
