"""The answers that the API declares and that the typed client gives. Newer fields are passed over."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from softgauge_connectors.record import Quality, Trend


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)


class PathPoint(Answer):
    time: datetime
    value: float
    lower: float | None = None
    upper: float | None = None
    """A what-if path has no interval."""


class MemberShare(Answer):
    value: float | None
    weight: float | None


class AdviceAnswer(Answer):
    input: str
    value: float
    limited: bool


class LastTrustedAnswer(Answer):
    input: str
    value: float
    time: datetime


class ForecastAnswer(Answer):
    """One forecast. A loop may act on it only while `quality` is good, and until `expires_at`."""

    sensor: str
    unit: str
    quality: Quality
    reasons: tuple[str, ...]
    model_version: int
    issued_at: datetime
    target_time: datetime
    expires_at: datetime
    value: float | None
    lower: float | None
    """The 90 % interval of the meter's reading at `target_time`, with `upper`."""
    upper: float | None
    trend: Trend | None
    path: tuple[PathPoint, ...]
    members: dict[str, MemberShare]
    advice: AdviceAnswer | None
    """Null whenever a loop should hold."""
    advice_withheld: str | None
    last_trusted: LastTrustedAnswer | None
    lab_corrected: float | None
    """`value` on the laboratory's scale."""
    estimate: float | None
    skill: float | None
    """1 minus the recent error over the last value's error."""
    measured: float | None
    """Null where the reading was bad, frozen or a spike."""
    inputs: dict[str, float | None]
    data_age: float | None
    """Seconds from the target's last believed reading to `issued_at`."""
    spec: tuple[float | None, float | None] | None = None


class WhatIfAnswer(Answer):
    """The path under a plan. It is empty while the forecast is bad."""

    sensor: str
    unit: str
    input: str
    quality: Quality
    reasons: tuple[str, ...]
    issued_at: datetime
    path: tuple[PathPoint, ...]


class PartAnswer(Answer):
    tag: str
    own_past: bool
    adds: float
    moved: float | None
    moved_at: datetime | None
    sentence: str


class ExplanationAnswer(Answer):
    """The parts sum to `change`, which is `value` less `reading`. A bad forecast has none."""

    sensor: str
    unit: str
    quality: Quality
    reasons: tuple[str, ...]
    issued_at: datetime
    target_time: datetime
    value: float | None
    reading: float | None
    change: float | None
    parts: tuple[PartAnswer, ...]
    cause: str | None
    summary: str | None


class SensorAnswer(Answer):
    name: str
    label: str | None = None
    unit: str
    model: str
    target: str
    inputs: tuple[str, ...]
    period_seconds: float
    steps: int
    spec: tuple[float | None, float | None] | None
    tolerance: float | None
    control: dict[str, Any] | None
    quality: Quality
    reasons: tuple[str, ...]
    value: float | None
    model_version: int
    lab_bias: float | None
    lab: dict[str, Any] | None
    scores: dict[str, float | None] | None
    member_faults: dict[str, str]
    meter_check: dict[str, Any] | None
    response: dict[str, Any] | None = None


class PushAnswer(Answer):
    stored: int
    late: int


class LabAnswer(Answer):
    value: float
    meter: float | None
    bias: float | None
    held: str | None


class JobAnswer(Answer):
    time: datetime
    outcome: str
    version: int
    why: str


class ModelChangeAnswer(Answer):
    """What a person did to the models."""

    time: datetime
    who: str
    action: str
    from_version: int
    version: int


class ModelsAnswer(Answer):
    sensor: str
    serving: int
    kept: tuple[int, ...]
    pinned: bool
    paused: bool
    training: bool
    superseded: bool = False
    jobs: tuple[JobAnswer, ...]
    changes: tuple[ModelChangeAnswer, ...] = ()


class EventAnswer(Answer):
    id: int
    kind: str
    subject: str
    start: datetime
    end: datetime | None


class AuditAnswer(Answer):
    time: datetime
    who: str
    action: str
    subject: str
    detail: dict[str, Any]


class WhyAnswer(Answer):
    forecast: ForecastAnswer
    explanation: ExplanationAnswer | None = None
    model: AuditAnswer | None
    config: dict[str, Any]
    events: tuple[AuditAnswer, ...]


class ChangeAnswer(Answer):
    verdict: Literal["ok", "warn"]
    subject: str
    message: str


class ReloadAnswer(Answer):
    file: str
    applied: bool
    changes: tuple[ChangeAnswer, ...]


class RewindAnswer(Answer):
    now: datetime
    readings: int
    forecasts: int
    folder: str
