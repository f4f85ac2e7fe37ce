"""The rest of the API's answers, beside `answers.py`: lists, receipts, and what the page draws from."""

from datetime import datetime
from typing import Literal

from softgauge.api.answers import Answer, AuditAnswer, EventAnswer, ForecastAnswer, SensorAnswer
from softgauge.config.service import Scope
from softgauge_connectors.record import Quality


class Refusal(Answer):
    detail: str


class Rights(Answer):
    name: str
    scopes: list[Scope]


class Plant(Answer):
    name: str | None
    timezone: str
    clock: Literal["wall", "data"]
    now: datetime
    units: dict[str, str]
    labels: dict[str, str]
    """Of the tags that have one."""
    gauges: list[str]
    sources: dict[str, bool]
    """Whether each is connected."""
    outputs: dict[str, bool]
    storage_fault: str | None
    reasons: dict[str, str]
    """The words for each reason's code."""
    advice_withheld: dict[str, str]


class Sensors(Answer):
    sensors: list[SensorAnswer]


class GaugeResult(Answer):
    """It is bad, and has no numbers, where nothing was measured."""

    sensor: str
    unit: str
    quality: Quality
    reasons: list[str]
    issued_at: datetime
    expires_at: datetime
    value: float | None
    lower: float | None
    upper: float | None
    scan: str | None
    pellet: str | None
    scans: int | None
    """How many scans of that pellet were averaged."""
    thickness_mm: float | None
    echo_thickness_mm: float | None
    detail: str | None
    """Why the scan was refused."""


class Gauges(Answer):
    gauges: list[GaugeResult]


class Newest(Answer):
    newest: list[ForecastAnswer | GaugeResult]


class HistoryRow(Answer):
    time: datetime
    reading: float | None
    forecast: float | None
    lower: float | None
    upper: float | None
    quality: Quality | None
    advice: float | None


class History(Answer):
    sensor: str
    unit: str
    rows: list[HistoryRow]


class Extremes(Answer):
    """The least and the greatest value in each bin."""

    low: list[float | None]
    high: list[float | None]


class Spell(Answer):
    """A run of forecasts that were not good for the same reasons, by their times of issue."""

    start: datetime
    end: datetime
    quality: Literal["uncertain", "bad"] | None
    """Null where no forecast was issued."""
    reasons: list[str]


class TrendEvent(Answer):
    kind: str
    """A mark's kind, an action on the models, `trained` or `rolled_back`."""
    subject: str
    start: datetime
    end: datetime | None


class Trend(Answer):
    sensor: str
    bin_seconds: float
    time: list[datetime]
    """The last row of each bin."""
    reading: Extremes
    forecast: Extremes
    """What had been forecast for those rows, a horizon before."""
    band: Extremes
    advice: Extremes
    inputs: dict[str, Extremes]
    spells: list[Spell]
    events: list[TrendEvent]


class LabResult(Answer):
    sampled_at: datetime
    sampled_until: datetime
    known_at: datetime
    value: float
    meter: float | None
    held: str | None
    """Why it is held aside."""
    used: bool
    """Whether the bias or the estimate has learned from it."""
    bias: float | None
    chart: float | None
    """The control chart's sum. It signals beyond 1 either way."""
    drifted: bool


class LabResults(Answer):
    sensor: str
    results: list[LabResult]


class LabWithdrawal(Answer):
    withdrawn: datetime


class OutageSet(Answer):
    tag: str
    out_of_service: bool


class Recalibrated(Answer):
    tag: str
    at: datetime


class Excluded(Answer):
    sensor: str
    start: datetime
    end: datetime
    rebuild: bool


class Accepted(Answer):
    sensor: str
    accepted_at: datetime


class Marks(Answer):
    marks: list[EventAnswer]


class MarkWithdrawal(Answer):
    withdrawn: int


class AuditTrail(Answer):
    entries: list[AuditAnswer]


class Health(Answer):
    status: Literal["ok"]
    storage: str
    """`ok`, or why nothing can be stored."""


class Readiness(Answer):
    ready: bool
    sensors: dict[Quality, int]
    storage: str
