"""A backtest's forecasts as a table, with a row for each origin and step: the layout of `forecasts.csv`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from softgauge.backtest.estimates import Estimated
from softgauge.backtest.run import Backtest
from softgauge.engine.forecast_batch import decimals
from softgauge_connectors.times import iso

_ORIGINS = 4096
"""Origins in one batch, which bounds the memory that writing takes."""
_TIME = pa.timestamp("ms", "UTC")


def forecasts_table(results: Sequence[Backtest | Estimated]) -> pa.Table:
    schema = _schema(results, _TIME)
    return pa.Table.from_batches(_batches(results, schema), schema)


def write_forecasts(path: Path, results: Sequence[Backtest | Estimated]) -> None:
    """Text is quoted only if a reason names a tag that would split its cell."""
    odd = any(
        set(reason) & set(',;"\t\r\n') for each in results for why in set(each.reasons) for reason in why
    )
    schema = _schema(results, pa.string())
    options = pyarrow.csv.WriteOptions(quoting_style="needed" if odd else "none", quoting_header="none")
    with pyarrow.csv.CSVWriter(path, schema, write_options=options) as writer:
        for batch in _batches(results, schema):
            writer.write(batch)


def _schema(results: Sequence[Backtest | Estimated], time: pa.DataType) -> pa.Schema:
    text, number = pa.string(), pa.float64()
    fields = [("sensor", text), ("issued_at", time), ("step", pa.int32())]
    fields += [("value", number), ("lower", number), ("upper", number), ("quality", text)]
    members = (name for each in results if isinstance(each, Backtest) for name in each.names)
    fields += [(name, number) for name in dict.fromkeys(members)]
    return pa.schema(
        [
            *fields,
            ("trend", text),
            ("model_version", pa.int32()),
            ("target_time", time),
            ("truth", number),
            ("reasons", text),
        ]
    )


def _batches(results: Sequence[Backtest | Estimated], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """A member that a sensor lacks is left empty."""
    for result in results:
        for start in range(0, len(result.times), _ORIGINS):
            columns = _columns(result, slice(start, start + _ORIGINS), schema.field("issued_at").type)
            empty = pa.nulls(len(columns["step"]))
            yield pa.record_batch([columns.get(name, empty) for name in schema.names], schema=schema)


def _columns(result: Backtest | Estimated, rows: slice, time: pa.DataType) -> dict[str, pa.Array]:
    times, quality, steps = result.times[rows], result.quality[rows], result.settings.steps
    first = int(isinstance(result, Backtest))
    origin = np.arange(len(times)).repeat(steps + 1 - first)
    trends = pa.array(["falling", "steady", "rising"]).take(
        pa.array(result.trend[rows] + 1, mask=(quality == "bad") | (not steps))
    )
    due = (times[:, None] + np.arange(first, steps + 1) * result.settings.period).ravel()
    moments, places_of = np.unique(np.append(times, due), return_inverse=True)
    spelled = pa.array(moments if time == _TIME else [iso(each) for each in moments.tolist()], time)
    numbers = {"value": result.value[rows], "lower": result.lower[rows], "upper": result.upper[rows]}
    if isinstance(result, Backtest):
        numbers |= dict(zip(result.names, result.members[rows].transpose(1, 0, 2), strict=True))
        later = np.minimum(result.times.searchsorted(due), len(result.times) - 1)
        numbers["truth"] = np.where(result.times[later] == due, result.truths[later], np.nan)
    places = decimals(np.nan_to_num(np.abs(result.value[rows])).max())
    columns = {key: pa.array(paths.round(places).ravel(), from_pandas=True) for key, paths in numbers.items()}
    return columns | {
        "sensor": pa.repeat(result.name, len(origin)),
        "issued_at": spelled.take(places_of[origin]),
        "target_time": spelled.take(places_of[len(times) :]),
        "reasons": pa.array([" ".join(why) or None for why in result.reasons[rows]], pa.string()).take(
            origin
        ),
        "step": pa.array(np.tile(np.arange(first, steps + 1), len(times))),
        "quality": pa.array(quality).take(origin),
        "trend": trends.take(origin),
        "model_version": pa.array(result.versions[rows][origin]),
    }
