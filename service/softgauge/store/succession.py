"""Which model a sensor serves under a config that may not be the one it was trained for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from softgauge.config import Config
from softgauge.config.sensor import SensorSettings
from softgauge.store.models import ModelFiles
from softgauge.store.scales import Bases
from softgauge.store.store import Store
from softgauge.store.superseded import superseded

_DESIGN = ("model", "period", "horizon")
_WORDS = {
    "new": "it has no model yet",
    "kept": "it keeps version {version}",
    "returns": "version {version}, which was trained for these settings, comes back",
    "bridges": "a new model is trained, and version {version} serves as it was trained until that is ready",
    "pinned": "version {version} is pinned, and serves as it was trained; unpin it to have a new one trained",
    "retrains": (
        "version {version} cannot serve under these settings, so forecasts are uncertain until a new one "
        "is trained; put the settings back within a month to have it back"
    ),
    "stranded": (
        "version {version} is pinned, but cannot serve under these settings; give `was` for a renamed tag, "
        "put the settings back, or let the pin go with `softgauge settle`"
    ),
}


@dataclass(frozen=True)
class Succession:
    fate: Literal["new", "kept", "returns", "bridges", "pinned", "retrains", "stranded"]
    version: int = 0
    former: Config | None = None
    """The config under which the old model goes on serving, if it does."""
    returning: ModelFiles | None = None

    @property
    def verdict(self) -> Literal["ok", "warn", "fail"]:
        return "fail" if self.fate == "stranded" else "ok" if self.fate == "returns" else "warn"

    @property
    def words(self) -> str:
        return _WORDS[self.fate].format(version=self.version)


def succession_of(
    config: Config, name: str, store: Store, bases: Bases | None = None, stored_as: str | None = None
) -> Succession:
    """It only looks. `bases` and `stored_as` stand for changes that have yet to be made to the folder."""
    bases, stored_as = bases or store.bases, stored_as or name
    saved, wanted = ModelFiles(store.folder, stored_as).metadata(), trained_for(config, name, bases)
    version = serving_in(saved)
    if saved and fits(saved, wanted):
        return Succession("kept", version)
    former = _former_config(config, name, saved, bases) if version else None
    if version and saved["versions"]["pinned"]:
        return Succession("pinned" if former else "stranded", version, former)
    for files in superseded(store.folder, stored_as):
        if serving_in(old := files.metadata()) and fits(old, wanted):
            return Succession("returns", serving_in(old), returning=files)
    return Succession("bridges" if former else "retrains" if saved else "new", version, former)


def trained_for(config: Config, name: str, bases: Bases) -> dict[str, Any]:
    """Give the settings that a model is good for, and no others."""

    def basis(tag: str) -> list[Any]:
        return bases.get(tag) or [tag, config.tags[tag].unit, config.tags[tag].scale, config.tags[tag].offset]

    def formula(tag: str) -> list[Any] | None:
        return parsed.shape(basis) if (parsed := config.tags[tag].parsed_formula) else None

    settings = config.sensors[name]
    read = (settings.target, *settings.inputs, *(settings.control.tags[:1] if settings.control else ()))
    wanted = {
        "formulas": [shape for tag in (*read, *config.ingredients(read)) if (shape := formula(tag))],
        **settings.model_dump(mode="json", include=set(_DESIGN)),
        "meters": [basis(tag) for tag in (settings.target, *settings.inputs)],
        "network": settings.network.model_dump(mode="json", exclude_defaults=True),
        "control": None,
    }
    if control := settings.control:
        response = control.model_dump(mode="json", include={"direction", "gain", "dead_time", "lag"})
        wanted |= {"control": {"input": basis(control.input)[0], **response}, "moves": basis(control.input)}
    return wanted


def fits(saved: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """A key that the checkpoint's release did not write counts as unchanged."""
    return all(saved["trained_for"].get(key, value) == value for key, value in wanted.items())


def serving_in(saved: Mapping[str, Any]) -> int:
    """Give the version that a checkpoint serves, or 0. An inferential sensor's is the checkpoint itself."""
    return int(saved["versions"]["serving"] or saved["trained_for"]["model"] == "inferential") if saved else 0


def _former_config(config: Config, name: str, saved: Mapping[str, Any], bases: Bases) -> Config | None:
    """Give the config with the old model's design and inputs put back, if that model can serve under it.

    It cannot if the target is another, a meter is gone or rescaled, or the loop's response is given anew.
    """
    old, settings = saved["trained_for"], config.sensors[name]
    names = {tuple(bases[tag]): tag for tag in config.tags if tag in bases}
    target, *inputs = (names.get(tuple(meter)) for meter in old["meters"])
    if target != settings.target:
        return None
    table = settings.model_dump(mode="json", exclude_unset=True) | {"inputs": inputs}
    table |= {key: old[key] for key in (*_DESIGN, "network")} | ({} if old["control"] else {"control": None})
    try:
        sensors = config.sensors | {name: SensorSettings.model_validate(table)}
    except ValidationError:
        return None
    former = config.model_copy(update={"sensors": sensors})
    return former if fits(saved, trained_for(former, name, bases)) else None
