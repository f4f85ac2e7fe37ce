"""What a sensor shows of itself: a status for those who watch it, and a snapshot for the store."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from softgauge.engine.lab.status import LabStatus
from softgauge.engine.training.registry import JobRecord
from softgauge.engine.trust.watch import DoubtRecord
from softgauge_models.ensemble import LiveScores
from softgauge_models.networks.network import Network
from softgauge_models.state import State


@dataclass(frozen=True)
class SensorStatus:
    """A sensor at one moment. It shares nothing that changes, so any thread may read it."""

    closed_at: int | None
    """The time of the newest row that has been taken in."""
    serving: int
    """The model version; 0 until a network has been trained."""
    kept: tuple[int, ...]
    pinned: bool
    paused: bool
    busy: bool
    """Whether a training job is running."""
    rebuild_wanted: bool
    jobs: tuple[JobRecord, ...]
    """Those that have ended since the last checkpoint."""
    doubts: tuple[DoubtRecord, ...]
    """Doubts of the meter that have begun or ended since then."""
    doubted: bool
    """Whether the meter is in doubt now."""
    meter_check: Mapping[str, Any] | None
    """How small a fault of the meter the inputs can expose."""
    members: tuple[str, ...]
    member_faults: Mapping[str, str]
    scores: LiveScores
    lab: LabStatus
    lab_bias: float | None
    """What the laboratory reads above the meter, once a result has come."""
    response: Mapping[str, Any] | None
    """The control input's effect, as `ProcessModel.description` has it. None without a control table."""


@dataclass(frozen=True)
class Snapshot:
    """All that a checkpoint holds, and the audit entries that go with it."""

    state: State
    metadata: dict[str, Any]
    networks: dict[int, Network]
    """The versions that have not been stored yet."""
    kept: tuple[int, ...]
    jobs: tuple[JobRecord, ...]
    doubts: tuple[DoubtRecord, ...]
