"""A config takes over a state folder that another may have written: what that will do, and doing it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from typing import get_args

from softgauge.config import Config
from softgauge.errors import Conflict
from softgauge.maintenance import OPEN
from softgauge.store.audit import Entry
from softgauge.store.models import ModelFiles
from softgauge.store.renames import (
    MARKS,
    Kind,
    find_renames,
    model_holder,
    rename_sensor,
    rename_tag,
    stored_names,
)
from softgauge.store.scales import changes_scale, comes_back, mask_other_eras, next_scales, stored_scales
from softgauge.store.store import Store
from softgauge.store.succession import succession_of
from softgauge.store.superseded import supersede
from softgauge_connectors.finding import Finding
from softgauge_connectors.times import wall_clock

log = logging.getLogger(__name__)

_KINDS: tuple[Kind, ...] = get_args(Kind)
_MASKS = (
    "its unit or scaling is new, so its readings and lab results so far are masked; put it back to have them "
    "back, or withdraw its marks with DELETE /v1/maintenance/<id> if they are still right"
)
_UNMASKS = "it is back in an earlier scale, whose readings count again; those in between are masked"


class Takeover:
    """Making one only reads. A finding that fails is something that a person must settle first."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        self._names = store.metadata("names") or {kind: {"renamed": {}, "settled": []} for kind in _KINDS}
        self._stored = {kind: stored_names(store, kind) for kind in _KINDS}
        self._was = {
            kind: {name: each.was for name, each in getattr(config, kind).items()} for kind in _KINDS
        }
        self._known = known = stored_scales(store)
        had = self._stored | {
            "tags": self._stored["tags"] | known.keys()
        }  # a model may know a tag with no data
        self.renames = [
            rename
            for kind in _KINDS
            for rename in find_renames(kind, self._was[kind], had[kind], self._names[kind]["renamed"])
        ]
        for kind, old, new in self.renames:
            if kind == "tags" and old in known:
                known = {name: scale for name, scale in known.items() if name != old} | {new: known[old]}
        self._scales = next_scales(config, known)
        self.bases = {name: scale["basis"] for name, scale in self._scales.items()}
        self.rescaled = [name for name in config.tags if changes_scale(self._scales[name])]
        holders = {new: model_holder(store, old, new) for kind, old, new in self.renames if kind == "sensors"}
        self.successions = {
            name: succession_of(config, name, store, self.bases, holders.get(name)) for name in config.sensors
        }
        self.findings = [*self._effects(), *(each for kind in _KINDS for each in self._unclaimed(kind))]

    def require_settled(self) -> None:
        if faults := [
            f"{subject}: {message}" for verdict, subject, message in self.findings if verdict == "fail"
        ]:
            raise Conflict("\n".join(faults))

    def apply(self, who: str) -> None:
        """Rename and mask, all or nothing. Models move as each sensor is loaded."""
        self.require_settled()
        store, names = self._store, self._next_names()
        with ExitStack() as undo:
            with store.transaction():
                for kind, old, new in self.renames:
                    (rename_tag if kind == "tags" else rename_sensor)(store, old, new, undo)
                    self._audit(who, "rename", new, {"table": kind, "was": old})
                for tag in self.rescaled:
                    mask_other_eras(store, tag, self._scales[tag])
                    self._audit(
                        who, "rescale", tag, {key: self._scales[tag][key] for key in ("unit", "scaling")}
                    )
                if self._scales != self._known:
                    store.set_metadata("scales", self._scales)
                if names != self._names:
                    store.set_metadata("names", names)
            undo.pop_all()
        store.bases = self.bases
        for verdict, subject, message in self.findings:
            log.log(logging.INFO if verdict == "ok" else logging.WARNING, "%s: %s", subject, message)

    def settle(self, name: str, who: str) -> list[str]:
        """Let go of what is stored under a name that the config lacks, or of a pin that it strands.

        Give what was done, in words.
        """
        store, done = self._store, []
        name = name.removeprefix("tags.").removeprefix("sensors.")
        with store.transaction():
            if (succession := self.successions.get(name)) and succession.fate == "stranded":
                supersede(
                    store, next((r.old for r in self.renames if (r.kind, r.new) == ("sensors", name)), name)
                )
                done.append(
                    f"Version {succession.version} of {name} is set aside, and a new model will be trained."
                )
            for kind in (kind for kind in _KINDS if name in self._strays(kind)):
                if kind == "tags":
                    store.end_outage(name, self._now())
                else:
                    supersede(store, name)
                self._names[kind]["settled"].append(name)
                store.set_metadata("names", self._names)
                done.append(f"{kind}.{name} is let go. Its data stays for as long as retention keeps it.")
            if not done:
                raise Conflict(f"nothing is to be settled for {name!r}; `softgauge check` lists what is")
            self._audit(who, "settle", name, {})
        return done

    def _effects(self) -> Iterator[Finding]:
        for kind, old, new in self.renames:
            yield Finding("ok", f"{kind}.{new}", f"it takes over all that is stored for {old}")
        for tag in self.rescaled:
            yield Finding("warn", f"tags.{tag}", _UNMASKS if comes_back(self._scales[tag]) else _MASKS)
        for name, succession in self.successions.items():
            if succession.version and succession.fate != "kept":
                yield Finding(succession.verdict, f"sensors.{name}", succession.words)

    def _strays(self, kind: Kind) -> list[str]:
        renamed = {rename.old for rename in self.renames if rename.kind == kind}
        return sorted(self._stored[kind] - self._was[kind].keys() - renamed)

    def _unclaimed(self, kind: Kind) -> Iterator[Finding]:
        events = self._store.events().values()
        for name in self._strays(kind):
            mine = [e for e in events if e.subject == name and e.kind in MARKS[kind]]
            mend = f'if it was renamed, give the new one was = "{name}"; else run `softgauge settle`'
            if kind == "tags":
                held = "it is out of service" if any(event.until == OPEN for event in mine) else ""
                what = f"readings, lab results ({len(self._store.lab_results(name))}) and marks ({len(mine)})"
            else:
                version = ModelFiles(self._store.folder, name).pinned()
                held = f"version {version} is pinned" if version else ""
                what = f"models, forecasts and marks ({len(mine)})"
            if held:
                yield Finding("fail", f"{kind}.{name}", f"{held}, but it is not in the config; {mend}")
            elif name not in self._names[kind]["settled"]:
                yield Finding("warn", f"{kind}.{name}", f"nothing in the config claims its {what}; {mend}")

    def _next_names(self) -> dict[str, dict[str, object]]:
        """Give the new name of each old one that is gone from the config, and the names that were let go."""
        names: dict[str, dict[str, object]] = {}
        for kind in _KINDS:
            moves = {old: new for each, old, new in self.renames if each == kind}
            renamed = {old: moves.get(new, new) for old, new in self._names[kind]["renamed"].items()} | moves
            names[kind] = {
                "renamed": {old: new for old, new in renamed.items() if old not in self._was[kind]},
                "settled": [name for name in self._names[kind]["settled"] if name not in self._was[kind]],
            }
        return names

    def _now(self) -> int:
        return wall_clock() if self._config.service.clock == "wall" else self._store.readings.latest()

    def _audit(self, who: str, action: str, subject: str, detail: dict[str, object]) -> None:
        self._store.audit.add(Entry(self._now(), who, action, subject, detail))
