"""The training jobs. They run in a worker process when the service is live."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.buffer import BufferedRows
from softgauge.engine.forecaster import Forecaster
from softgauge.engine.intake.checks import SPARSEST
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import HOUR, format_duration
from softgauge_models.errors import DataError
from softgauge_models.history import History
from softgauge_models.members.trees import Trees
from softgauge_models.networks.fine_tuning.gate import GateResult, fine_tune
from softgauge_models.networks.network import Network
from softgauge_models.networks.training import train
from softgauge_models.state import State

HELD_OUT_SHARE, HELD_OUT_ROWS = 0.2, 1440


@dataclass(frozen=True)
class TrainingResult:
    network: Network
    forecaster: Forecaster
    until: int
    """The stamp of the last row that `forecaster` has seen."""
    why: str


@dataclass(frozen=True)
class TuningResult:
    verdict: GateResult
    trees: State | None
    """The state of new trees, if they were grown."""


def rows_needed(settings: SensorSettings) -> int:
    """Count the learnable rows that the first training takes."""
    default = min(1000, 16 * HOUR // settings.period)
    return max(settings.rows(settings.train_after, default), 240 + 4 * settings.steps)


def require_history(name: str, settings: SensorSettings, rows: BufferedRows) -> None:
    """Say how many more rows training needs, if these are too few."""
    if (have := int(rows.learnable.sum())) < (needed := rows_needed(settings)):
        period, target = format_duration(settings.period), settings.target
        if rows.measured.any() and np.isfinite(rows.table[:, 0]).sum() > SPARSEST * rows.measured.sum():
            raise InputError(
                f"sensor {name}: {target} is held for long between its real readings, so no forecast can be "
                'checked; export it uncompressed or, if those are samples, use model = "inferential"'
            )
        check = "check the running conditions, its range and max_age, and that it is not frozen"
        raise InputError(
            f"sensor {name}: training needs {needed:,} periods of {period} with the plant running "
            f"and {target} good, and the history has {have:,}; add history"
            f"{'' if have else f', and {check}'}"
        )


def build(
    forecaster: Forecaster, rows: BufferedRows, device: str, progress: Callable[[float], None] | None = None
) -> TrainingResult:
    """Identify the loop, train a network from nothing, and warm the blend on a tail that it never saw.

    `forecaster` is a detached one. Its loop keeps its response if these rows cannot give one.
    """
    _identify(forecaster, rows)
    return _train(forecaster, rows, device, progress)


def build_if_identified(forecaster: Forecaster, rows: BufferedRows, device: str) -> TrainingResult | None:
    """Build anew only if the loop's response, which was unknown, can now be told."""
    enough = rows.learnable.sum() >= rows_needed(forecaster.settings)
    return _train(forecaster, rows, device, None) if enough and _identify(forecaster, rows) else None


def tune(
    forecaster: Forecaster,
    rows: BufferedRows,
    device: str,
    serving: Network,
    previous: Network | None,
    since: int,
    seed: int,
    *,
    succeed: bool,
    grow: bool,
) -> TuningResult:
    """Put a fine-tuned copy to the gate, or to `succeed` an older design, a new network. `grow` new trees."""
    history, settings = forecaster.history(rows), forecaster.settings
    hour = settings.rows(min(HOUR, settings.fine_tune_every))
    anew = partial(train, settings.kind, settings.network, horizon=settings.steps, seed=seed, device=device)
    verdict = fine_tune(
        serving, history, previous=previous, promoted_at=since, seed=seed, device=device, hour=hour,
        successor=anew if succeed else None,
    )  # fmt: skip
    trees = Trees(settings.steps, len(settings.inputs))
    trouble = _grow(trees, history, seed) if grow else ""
    return TuningResult(
        replace(verdict, why=verdict.why + trouble), trees.state() if grow and not trouble else None
    )


def _grow(trees: Trees, history: History, seed: int) -> str:
    """Give a sentence for the job's record if they cannot be grown."""
    try:
        trees.grow(history, seed)
    except DataError as error:
        return f" No trees were grown: {error}."
    return ""


def _identify(forecaster: Forecaster, rows: BufferedRows) -> bool:
    if forecaster.loop is None:
        return False
    forecaster.loop.identify(rows.last(len(rows)), rows.learnable, rows.measured)
    return forecaster.loop.response is not None


def _train(
    forecaster: Forecaster, rows: BufferedRows, device: str, progress: Callable[[float], None] | None
) -> TrainingResult:
    settings = forecaster.settings
    learnable = np.flatnonzero(rows.learnable)
    held_out = min(int(HELD_OUT_SHARE * len(learnable)), HELD_OUT_ROWS)
    split = int(learnable[-held_out])
    history = forecaster.history(rows[:split])
    network = train(
        settings.kind,
        settings.network,
        history,
        settings.steps,
        seed=settings.seed,
        device=device,
        progress=progress,
    )
    forecaster.replay(rows[:split], 0, None)
    trouble = _grow(forecaster.ensemble.trees, history, settings.seed)
    forecaster.replay(rows, split, network)
    why = f"Trained on {len(learnable) - held_out:,} periods; the blend was warmed on the next {held_out:,}."
    return TrainingResult(network, forecaster, int(rows.stamps[-1]), why + trouble)
