"""Train each sensor, replay the rest of a history through it, and gather its forecasts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softgauge.backtest.estimates import Estimated, replay_estimates
from softgauge.config import Config
from softgauge.config.sensor import SensorSettings
from softgauge.engine.forecast_batch import ForecastBatch
from softgauge.engine.lab.results import LabResult
from softgauge.engine.lab.status import ResultStatus
from softgauge.engine.replay import replay, trained_before
from softgauge.engine.sensor import Sensor
from softgauge.engine.status import SensorStatus
from softgauge.engine.training.registry import JobRecord
from softgauge.reasons import Reason
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.history import History, Predictor


@dataclass(frozen=True)
class Backtest:
    """One sensor's forecasts, a row for each origin. Times jump across long gaps. Bad forecasts are NaN."""

    name: str
    settings: SensorSettings
    unit: str
    times: Ints
    table: Floats
    """The checked rows, with a column for each of `settings.row_tags`."""
    truths: Floats
    """Every real reading of the running plant's target, masked as a spike or not. Held values are NaN."""
    earlier: Floats
    """The target in the rows that it was trained on."""
    learnable: Bools
    quality: NDArray[np.str_]
    reasons: list[tuple[str, ...]]
    value: Floats
    """Shape (origins, steps), as are `lower`, `upper` and `untuned`."""
    lower: Floats
    upper: Floats
    trend: NDArray[np.int8]
    names: tuple[str, ...]
    members: Floats
    """Shape (origins, members, steps)."""
    weights: Floats
    untuned: Floats
    """What the first network would have said, had it never been fine-tuned."""
    jobs: Sequence[JobRecord]
    history: History
    """The newest rows, as the members see them."""
    versions: Ints
    trained: SensorStatus
    """The sensor as the replay began."""
    member_faults: dict[str, str]
    """What last went wrong, for each member that ever sat out for a fault."""
    lab: list[ResultStatus]
    """Every laboratory result that stood at the end."""


Stage = Callable[[str], AbstractContextManager[Callable[[float], None]]]
"""Shows one titled stage of the work, and gives the function that takes its share done."""


def _unseen(title: str) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda done: None)


def backtest_sensors(
    config: Config,
    names: Sequence[str],
    readings: Mapping[str, Series],
    start: int,
    stage: Stage = _unseen,
    lab: Mapping[str, Sequence[LabResult]] | None = None,
) -> list[Backtest | Estimated]:
    """All are trained first, so that too short a history is found before any replay. `lab` is by target."""
    sensors, results = [], list[Backtest | Estimated]()
    for name in names:
        with stage(f"Training {name}") as progress:
            samples = (lab or {}).get(config.sensors[name].target, ())
            sensors.append(trained_before(config, name, readings, start, progress, samples))
    for sensor in sensors:
        with stage(f"Replaying {sensor.name}") as progress:
            run = replay_estimates if sensor.settings.inferential else _replay
            results.append(run(sensor, config.units[sensor.name], readings, progress))
    return results


def _replay(
    sensor: Sensor, unit: str, readings: Mapping[str, Series], progress: Callable[[float], None]
) -> Backtest:
    settings, first, trained = sensor.settings, sensor.network, sensor.status()
    earlier = sensor.training_rows().table[:, 0].copy()
    ahead = max((readings[tag].time for tag in sensor.columns if tag in readings), key=len)
    ahead = ahead[ahead > (sensor.closed_at or 0)]
    parts, reasons, faults = [], [], dict(trained.member_faults)
    assert first
    for batch in replay(sensor, readings):
        parts.append(_arrays(batch, sensor, first, len(trained.members)))
        reasons += [why for _, why in batch.qualities]
        faults |= sensor.status().member_faults
        progress(float(ahead.searchsorted(parts[-1]["times"][-1], "right")) / max(1, len(ahead)))
    if not parts:
        raise InputError(
            f"sensor {sensor.name}: less than one period of history follows the start; start earlier"
        )
    return Backtest(
        name=sensor.name,
        settings=settings,
        unit=unit,
        earlier=earlier,
        reasons=reasons,
        names=trained.members,
        jobs=sensor.status().jobs,
        history=sensor.history(),
        member_faults=faults,
        trained=trained,
        lab=sensor.lab_results(),
        **{key: np.concatenate([part.pop(key) for part in parts]) for key in list(parts[0])},
    )


def _arrays(batch: ForecastBatch, sensor: Sensor, first: Predictor, members: int) -> dict[str, NDArray[Any]]:
    block, predicted, settings = batch.block, batch.predicted, batch.settings
    quality = np.array([quality for quality, _ in batch.qualities])
    shapes = dict.fromkeys(("value", "lower", "upper", "untuned"), (settings.steps,))
    part: dict[str, NDArray[Any]] = {
        key: np.full((len(block), *shape), np.nan)
        for key, shape in (shapes | {"members": (members, settings.steps), "weights": (members,)}).items()
    }
    part["trend"] = np.zeros(len(block), np.int8)
    if predicted:
        given, published = (
            vars(predicted) | {"untuned": sensor.forecast_with(first, len(block))},
            quality != "bad",
        )
        for key, target in part.items():
            target[published] = given[key][published]
    if estimates := batch.estimates:
        used = estimates.used
        part["value"][used], part["lower"][used], part["upper"][used] = np.moveaxis(
            estimates.paths[used, 1:], 2, 0
        )
        part["trend"][used] = estimates.trend[used]
    drift = Reason.METER_DRIFT.format(settings.target)  # such a meter is no truth
    sound = block.fresh & [drift not in reasons for _, reasons in batch.qualities]
    return part | {
        "times": block.stamps * settings.period,
        "table": block.table[:, : len(settings.row_tags)],
        "truths": np.where(sound, block.measured, np.nan),
        "learnable": block.learnable,
        "quality": quality,
        "versions": np.full(len(block), batch.model_version),
    }
