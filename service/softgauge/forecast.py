"""One forecast, as it is stored and published."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import orjson

from softgauge.reasons import reason_code
from softgauge_connectors.record import Quality, Record, Trend
from softgauge_connectors.times import iso
from softgauge_models.arrays import Floats

LIFETIME = 2
"""Periods from a forecast's issue to its expiry."""

_iso = lru_cache(maxsize=4096)(iso)


@dataclass(frozen=True, slots=True)
class Advice:
    input: str
    value: float
    limited: bool


@dataclass(frozen=True, slots=True)
class LastTrusted:
    """Where the control input stood when the instruments last agreed, for whoever takes over."""

    input: str
    value: float
    time: int


@dataclass(frozen=True, slots=True)
class Forecast:
    """Every number is finite or None. A bad forecast has no value, path, trend or advice."""

    sensor: str
    issued_at: int
    period: int
    steps: int
    quality: Quality
    reasons: tuple[str, ...]
    model_version: int
    """0 until a network has been trained."""
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    trend: Trend | None = None
    path: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """Value, lower and upper for each step. Old stored forecasts have neither this nor `members`."""
    members: dict[str, dict[str, float | None]] = field(default_factory=dict)
    advice: Advice | None = None
    advice_withheld: str | None = None
    lab_corrected: float | None = None
    estimate: float | None = None
    """The target at `issued_at`, where it comes from the inputs and the laboratory and not from a meter."""
    skill: float | None = None
    measured: float | None = None
    """The target in the row at `issued_at`, unless it was bad, frozen or a spike."""
    inputs: dict[str, float | None] = field(default_factory=dict)
    """The sensor's other tags in that row."""
    data_age: float | None = None
    last_trusted: LastTrusted | None = None
    spec: tuple[float | None, float | None] | None = None
    """The product's limits as they stood. One that follows a tag is None while that is not good."""

    @property
    def target_time(self) -> int:
        return self.issued_at + self.steps * self.period

    @property
    def expires_at(self) -> int:
        return self.issued_at + LIFETIME * self.period

    def limits(self, spec: tuple[float | str, float | str]) -> tuple[float | None, ...]:
        """Give a sensor's `spec` as numbers, with each tag as it stood for this forecast."""
        stood = self.spec or (None, None)
        return tuple(stood[side] if isinstance(limit, str) else limit for side, limit in enumerate(spec))

    def document(self, unit: str) -> dict[str, object]:
        """Give the body of `GET /v1/sensors/{name}/forecast`."""
        advice, trusted = self.advice, self.last_trusted
        times = range(self.issued_at + self.period, self.target_time + 1, self.period)
        return {
            "sensor": self.sensor,
            "unit": unit,
            "quality": self.quality,
            "reasons": self.reasons,
            "model_version": self.model_version,
            "issued_at": _iso(self.issued_at),
            "target_time": _iso(self.target_time),
            "expires_at": _iso(self.expires_at),
            "value": self.value,
            "lower": self.lower,
            "upper": self.upper,
            "trend": self.trend,
            "path": [
                {"time": _iso(time), "value": value, "lower": lower, "upper": upper}
                for time, (value, lower, upper) in zip(times, self.path.tolist(), strict=False)
            ],
            "members": self.members,
            "advice": advice and {"input": advice.input, "value": advice.value, "limited": advice.limited},
            "advice_withheld": self.advice_withheld,
            "last_trusted": trusted
            and {"input": trusted.input, "value": trusted.value, "time": _iso(trusted.time)},
            "lab_corrected": self.lab_corrected,
            "estimate": self.estimate,
            "skill": self.skill,
            "measured": self.measured,
            "inputs": self.inputs,
            "data_age": self.data_age,
            "spec": self.spec,
        }

    def record(self, unit: str, heartbeat: int) -> Record:
        return Record(
            sensor=self.sensor,
            quality=self.quality,
            reason_code=reason_code(self.reasons),
            issued_at=self.issued_at,
            target_time=self.target_time,
            expires_at=self.expires_at,
            value=self.value,
            lower=self.lower,
            upper=self.upper,
            path=tuple(self.path[:, 0].tolist()),
            trend=self.trend,
            advice=self.advice.value if self.advice else None,
            data_age=self.data_age,
            skill=self.skill,
            model_version=self.model_version,
            heartbeat=heartbeat,
            body=orjson.dumps(self.document(unit)),
        )


def what_if_document(forecast: Forecast, unit: str, input: str, path: Floats) -> dict[str, object]:
    """Give the body of `POST /v1/sensors/{name}/what-if`."""
    return {
        "sensor": forecast.sensor,
        "unit": unit,
        "input": input,
        "quality": forecast.quality,
        "reasons": forecast.reasons,
        "issued_at": iso(forecast.issued_at),
        "path": [
            {"time": iso(forecast.issued_at + step * forecast.period), "value": value}
            for step, value in enumerate(path.round(6).tolist(), 1)
        ],
    }
