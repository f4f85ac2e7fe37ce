"""A gauge's result, as it is stored and as it goes out."""

from dataclasses import dataclass

import orjson

from softgauge.reasons import reason_code
from softgauge_connectors.record import Quality, Record
from softgauge_connectors.times import iso


@dataclass(frozen=True)
class Result:
    """It is bad, and has no numbers, where nothing was measured."""

    issued_at: int
    """When the scan was uploaded, or its file saved."""
    quality: Quality
    reasons: tuple[str, ...]
    scan: str | None = None
    thickness_mm: float | None = None
    echo_thickness_mm: float | None = None
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    detail: str | None = None
    """Why the scan was refused."""
    pellet: str | None = None
    scans: int | None = None
    """How many scans of that pellet were averaged."""

    def record(self, gauge: str, valid_for: int, heartbeat: int) -> Record:
        expires_at = self.issued_at + valid_for
        times = {"issued_at": iso(self.issued_at), "expires_at": iso(expires_at)}
        return Record(
            sensor=gauge,
            quality=self.quality,
            reason_code=reason_code(self.reasons),
            issued_at=self.issued_at,
            target_time=self.issued_at,
            expires_at=expires_at,
            value=self.value,
            lower=self.lower,
            upper=self.upper,
            path=(),
            trend=None,
            advice=None,
            data_age=None,
            skill=None,
            model_version=0,
            heartbeat=heartbeat,
            body=orjson.dumps({"sensor": gauge, "unit": "%", **vars(self), **times}),
        )
