"""Writes stored readings and forecasts to CSV or Parquet, a stretch at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from softgauge.config import Config
from softgauge.config.tag import TagSettings
from softgauge.store import Store
from softgauge_connectors.spreadsheet import defuse

_TIME, _TEXT, _NUMBER = pa.timestamp("ms", "UTC"), pa.string(), pa.float64()
_READINGS = pa.schema({"time": _TIME, "tag": _TEXT, "value": _NUMBER, "quality": _TEXT})
_MORE = {"sensor": _TEXT, "issued_at": _TIME, "lower": _NUMBER, "upper": _NUMBER, "reasons": _TEXT}
_MORE |= {"trend": _TEXT, "advice": _NUMBER, "lab_corrected": _NUMBER, "model_version": pa.int64()}
_FORECASTS = pa.schema([*_READINGS, *_MORE.items()])
_ROWS = 100_000


def export_readings(config: Config, store: Store, path: Path, after: int, until: int) -> int:
    """Write each tag's readings in `(after, until]`, and count them."""

    def batches() -> Iterator[pa.RecordBatch]:
        for tag in store.readings.tags():
            series, settings = store.readings.series(tag, after, until), config.tags.get(tag, TagSettings())
            low, high = settings.bounds
            good = (series.good | (not settings.status)) & (series.value >= low) & (series.value <= high)
            for start in range(0, len(series), _ROWS):
                rows = slice(start, start + _ROWS)
                value = pa.array(series.value[rows], mask=~np.isfinite(series.value[rows]))
                quality = pc.if_else(good[rows], "good", "bad")
                yield pa.record_batch(
                    [series.time[rows], pa.repeat(tag, len(value)), value, quality], _READINGS
                )

    return _write(path, _READINGS, batches())


def export_forecasts(config: Config, store: Store, path: Path, after: int, until: int) -> int:
    """Write the forecasts issued in `(after, until]`. `time` and `tag` name the reading foretold."""

    def batches() -> Iterator[pa.RecordBatch]:
        for sensor in store.forecasts.sensors():
            tag = config.sensors[sensor].target if sensor in config.sensors else None
            rows = (
                (
                    *(f.target_time, tag, f.value, f.quality, sensor, f.issued_at, f.lower, f.upper),
                    *(
                        " ".join(f.reasons),
                        f.trend,
                        f.advice and f.advice.value,
                        f.lab_corrected,
                        f.model_version,
                    ),
                )
                for f in store.forecasts.between(sensor, after, until)
            )
            while some := list(islice(rows, _ROWS)):
                yield pa.record_batch(list(zip(*some, strict=True)), _FORECASTS)

    return _write(path, _FORECASTS, batches())


def _write(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> int:
    count = 0
    with path.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            with pyarrow.parquet.ParquetWriter(file, schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
                    count += len(batch)
            return count
        file.write(",".join(schema.names).encode() + b"\n")
        for batch in batches:
            spelled = pa.record_batch([_for_csv(column) for column in batch.columns], schema.names)
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=_quoting(batch))
            pyarrow.csv.write_csv(spelled, file, options)
            count += len(batch)
    return count


def _for_csv(column: pa.Array) -> pa.Array:
    if column.type == _TEXT:
        coded = column.dictionary_encode()
        return pa.array(map(defuse, coded.dictionary.to_pylist()), _TEXT).take(coded.indices)
    if column.type == _TIME:
        whole = not (column.cast(pa.int64()).to_numpy() % 1000).any()
        text = column.cast(pa.timestamp("s" if whole else "ms")).cast(_TEXT)
        return pc.binary_join_element_wise(pc.binary_replace_slice(text, 10, 11, "T"), "Z", "")
    return column


def _quoting(batch: pa.RecordBatch) -> str:
    """Quote only where some spreadsheet would split a name, since Arrow quotes all text or none."""
    texts = (text for column in batch.columns if column.type == _TEXT for text in column.unique().to_pylist())
    return "needed" if any(set(text or "") & set(',;"\t\r\n') for text in texts) else "none"
