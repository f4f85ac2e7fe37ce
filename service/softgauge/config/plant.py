"""The whole config file, and the rules that hold between its tables."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from softgauge.config.gauge import GaugeSettings
from softgauge.config.history import HistoryTables
from softgauge.config.sensor import SensorSettings
from softgauge.config.service import ServiceSettings, TokenSettings, TrainingSettings
from softgauge.config.tag import TagSettings
from softgauge_connectors.errors import InputError
from softgauge_connectors.kinds import OUTPUTS, SOURCES, Kind
from softgauge_connectors.settings import Settings, suggest
from softgauge_connectors.times import format_duration


def _plain(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise ValueError("this name goes into URLs, topics and files: use up to 64 letters, digits, _ and -")
    return name


Name = Annotated[str, AfterValidator(_plain)]
TagName = Annotated[str, Field(min_length=1, max_length=200)]


def _default_kind(table: Any) -> Any:
    return {"kind": next(iter(SOURCES)), **table} if isinstance(table, dict) else table


def _one_of(kinds: Mapping[str, Kind]) -> Any:
    return Annotated[reduce(or_, (kind.settings for kind in kinds.values())), Field(discriminator="kind")]


if TYPE_CHECKING:
    AnySource = Any
    AnyOutput = Any
else:
    AnySource = Annotated[_one_of(SOURCES), BeforeValidator(_default_kind)]
    AnyOutput = _one_of(OUTPUTS)


class PlantSettings(Settings):
    timezone: str
    """The IANA zone of times that are written without an offset."""
    name: str = ""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f'{name!r} is not a time zone; use a name such as "Asia/Shanghai"') from None
        return name


class Config(Settings):
    plant: PlantSettings
    service: ServiceSettings = {}  # type: ignore[assignment]  # noqa: RUF012
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    tokens: dict[Name, TokenSettings] = Field(default_factory=dict)
    sources: dict[Name, AnySource] = Field(default_factory=dict)
    gauges: dict[Name, GaugeSettings] = Field(default_factory=dict)
    tags: dict[TagName, TagSettings] = Field(default_factory=dict)
    sensors: dict[Name, SensorSettings] = Field(default_factory=dict)
    outputs: dict[Name, AnyOutput] = Field(default_factory=dict)
    history: HistoryTables = ()

    _file: Path = PrivateAttr(default_factory=Path)

    @property
    def file(self) -> Path:
        """Where it was read from."""
        return self._file

    @property
    def units(self) -> dict[str, str]:
        """The unit of every sensor and gauge."""
        targets = {name: sensor.target for name, sensor in self.sensors.items()} | {
            name: name for name in self.gauges
        }
        return {name: self.tags[tag].unit for name, tag in targets.items()}

    def sensor_names(self, chosen: Sequence[str] | None = None) -> list[str]:
        """Give the chosen sensors, or all of them. An unknown name is an error."""
        for name in chosen or ():
            if name not in self.sensors:
                raise InputError(f"there is no sensor {name!r}; {suggest(name, self.sensors)}")
        if not self.sensors:
            raise InputError("the config has no sensor; add a [sensors.<name>] table")
        return list(dict.fromkeys(chosen or self.sensors))

    def columns(self, sensor: str) -> tuple[str, ...]:
        """The tags on a sensor's grid: its own, then those that they are made of or put out of service by."""
        own = self.sensors[sensor].row_tags
        own += self.ingredients(own)
        switches = [switch for tag in own if (switch := self.tags[tag].maintenance)]
        return tuple(dict.fromkeys((*own, *switches, *self.ingredients(switches))))

    def ingredients(self, tags: Iterable[str]) -> tuple[str, ...]:
        """Give the tags in these tags' formulas, and in the formulas of those."""
        found, waiting = dict[str, None](), list(tags)
        while waiting:
            if formula := self.tags[waiting.pop(0)].parsed_formula:
                waiting += [tag for tag in formula.tags if tag not in found]
                found |= dict.fromkeys(formula.tags)
        return tuple(found)

    def meters(self, tags: Sequence[str]) -> tuple[str, ...]:
        """Give the tags whose readings these come from: themselves, unless they have a formula."""
        return tuple(
            tag for tag in dict.fromkeys((*tags, *self.ingredients(tags))) if not self.tags[tag].formula
        )

    @field_validator("tags")
    @classmethod
    def _add_gauges(cls, tags: dict[str, TagSettings], info: Any) -> dict[str, TagSettings]:
        for name, gauge in info.data.get("gauges", {}).items():
            if name in tags:
                raise ValueError(f"{name!r} is a gauge, which makes its own tag; remove it from here")
            age = format_duration(gauge.valid_for)
            tags[name] = TagSettings.model_validate({"unit": "%", "max_age": age, "was": gauge.was})
        return tags

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for key, name, known in self._references():
            if name is not None and name not in known:
                raise ValueError(f"{key}: {name!r} is not defined; {suggest(name, known)}")
        for name, tag in self.tags.items():
            if tag.source and tag.address_key != (
                key := SOURCES[self.sources[tag.source].kind].address or ""
            ):
                raise ValueError(f"tags.{name}: the source {tag.source!r} finds a tag by {key}; give that")
        folded = [name.casefold() for name in (*self.sensors, *self.gauges)]
        if len(set(folded)) < len(folded):
            raise ValueError("sensors: each sensor and gauge needs a name of its own, letter case aside")
        if self.service.clock == "data" and any(tag.source for tag in self.tags.values()):
            raise ValueError('service.clock: "data" takes pushed readings only, but some tags have a source')
        return self

    @model_validator(mode="after")
    def _formulas_can_be_worked_out(self) -> Self:
        parts = {name: formula.tags for name, tag in self.tags.items() if (formula := tag.parsed_formula)}
        try:
            TopologicalSorter(parts).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise ValueError(
                f"tags.{cycle[0]}.formula: goes round in a cycle, {' -> '.join(cycle)}"
            ) from None
        made_of = set(self.ingredients(parts))
        for name, sensor in self.sensors.items():
            if sensor.lab.tag in parts:
                raise ValueError(f"sensors.{name}.lab.tag: a result cannot come from a formula")
            if sensor.inferential and (sensor.target in parts or sensor.target in made_of):
                raise ValueError(f"sensors.{name}.target: it has no meter, so no formula can make or use it")
        return self

    @model_validator(mode="after")
    def _loops_can_be_safe(self) -> Self:
        for name, sensor in self.sensors.items():
            if not sensor.control:
                continue
            if (span := self.tags[sensor.target].range) is None:
                raise ValueError(
                    f"tags.{sensor.target}.range: is missing, and sensor {name} would steer by whatever "
                    "this tag sends; give the range of its real values"
                )
            setpoint = sensor.control.setpoint
            if not isinstance(setpoint, str) and not span[0] <= setpoint <= span[1]:
                raise ValueError(
                    f"sensors.{name}.control.setpoint: {setpoint:g} is outside the range of {sensor.target}, "
                    f"{span[0]:g} to {span[1]:g}"
                )
        return self

    @model_validator(mode="after")
    def _former_names_are_free(self) -> Self:
        for section in ("tags", "sensors"):
            taken = set(tables := getattr(self, section))
            for name, table in tables.items():
                if table.was in taken:
                    raise ValueError(
                        f"{section}.{name}.was: {table.was!r} is in use, so it is no former name"
                    )
                taken |= {table.was} - {None}
        return self

    def _references(self) -> Iterator[tuple[str, str | None, dict[str, Any]]]:
        for name, tag in self.tags.items():
            yield f"tags.{name}.source", tag.source, self.sources
            yield f"tags.{name}.maintenance", tag.maintenance, self.tags
            for part in tag.parsed_formula.tags if tag.parsed_formula else ():
                yield f"tags.{name}.formula", part, self.tags
        for name, output in self.outputs.items():
            for sensor_name in getattr(output, "sensors", ()):
                yield f"outputs.{name}.sensors", sensor_name, self.sensors | self.gauges
        for name, sensor in self.sensors.items():
            named = {
                "target": [sensor.target],
                "inputs": sensor.inputs,
                "running": [condition.tag for condition in sensor.running],
                "spec": [limit for limit in sensor.spec or () if isinstance(limit, str)],
                "lab.tag": [sensor.lab.tag] if sensor.lab.tag else (),
                "control": sensor.control.tags if sensor.control else (),
            }
            for key, tags in named.items():
                yield from ((f"sensors.{name}.{key}", tag, self.tags) for tag in tags)
