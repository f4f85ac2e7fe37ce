"""A backtest: replay each sensor, write its forecasts as they come, and gather them for the report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from softgauge.config import Config
from softgauge.config.sensor import SensorSettings
from softgauge.engine import Sensor
from softgauge.engine.forecast_batch import ForecastBatch
from softgauge.engine.replay import replay
from softgauge.engine.training.registry import JobRecord
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_connectors.times import iso
from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.history import History, Predictor

Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Backtest:
    """One sensor's forecasts, a row for each origin. Times jump across long gaps. Bad forecasts are NaN."""

    name: str
    settings: SensorSettings
    unit: str
    times: Ints
    table: Floats
    """The checked rows, with a column for each of `settings.tags`."""
    learnable: Bools
    quality: NDArray[np.str_]
    reasons: list[tuple[str, ...]]
    value: Singles
    """Shape (origins, steps), as are `lower`, `upper` and `untuned`."""
    lower: Singles
    upper: Singles
    trend: NDArray[np.int8]
    names: tuple[str, ...]
    members: Singles
    """Shape (origins, members, steps)."""
    weights: Singles
    untuned: Singles
    """What the first network would have said, had it never been fine-tuned."""
    jobs: list[JobRecord]
    history: History
    """The newest rows, as the members see them."""


class ForecastsFile:
    """`forecasts.csv`, with a row for each origin and step. A member that a sensor lacks is left empty."""

    def __init__(self, path: Path, members: list[str]) -> None:
        text, number = pa.string(), pa.float32()
        fields = [("sensor", text), ("issued_at", text), ("step", pa.int32())]
        fields += [("value", number), ("lower", number), ("upper", number), ("quality", text)]
        fields += [(name, number) for name in members]
        self._schema = pa.schema([*fields, ("trend", text), ("model_version", pa.int32())])
        options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
        self._writer = pyarrow.csv.CSVWriter(path, self._schema, write_options=options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def write(self, issued: ForecastBatch, names: tuple[str, ...], part: Mapping[str, NDArray[Any]]) -> None:
        count, steps = part["value"].shape
        origin = np.arange(count).repeat(steps)
        trends = pa.array(["falling", "steady", "rising"]).take(
            pa.array(part["trend"] + 1, mask=part["quality"] == "bad")
        )
        numbers = {key: part[key] for key in ("value", "lower", "upper")}
        numbers |= dict(zip(names, part["members"].transpose(1, 0, 2), strict=True))
        columns = {key: pa.array(paths.ravel(), from_pandas=True) for key, paths in numbers.items()} | {
            "sensor": pa.repeat(issued.sensor, len(origin)),
            "issued_at": pa.array([iso(time) for time in part["times"].tolist()]).take(origin),
            "step": np.tile(np.arange(1, steps + 1), count),
            "quality": pa.array(part["quality"]).take(origin),
            "trend": trends.take(origin),
            "model_version": np.full(len(origin), issued.model_version),
        }
        arrays = [columns.get(name, pa.nulls(len(origin))) for name in self._schema.names]
        self._writer.write(pa.table(arrays, schema=self._schema))


def run_backtest(
    config: Config,
    sensor: Sensor,
    readings: Mapping[str, Series],
    file: ForecastsFile,
    progress: Callable[[float], None],
) -> Backtest:
    """Replay a sensor that `trained_before` gave."""
    settings, first = sensor.settings, sensor.scheduler.registry.network
    names = sensor.forecaster.ensemble.names
    ahead = readings[settings.target].time
    ahead = ahead[ahead > (sensor.closed_at or 0)]
    parts, reasons = [], []
    assert first
    for issued in replay(sensor, readings):
        parts.append(_arrays(issued, sensor, first))
        reasons += [why for _, why in issued.qualities]
        file.write(issued, names, parts[-1])
        progress(float(ahead.searchsorted(parts[-1]["times"][-1], "right")) / max(1, len(ahead)))
    if not parts:
        raise InputError(
            f"sensor {sensor.name}: less than one period of history follows the start; start earlier"
        )
    return Backtest(
        name=sensor.name,
        settings=settings,
        unit=config.tags[settings.target].unit,
        reasons=reasons,
        names=names,
        jobs=sensor.scheduler.jobs,
        history=sensor.history(),
        **{key: np.concatenate([part.pop(key) for part in parts]) for key in list(parts[0])},
    )


def _arrays(issued: ForecastBatch, sensor: Sensor, first: Predictor) -> dict[str, NDArray[Any]]:
    block, predicted, settings = issued.block, issued.predicted, issued.settings
    quality = np.array([quality for quality, _ in issued.qualities])
    members, steps = len(sensor.forecaster.ensemble.names), settings.steps
    shapes = dict.fromkeys(("value", "lower", "upper", "untuned"), (steps,))
    part: dict[str, NDArray[Any]] = {
        key: np.full((len(block), *shape), np.nan, np.float32)
        for key, shape in (shapes | {"members": (members, steps), "weights": (members,)}).items()
    }
    part["trend"] = np.zeros(len(block), np.int8)
    if predicted:
        untuned = sensor.forecaster.alone(sensor.buffer.rows, len(block), first)
        for key, target in part.items():
            target[quality != "bad"] = (untuned if key == "untuned" else getattr(predicted, key))[
                quality != "bad"
            ]
    table = block.table[:, : len(settings.tags)]
    return part | {
        "times": block.stamps * settings.period,
        "table": table,
        "learnable": block.learnable,
        "quality": quality,
    }
