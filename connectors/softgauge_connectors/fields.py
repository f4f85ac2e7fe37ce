"""The named fields that SCADA gets for each sensor, over OPC UA and Sparkplug alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from softgauge_connectors.record import Quality, Record

QUALITY_CODES: dict[Quality, int] = {"bad": 0, "uncertain": 1, "good": 2}
"""Bad is 0, so that a DCS tag that was never written reads as bad."""

_TREND_CODES = {"falling": -1, "steady": 0, "rising": 1, None: None}


@dataclass(frozen=True)
class Field:
    name: str
    type: Literal["Double", "String", "Int16", "Int32", "UInt32", "DateTime"]
    read: Callable[[Record], Any]
    description: str
    forecast: bool = False
    """A forecast's field takes its quality as status. The others report health, and stay readable."""
    unit: str = ""
    """A template, in which `{}` is the sensor's unit."""


FIELDS = (
    Field("Value", "Double", lambda r: r.value, "The forecast for TargetTime", True, "{}"),
    Field("Lower", "Double", lambda r: r.lower, "The low end of the 90 % interval", True, "{}"),
    Field("Upper", "Double", lambda r: r.upper, "The high end of the 90 % interval", True, "{}"),
    Field("Path", "Double", lambda r: list(r.path), "The forecast for each period ahead", True, "{}"),
    Field("Trend", "String", lambda r: r.trend, "rising, steady or falling", True),
    Field("TrendCode", "Int16", lambda r: _TREND_CODES[r.trend], "1 rising, 0 steady, -1 falling", True),
    Field("Advice", "Double", lambda r: r.advice, "The control input to set; Bad means hold", True),
    Field("Quality", "String", lambda r: r.quality, "good, uncertain or bad"),
    Field("QualityCode", "Int16", lambda r: QUALITY_CODES[r.quality], "2 good, 1 uncertain, 0 bad"),
    Field("ReasonCode", "Int32", lambda r: r.reason_code, "Why it is not good; 0 for no reason"),
    Field("TargetTime", "DateTime", lambda r: r.target_time, "The time that Value is for"),
    Field("ExpiresAt", "DateTime", lambda r: r.expires_at, "Do not use Value after this"),
    Field("DataAge", "Double", lambda r: r.data_age, "Since the target's last good reading", unit="s"),
    Field("Skill", "Double", lambda r: r.skill, "Above 0 when it beats repeating the last value"),
    Field("ModelVersion", "UInt32", lambda r: r.model_version, "The version of the model in use"),
    Field("Heartbeat", "UInt32", lambda r: r.heartbeat % 2**32, "Counts completed cycles"),
)
"""In the order of writing: a client that wakes on the heartbeat finds the rest in place."""
