"""A study as JSON. A score that is undefined is null."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson

from softgauge.study.findings import findings
from softgauge.study.run import Study
from softgauge.study.tables import ScoreTable, VariantScores
from softgauge_connectors.times import format_duration, iso


def write_record(path: Path, study: Study, **about: Any) -> None:
    split = study.split
    record = about | {
        "target": split.sensor.target,
        "period": format_duration(split.sensor.period),
        "horizon": format_duration(split.sensor.horizon),
        "tolerance": split.tolerance,
        **{
            name: {"count": len(times), "first": iso(int(times[0])), "last": iso(int(times[-1]))}
            for name, times in split.extent().items()
        },
        "findings": findings(study),
        "tables": {key: _table(table) for key, table in study.tables.items()},
        "trials": {
            name: [trial.choice._asdict() | {"cost": trial.cost} for trial in tried]
            for name, tried in study.trials.items()
        },
    }
    path.write_bytes(orjson.dumps(record, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def _table(table: ScoreTable) -> dict[str, Any]:
    return {
        "protocol": "leaking" if table.leaking else "causal",
        "reference": table.reference,
        "origins": len(table.truth),
        "steps": table.truth.shape[1],
        "rows": [_row(row) for row in table.rows.values()],
        "failed": table.failed,
    }


def _row(row: VariantScores) -> dict[str, Any]:
    fields = {key: value for key, value in vars(row).items() if key != "recipe"}
    return fields | {"settings": row.recipe and asdict(row.recipe.design)}
