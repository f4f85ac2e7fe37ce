"""A sensor's network versions: which one serves, which are kept, and why."""

from dataclasses import dataclass, field
from typing import Literal

from softgauge_models.networks.network import Network

KEPT = 6

Outcome = Literal["trained", "promoted", "refused", "rolled_back", "skipped", "failed"]


@dataclass(frozen=True)
class JobRecord:
    """The end of one training job."""

    time: int
    outcome: Outcome
    version: int
    """The version that serves after it."""
    why: str


@dataclass
class Versions:
    """Plain numbers, which are checkpointed. Version 0 is no network at all."""

    serving: int = 0
    previous: int = 0
    """What a rollback returns to."""
    since: int = 0
    """The stamp at which `serving` took over."""
    newest: int = 0
    kept: list[int] = field(default_factory=list)
    pinned: bool = False
    paused: bool = False


class ModelRegistry:
    """The versions, with the networks of the two that may be needed at once."""

    def __init__(self) -> None:
        self.versions = Versions()
        self.networks: dict[int, Network] = {}
        self.unsaved: dict[int, Network] = {}
        """New networks, until someone stores them."""

    @property
    def network(self) -> Network | None:
        return self.networks.get(self.versions.serving)

    def promote(self, network: Network, stamp: int, *, fresh: bool = False) -> None:
        """A `fresh` network was built from nothing, and never gives way to an older one by itself."""
        versions = self.versions
        versions.newest += 1
        number = versions.newest
        versions.kept = [*versions.kept, number][-KEPT:]
        self.unsaved = {n: each for n, each in self.unsaved.items() if n in versions.kept} | {number: network}
        self.serve(number, network, stamp, previous=0 if fresh else versions.serving)

    def serve(self, number: int, network: Network, stamp: int, *, previous: int = 0) -> None:
        versions = self.versions
        versions.serving, versions.since = number, stamp
        versions.previous = previous if previous in versions.kept else 0
        self.networks = {n: each for n, each in self.networks.items() if n == versions.previous} | {
            number: network
        }

    def before_serving(self) -> int:
        """Give the version that a rollback by hand returns to, or 0 if there is none."""
        older = (number for number in self.versions.kept if number < self.versions.serving)
        return self.versions.previous or max(older, default=0)
