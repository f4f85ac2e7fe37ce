"""What goes out: one flat record for each forecast or measurement, and the outputs that take it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Protocol

Quality = Literal["good", "uncertain", "bad"]
Trend = Literal["rising", "falling", "steady"]


@dataclass(frozen=True, slots=True)
class Record:
    """The same facts for every output. Numbers are finite or None, and None whenever `quality` is bad."""

    sensor: str
    quality: Quality
    reason_code: int
    """The number of the first reason; 0 when there is none."""
    issued_at: int
    target_time: int
    expires_at: int
    value: float | None
    lower: float | None
    upper: float | None
    path: tuple[float, ...]
    trend: Trend | None
    advice: float | None
    data_age: float | None
    """Seconds since the target's last good reading."""
    skill: float | None
    model_version: int
    heartbeat: int
    """Counts completed cycles. The bad record that follows an expiry repeats the last count."""
    body: bytes
    """The JSON that a poll of the HTTP API returns."""

    def at(self, now: int) -> "Record":
        """Give the record, made bad if it has expired. The service's own bad one will follow."""
        if self.quality == "bad" or now < self.expires_at:
            return self
        return replace(
            self, quality="bad", value=None, lower=None, upper=None, path=(), trend=None, advice=None
        )


class Output(Protocol):
    """Carries records to one outside system, and mends its own connection."""

    async def run(self) -> None:
        """Run until cancelled."""

    def publish(self, record: Record) -> None:
        """Take a record on the event loop, without blocking; only each sensor's newest need be kept."""

    @property
    def connected(self) -> bool: ...

    @property
    def failing(self) -> Mapping[str, str]:
        """Each sensor whose last record the other side would not take, with the reason."""
