"""What a sensor shows of its laboratory."""

import math
from dataclasses import dataclass

from softgauge_models.laboratory import screening

HELD = {
    screening.FAR_FROM_METER: "it is too far from the meter to be a bias",
    screening.DECIMAL_POINT: "it looks like a slipped decimal point",
    screening.FAR_FROM_OTHERS: "it is far outside all other results",
}


@dataclass(frozen=True)
class ResultStatus:
    """One result, and the meter's check as it left it. NaN is unknown."""

    sampled_at: int
    sampled_until: int
    known_at: int
    value: float
    meter: float
    held: str | None
    """Why it is held aside, until a person or the next result confirms it."""
    used: bool
    bias: float = math.nan
    chart: float = math.nan
    """The control chart's sum, signed like laboratory less meter. It signals beyond 1."""
    drifted: bool = False


@dataclass(frozen=True)
class InputEffect:
    gain: float
    """The estimate's settled change for one unit of the input."""
    delay_seconds: float
    matters: bool


@dataclass(frozen=True)
class LabStatus:
    results: int
    """How many the estimate has learned from."""
    overdue_at: int | None
    meter_drift: bool
    noise: float | None
    """The standard deviation of laboratory less meter."""
    from_inputs: float | None
    """By what share the inputs lower the estimate's error."""
    inputs_help: bool
    inputs: dict[str, InputEffect]
    summary: str
