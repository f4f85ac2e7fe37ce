"""`[sensors.<name>]`: what is forecast, from what, and how far ahead."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from softgauge.config.control import ControlSettings
from softgauge.config.lab import LabSettings
from softgauge_connectors.settings import Duration, Settings, refuse_unknown_keys, suggest
from softgauge_connectors.times import format_duration
from softgauge_models.arrays import Floats
from softgauge_models.members import catalogue
from softgauge_models.networks.settings import Kind, NetworkSettings, design

MAX_STEPS = 256
MAX_INPUTS = 32


class Condition(Settings):
    """The plant runs only while this holds. With no limit given, the tag must be true."""

    tag: str
    above: float | None = None
    below: float | None = None
    equals: float | None = None
    delay: Duration = "0s"  # type: ignore[assignment]
    """How long it must have held after a stop before the plant counts as running."""

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if self.equals is not None and (self.above, self.below) != (None, None):
            raise ValueError("give either equals, or above and below")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("above must be less than below")
        return self


def _listed(value: Any) -> Any:
    if isinstance(value, str) and value != "always":
        raise ValueError('write a condition such as { tag = "feed_rate", above = 100 }, or "always"')
    return [value] if isinstance(value, dict) else () if value == "always" else value


class SensorSettings(Settings):
    model: Literal[Kind, "inferential"]
    was: str | None = None
    """Its former name, whose models, forecasts and exclusions it takes over."""
    label: str | None = Field(default=None, max_length=200)
    """What operators call it, in any script."""
    target: str
    inputs: tuple[str, ...] = Field(default=(), max_length=MAX_INPUTS)
    period: Duration = Field(default="1min", ge=10)  # type: ignore[assignment]
    horizon: Duration = "0s"  # type: ignore[assignment]
    """Only an inferential sensor can do without one."""
    running: Annotated[tuple[Condition, ...], BeforeValidator(_listed)] = ()
    bridge: Duration | None = None
    """A stop this short needs no settling; three periods by default."""
    settle: Duration | None = None
    """How long after a start forecasts are uncertain and not learned from; 15 periods by default."""
    carry_on: Duration | None = None
    """How long forecasts go on, as uncertain, without the target's meter; 15 periods by default."""
    train_after: Duration | None = None
    """The running time that the first training needs; 1,000 periods, or 16 hours if that is less."""
    fine_tune_every: Duration = Field(default="1h", gt=0)  # type: ignore[assignment]
    blend: bool = True
    extra_members: tuple[str, ...] = ()
    """Members that installed packages add to the blend, by name."""
    spec: tuple[float | str, float | str] | None = None
    """The product's low and high limit: each a number, or the tag that holds it."""
    tolerance: float | None = Field(default=None, gt=0)
    seed: int = Field(default=0, ge=0, lt=2**31)
    network: NetworkSettings = NetworkSettings()
    lab: LabSettings = Field(default_factory=LabSettings)
    control: ControlSettings | None = None

    @property
    def inferential(self) -> bool:
        """Whether the target has no meter, and is known from the laboratory alone."""
        return self.model == "inferential"

    @property
    def kind(self) -> Kind:
        """The network of a sensor that has a meter."""
        assert self.model != "inferential"
        return self.model

    @property
    def steps(self) -> int:
        return self.horizon // self.period

    @property
    def tags(self) -> tuple[str, ...]:
        """The target, the inputs, and then every other tag that this table names."""
        others = (*(each.tag for each in self.running), *(self.control.tags if self.control else ()))
        return tuple(dict.fromkeys((self.target, *self.inputs, *others)))

    @property
    def row_tags(self) -> tuple[str, ...]:
        """The first columns of its rows: `tags`, and then those of `spec`, which no model reads."""
        return tuple(
            dict.fromkeys((*self.tags, *(each for each in self.spec or () if isinstance(each, str))))
        )

    def limits(self, table: Floats) -> Floats:
        """Give `spec` in each row of a table that starts with `row_tags`, (rows, 2). NaN is unknown."""
        limits = np.full((len(table), 2), np.nan)
        for side, limit in enumerate(self.spec or ()):
            limits[:, side] = table[:, self.row_tags.index(limit)] if isinstance(limit, str) else limit
        return limits

    @property
    def read_tags(self) -> tuple[str, ...]:
        """The tags that a history must have."""
        return (*self.row_tags[self.inferential :], *([self.lab.tag] if self.lab.tag else ()))

    def rows(self, duration: int | None, default: int = 0) -> int:
        """Count the whole periods in a duration."""
        return default if duration is None else duration // self.period

    @field_validator("spec")
    @classmethod
    def _low_then_high(cls, spec: Any) -> Any:
        if spec and (spec[0] == spec[1] or (str not in map(type, spec) and spec[0] > spec[1])):
            raise ValueError("write it as [low, high], with low below high")
        return spec

    @field_validator("network", mode="before")
    @classmethod
    def _known_network_keys(cls, table: Any) -> Any:
        return refuse_unknown_keys(table, NetworkSettings)

    @field_validator("fine_tune_every")
    @classmethod
    def _only_for_a_network(cls, every: int, info: Any) -> int:
        return max(every, info.data.get("period", 0)) if info.data.get("model") == "inferential" else every

    @field_validator("extra_members")
    @classmethod
    def _installed(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in catalogue.installed():
                raise ValueError(
                    f"no installed package has a member {name!r}; {suggest(name, catalogue.installed())}"
                )
        return names

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.horizon % self.period or self.steps > MAX_STEPS:
            period = format_duration(self.period)
            raise ValueError(f"horizon must be a whole number of periods ({period}), and at most {MAX_STEPS}")
        if self.target in self.inputs or len(set(self.inputs)) < len(self.inputs):
            raise ValueError("inputs must name each tag once, and not the target")
        if self.target in (self.spec or ()):
            raise ValueError("spec cannot follow the target itself")
        if self.fine_tune_every < self.period:
            raise ValueError("fine_tune_every must be at least one period")
        if self.model != "inferential":
            design(self.model, self.network)
            if not self.horizon:
                raise ValueError('horizon is missing or 0; give how far ahead to forecast, such as "16min"')
            if self.lab.tag == self.target:
                raise ValueError("lab.tag cannot be the target's own meter")
        elif not self.inputs:
            raise ValueError("an inferential sensor needs inputs to estimate its target from")
        elif self.extra_members or self.network != NetworkSettings():
            raise ValueError("an inferential sensor has no network and no extra_members; remove them")
        if self.control:
            self.control.check_against(self.target, self.period)
            if "running" not in self.model_fields_set:
                raise ValueError(
                    "control needs running, or the loop would steer by a stopped plant's meters; give "
                    'one such as { tag = "feed_rate", above = 100 }, or "always" if the plant never stops'
                )
        return self
