"""Calls the members, so that one which raises or gives nonsense sits out and the others carry on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.members import catalogue
from softgauge_models.members.catalogue import MemberFactory
from softgauge_models.members.protocol import Matured, Member, Origins
from softgauge_models.state import State, copied, nest, part

NONSENSE = 1000.0
"""A path is nonsense this many times the target's usual range and roughness away from the smoothed one."""
MAX_LOOKBACK = 10_000
"""Rows: half of what a sensor keeps."""


class Roster:
    """The network's place comes first. It is empty until a network has been trained."""

    def __init__(self, horizon: int, inputs: int, network: str, extra: Mapping[str, MemberFactory]) -> None:
        self._horizon, self._inputs, self._extra = horizon, inputs, extra
        self._failed: dict[tuple[str, str], str] = {}
        self.members = catalogue.built_in(horizon, inputs)
        if taken := extra.keys() & {network, *self.members}:
            raise DataError(f"the extra member {min(taken)!r} has the name of a built-in one; remove it")
        self.names = (network, *self.members, *extra)
        for name in extra:
            self._make(name)
        self.lookback = max(member.lookback for member in self.members.values())

    @property
    def faults(self) -> dict[str, str]:
        """Say what went wrong, for each member whose newest call of some kind failed."""
        return {name: f"{call} {why}" for (name, call), why in self._failed.items()}

    def forecast(self, origins: Origins, network: Member | None, usual_range: float) -> Floats:
        """Give every member's paths, (count, members, horizon). They are NaN where it sits out."""
        paths = np.full((origins.count, len(self.names), self._horizon), np.nan)
        for place, name in enumerate(self.names):
            member = self.members.get(name) if place else network
            if member is None or (name, "learn") in self._failed:
                continue
            try:  # `_guard` would cost more than the simplest members do
                given = member.forecast(origins)
                if given.shape != origins.last_value.shape:
                    raise ValueError(f"the shape is {given.shape}, and not {origins.last_value.shape}")
                paths[:, place] = given
                self._failed.pop((name, "forecast"), None)
            except Exception as error:
                self._fail(name, "forecast", error)
        smoothed = origins.features.smoothed
        limit = NONSENSE * (usual_range + smoothed.roughness[:, None, None])
        nonsense = np.isinf(paths) | (np.abs(paths - smoothed.paths[:, None]) > limit)
        if nonsense.any():
            for place in np.flatnonzero(nonsense.any(axis=(0, 2))).tolist():
                example = paths[:, place][nonsense[:, place]][-1]
                self._failed[self.names[place], "forecast"] = f"gave an absurd value, {example:.3g}"
            paths[nonsense.any(axis=2)] = np.nan
        return paths

    def learn(self, matured: Matured) -> None:
        for name, member in self.members.items():
            with self._guard(name, "learn"):
                member.learn(matured)

    def state(self) -> State:
        states = {}
        for name, member in self.members.items():
            with self._guard(name, "state"):
                state = copied(member.state())
                if odd := [key for key, array in state.items() if array.dtype.kind not in "biuf"]:
                    raise TypeError(f"{odd[0]} is not an array of numbers")
                states[name] = state
        return nest(states)

    def restore(self, state: State) -> list[str]:
        """Give each member its own state, by name. Name those that could not take theirs, and start anew."""
        anew = []
        for name, member in list(self.members.items()):
            try:
                if saved := part(state, name):
                    member.restore(saved)
            except Exception:
                anew.append(name)
                if name in self._extra:  # it may have taken half
                    self._make(name)
        return anew

    def _make(self, name: str) -> None:
        self.members.pop(name, None)
        with self._guard(name, "start"):
            member = self._extra[name](self._horizon, self._inputs)
            if not 1 <= member.lookback <= MAX_LOOKBACK:
                raise ValueError(f"lookback must be from 1 to {MAX_LOOKBACK}")
            self.members[name] = member

    @contextmanager
    def _guard(self, name: str, call: str) -> Iterator[None]:
        try:
            yield
            self._failed.pop((name, call), None)
        except Exception as error:
            self._fail(name, call, error)

    def _fail(self, name: str, call: str, error: Exception) -> None:
        self._failed[name, call] = f"failed with {type(error).__name__}: {str(error)[:200]}"
