"""Every step from one format of the state folder to the next. docs/state.md lists the formats.

A step is never changed once it has been released. A new database is made in format 1 and taken through all
of them, so that there is one way to the present.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from softgauge_models.ensemble.upgrade import with_cycles
from softgauge_models.state import State

FORMAT = 2
"""The version of the whole state folder's format."""

DATABASE_STEPS = {
    2: """
        ALTER TABLE forecasts RENAME COLUMN facts TO details;
        CREATE TABLE lab_events (
            id INTEGER PRIMARY KEY, tag TEXT NOT NULL, sampled_at INTEGER NOT NULL,
            sampled_until INTEGER NOT NULL, known_at INTEGER NOT NULL, value REAL, confirmed INTEGER NOT NULL,
            meter REAL
        );
        INSERT INTO lab_events
            SELECT NULL, tag, sampled_at, sampled_until, sampled_until, value, 1, meter FROM lab;
        DROP TABLE lab;
        ALTER TABLE lab_events RENAME TO lab;
        CREATE INDEX lab_by_tag ON lab (tag);
        CREATE TABLE imports (id INTEGER PRIMARY KEY AUTOINCREMENT, detail BLOB NOT NULL);
        CREATE TABLE imported (
            import INTEGER NOT NULL, tag INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
            added BLOB NOT NULL, displaced BLOB NOT NULL
        );
        CREATE INDEX imported_by_tag ON imported (tag, last);
        CREATE TABLE hours (hour INTEGER PRIMARY KEY);
        -- A chunk that spans over two days may hold a gap, so only its ends count.
        WITH RECURSIVE spans (hour, last) AS (
            SELECT first / 3600000, last / 3600000 FROM chunks
            UNION SELECT CASE WHEN last - hour > 48 THEN last ELSE hour + 1 END, last
            FROM spans WHERE hour < last
        )
        INSERT INTO hours SELECT hour FROM spans UNION SELECT time / 3600000 FROM journal;
    """,
}
"""The SQL that makes each format from the one before it. It runs in one transaction."""

_DETAILS_1 = ("reasons", "trend", "advice", "advice_withheld", "lab_corrected", "skill", "inputs", "data_age")


def forecast_details(stored: list[Any] | dict[str, Any]) -> dict[str, Any]:
    """Name the values of a format 1 forecast. They are never rewritten, so this is done as each is read."""
    return dict(zip(_DETAILS_1, stored, strict=True)) if isinstance(stored, list) else stored


def upgrade_checkpoint(version: int, state: State, metadata: dict[str, Any]) -> State:
    """Give a checkpoint's arrays under today's keys. `metadata` is upgraded in place."""
    for target in range(version + 1, FORMAT + 1):
        state = _CHECKPOINT_STEPS[target](state, metadata)
    return state


def _name_the_members(state: State, metadata: dict[str, Any]) -> State:
    """Format 1 kept the blend's arrays by each member's place, and all else as `ensemble/part.attribute`."""
    fitted = ("autoregression", "linear-cautious", "linear-slow", "linear-fast", "linear-rescaled")
    owners = {"ensemble": "", "baselines": "", "norms": "ranges/", "examples": "pending/"}
    owners |= {name: f"members/{name}/" for name in fitted}
    upgraded, blend = {}, {}
    for key, array in state.items():
        owner, dot, attribute = key.removeprefix("ensemble/").partition(".")
        if not dot:
            upgraded[key] = array
        elif owner == "blend":
            blend[attribute] = array
        else:
            upgraded[f"ensemble/{owners.get(owner, f'{owner}/')}{attribute}"] = array
    places = [
        f"weights/{name}" for name in (metadata["trained_for"]["model"], "last-value", "smoother", *fitted)
    ]
    keys = {"credit": "log_weight", "lags": "lag", "waiting": "waiting", "errors": "error", "counts": "count"}
    for old, new in keys.items():
        for owner, array in zip((*places, "blend"), np.moveaxis(blend[old], -1, 0), strict=False):
            upgraded[f"ensemble/{owner}/{new}"] = np.atleast_1d(array)
    upgraded = with_cycles(upgraded, "ensemble/")
    return upgraded | ({"loop/following": np.zeros(2)} if "loop/scalars" in state else {})


_CHECKPOINT_STEPS: dict[int, Callable[[State, dict[str, Any]], State]] = {2: _name_the_members}
