"""Stored forecasts: one row each, as issued and never rewritten. Paths and members are kept for less long."""

import sqlite3
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import orjson

from softgauge.forecast import Advice, Forecast, LastTrusted
from softgauge.store.database import transaction
from softgauge.store.migrations import forecast_details
from softgauge_connectors.times import EARLIEST, LATEST

_COLUMNS = ("sensor", "issued_at", "period", "steps", "quality", "value", "lower", "upper")
_SPAN = "sensor = ? AND issued_at > ? AND issued_at <= ?"


class Forecasts:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, forecasts: Collection[Forecast]) -> None:
        rows = (
            (
                *(each.sensor, each.issued_at, each.period, each.steps, each.quality),
                *(each.value, each.lower, each.upper),
                each.advice.value if each.advice else None,
                each.measured,
                each.model_version,
                orjson.dumps(_details(each)),
            )
            for each in forecasts
        )
        paths = (
            (each.issued_at, each.sensor, each.path.astype("<f8").tobytes(), orjson.dumps(each.members))
            for each in forecasts
            if len(each.path)
        )
        with transaction(self._database):
            self._database.executemany(f"INSERT OR IGNORE INTO forecasts VALUES ({'?,' * 11}?)", rows)
            self._database.executemany("INSERT OR IGNORE INTO paths VALUES (?, ?, ?, ?)", paths)

    def between(self, sensor: str, after: int = EARLIEST, until: int = LATEST) -> Iterator[Forecast]:
        """Give the forecasts issued in `(after, until]`, oldest first."""
        rows = self._database.execute(
            f"""SELECT {", ".join(_COLUMNS)}, measured, model_version, details, path, members
                FROM forecasts LEFT JOIN paths USING (issued_at, sensor) WHERE {_SPAN} ORDER BY issued_at""",
            (sensor, after, until),
        )
        for *columns, measured, model_version, details, path, members in rows:
            fields = dict(zip(_COLUMNS, columns, strict=True)) | _fields(
                forecast_details(orjson.loads(details))
            )
            if path:
                fields |= {
                    "path": np.frombuffer(path, "<f8").reshape(-1, 3),
                    "members": orjson.loads(members),
                }
            yield Forecast(**fields, measured=measured, model_version=model_version)

    def at(self, sensor: str, issued_at: int) -> Forecast | None:
        return found[0] if (found := [*self.between(sensor, issued_at - 1, issued_at)]) else None

    def outline(self, sensor: str, after: int, until: int, horizon: int) -> dict[int, tuple[Any, ...]]:
        """Give value, lower, upper, quality and advice by time of issue, for forecasts of that horizon."""
        rows = self._database.execute(
            f"""SELECT issued_at, value, lower, upper, quality, advice FROM forecasts
                WHERE {_SPAN} AND steps * period = ?""",
            (sensor, after, until, horizon),
        )
        return {row[0]: row[1:] for row in rows}

    def verdicts(
        self, sensor: str, after: int, until: int
    ) -> Iterator[tuple[int, int, str, tuple[str, ...]]]:
        """Give each forecast's time of issue, period, quality and reasons, oldest first."""
        rows = self._database.execute(
            f"""SELECT issued_at, period, quality, CASE WHEN quality != 'good' THEN details END
                FROM forecasts WHERE {_SPAN} ORDER BY issued_at""",
            (sensor, after, until),
        )
        for issued_at, period, quality, details in rows:
            reasons = forecast_details(orjson.loads(details)).get("reasons") if details else None
            yield issued_at, period, quality, tuple(reasons or ())

    def newest(self, sensor: str, until: int = LATEST) -> int | None:
        """Give the time of the newest forecast issued by `until`."""
        query = f"SELECT max(issued_at) FROM forecasts WHERE {_SPAN}"
        newest: int | None = self._database.execute(query, (sensor, EARLIEST, until)).fetchone()[0]
        return newest

    def sensors(self) -> list[str]:
        names = [""]
        query = "SELECT min(sensor) FROM forecasts WHERE sensor > ?"  # one index seek for each sensor
        while name := self._database.execute(query, (names[-1],)).fetchone()[0]:
            names.append(name)
        return names[1:]

    def remove_after(self, time: int) -> None:
        spans = [(sensor, time, LATEST) for sensor in self.sensors()]
        self._database.executemany(f"DELETE FROM forecasts WHERE {_SPAN}", spans)
        self._database.execute("DELETE FROM paths WHERE issued_at > ?", (time,))

    def prune(self, before: int, paths_before: int) -> None:
        with transaction(self._database):
            spans = [(sensor, EARLIEST, before - 1) for sensor in self.sensors()]
            self._database.executemany(f"DELETE FROM forecasts WHERE {_SPAN}", spans)
            self._database.execute("DELETE FROM paths WHERE issued_at < ?", (max(before, paths_before),))


def _details(forecast: Forecast) -> dict[str, Any]:
    """Give what has no column. The keys are a stored format, and one that is absent means None."""
    advice, trusted = forecast.advice, forecast.last_trusted
    details = {
        "reasons": forecast.reasons or None,
        "trend": forecast.trend,
        "advice": advice and {"input": advice.input, "value": advice.value, "limited": advice.limited},
        "advice_withheld": forecast.advice_withheld,
        "lab_corrected": forecast.lab_corrected,
        "estimate": forecast.estimate,
        "skill": forecast.skill,
        "inputs": forecast.inputs,
        "data_age": forecast.data_age,
        "spec": forecast.spec,
        "last_trusted": trusted and {"input": trusted.input, "value": trusted.value, "time": trusted.time},
    }
    return {key: value for key, value in details.items() if value is not None}


def _fields(details: dict[str, Any]) -> dict[str, Any]:
    advice, trusted = details.get("advice"), details.get("last_trusted")
    return {
        "reasons": tuple(details.get("reasons", ())),
        "trend": details.get("trend"),
        "advice": advice and Advice(advice["input"], advice["value"], advice["limited"]),
        "advice_withheld": details.get("advice_withheld"),
        "lab_corrected": details.get("lab_corrected"),
        "estimate": details.get("estimate"),
        "skill": details.get("skill"),
        "inputs": details.get("inputs", {}),
        "data_age": details.get("data_age"),
        "spec": tuple(details["spec"]) if "spec" in details else None,
        "last_trusted": trusted and LastTrusted(trusted["input"], trusted["value"], trusted["time"]),
    }
