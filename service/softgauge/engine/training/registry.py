"""A sensor's model versions: which one serves, which are kept, and the rules for changing that by hand."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from softgauge.errors import Conflict
from softgauge_models.errors import DataError

if TYPE_CHECKING:  # the command line takes `ModelAction` from here, and must load no torch
    from softgauge_models.networks.network import Network

log = logging.getLogger(__name__)

KEPT = 6

Outcome = Literal["trained", "promoted", "refused", "rolled_back", "skipped", "failed"]
ModelAction = Literal["pin", "unpin", "rollback", "pause", "resume", "rebuild"]
Archive = Callable[[int], "Network"]
"""Gives a stored version, or raises `DataError`."""


@dataclass(frozen=True)
class JobRecord:
    """The end of one training job."""

    time: int
    outcome: Outcome
    version: int
    """The version that serves after it."""
    why: str


@dataclass(frozen=True)
class Versions:
    """Version 0 is no network at all."""

    serving: int = 0
    previous: int = 0
    """What a rollback returns to."""
    since: int = 0
    """The stamp at which `serving` took over."""
    newest: int = 0
    kept: tuple[int, ...] = ()
    pinned: bool = False
    paused: bool = False

    def metadata(self) -> dict[str, Any]:
        numbers = {
            "serving": self.serving,
            "previous": self.previous,
            "newest": self.newest,
            "kept": self.kept,
        }
        return numbers | {"since": self.since, "pinned": self.pinned, "paused": self.paused}

    @classmethod
    def from_metadata(cls, saved: Mapping[str, Any]) -> Self:
        serving, previous, since, newest = (saved[key] for key in ("serving", "previous", "since", "newest"))
        return cls(serving, previous, since, newest, tuple(saved["kept"]), saved["pinned"], saved["paused"])


class ModelRegistry:
    """The versions, with the networks of the two that may be needed at once.

    Attributes are replaced and never changed in place, so a shallow copy can undo a change.
    """

    def __init__(self, archive: Archive | None = None) -> None:
        self.versions = Versions()
        self.networks: Mapping[int, Network] = {}
        self.unsaved: Mapping[int, Network] = {}
        """New networks, until someone stores them."""
        self._archive = archive or _no_archive

    @property
    def network(self) -> "Network | None":
        return self.networks.get(self.versions.serving)

    def promote(self, network: "Network", stamp: int, *, fresh: bool = False) -> None:
        """Serve a new version. A `fresh` one was built from nothing, and never gives way to an older one."""
        number = self.versions.newest + 1
        kept = (*self.versions.kept, number)[-KEPT:]
        self.versions = replace(self.versions, newest=number, kept=kept)
        self.unsaved = {n: each for n, each in self.unsaved.items() if n in kept} | {number: network}
        self._serve(number, network, stamp, previous=0 if fresh else self.versions.serving)

    def roll_back(self, stamp: int) -> None:
        """Return to the version that the serving one replaced."""
        self._serve(self.versions.previous, self.networks[self.versions.previous], stamp)

    def forget_older(self) -> None:
        self.versions = replace(self.versions, kept=())

    def require_unpinned(self) -> None:
        if self.versions.pinned:
            raise Conflict(f"version {self.versions.serving} is pinned; unpin it first")

    def change(self, action: ModelAction, version: int | None, stamp: int) -> int:
        """Pin, roll back or pause by hand, and give the version concerned. A refusal changes nothing."""
        versions = self.versions
        number = version or (self._before_serving() if action == "rollback" else versions.serving)
        if action in ("pin", "rollback"):
            if number not in versions.kept:
                kept = list(versions.kept) or "none: no network is trained yet"
                raise Conflict(f"version {number} is not kept; choose from {kept}")
            self._serve(number, self.unsaved.get(number) or self._archive(number), stamp)
        self.versions = replace(
            self.versions,
            pinned={"pin": True, "unpin": False}.get(action, versions.pinned),
            paused={"pause": True, "resume": False}.get(action, versions.paused),
        )
        return number

    def restore(self, versions: Versions) -> None:
        """Serve the checkpoint's network or, if its file is damaged, the newest whole one before it."""
        networks, serving = {}, 0
        for number in reversed([number for number in versions.kept if number <= versions.serving]):
            if serving and number != versions.previous:
                continue
            try:
                networks[number] = self._archive(number)
                serving = serving or number
            except DataError as error:
                log.warning("%s", error)
        previous = versions.previous if versions.previous in networks.keys() - {serving} else 0
        self.networks = networks
        self.versions = replace(
            versions, serving=serving, previous=previous, pinned=versions.pinned and bool(serving)
        )

    def _serve(self, number: int, network: "Network", stamp: int, *, previous: int = 0) -> None:
        previous = previous if previous in self.versions.kept else 0
        self.versions = replace(self.versions, serving=number, since=stamp, previous=previous)
        self.networks = {n: each for n, each in self.networks.items() if n == previous} | {number: network}

    def _before_serving(self) -> int:
        versions = self.versions
        older = (number for number in versions.kept if number < versions.serving)
        if number := versions.previous or max(older, default=0):
            return number
        raise Conflict(f"no version older than {versions.serving} is kept, so there is none to roll back to")


def _no_archive(version: int) -> "Network":
    raise DataError(f"version {version} is not stored")
