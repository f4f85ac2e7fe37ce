"""A study as JSON. A score that is undefined is null."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson

from softgauge.study.findings import findings
from softgauge.study.run import Study
from softgauge.study.tables import Row, Table
from softgauge_connectors.times import iso, spell_duration


def write_record(path: Path, study: Study, **about: Any) -> None:
    exam = study.exam
    record = about | {
        "target": exam.sensor.target,
        "period": spell_duration(exam.sensor.period),
        "horizon": spell_duration(exam.sensor.horizon),
        **{
            name: {"count": len(times), "first": iso(int(times[0])), "last": iso(int(times[-1]))}
            for name, times in exam.extent().items()
        },
        "findings": findings(study),
        "tables": {key: _table(table) for key, table in study.tables.items()},
        "trials": {
            name: [trial.choice._asdict() | {"cost": trial.cost} for trial in tried]
            for name, tried in study.trials.items()
        },
    }
    path.write_bytes(orjson.dumps(record, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def _table(table: Table) -> dict[str, Any]:
    return {
        "protocol": "leaking" if table.leaking else "causal",
        "reference": table.reference,
        "origins": len(table.truth),
        "steps": table.truth.shape[1],
        "rows": [_row(row) for row in table.rows.values()],
        "failed": table.failed,
    }


def _row(row: Row) -> dict[str, Any]:
    fields = {key: value for key, value in vars(row).items() if key != "recipe"}
    return fields | {"settings": row.recipe and asdict(row.recipe.design)}
