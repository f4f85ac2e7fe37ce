"""What the service gives a connector when it builds or checks one."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from softgauge_connectors.finding import Finding
from softgauge_connectors.reading import Deliver, Series


class TagAddress(NamedTuple):
    """Where a tag is in its source. Its reading is the value there times `scale`, plus `offset`."""

    address: Any
    scale: float
    offset: float
    target: bool = False
    """Whether a sensor takes it as its truth, so that only a measurement will do."""


@dataclass(frozen=True)
class SourceContext:
    """What a source reads. `check` is given only this much."""

    state_dir: Path
    tags: Mapping[str, TagAddress]
    period: int
    """The shortest among the sensors that use the tags."""
    judge: Callable[[str, float], Finding]
    """Holds a tag's good value against its range."""


@dataclass(frozen=True)
class LiveSourceContext(SourceContext):
    deliver: Deliver
    newest: Callable[[str], int | None]
    """Gives the time of a tag's newest stored reading."""
    backfill: Callable[[dict[str, Series]], Awaitable[None]]


@dataclass(frozen=True)
class OutputContext:
    """What an output serves. `check` is given only this much."""

    state_dir: Path
    units: Mapping[str, str]
    """Every sensor and gauge, with its unit. A reload changes it in place, unless the kind declares them."""


@dataclass(frozen=True)
class LiveOutputContext(OutputContext):
    now: Callable[[], int]
    audit: Callable[[str, dict[str, object]], None]
