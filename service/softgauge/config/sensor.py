"""`[sensors.<name>]`: what is forecast, from what, and how far ahead."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from softgauge.config.control import ControlSettings
from softgauge.config.tag import Limits
from softgauge_connectors.settings import Duration, Settings, refuse_unknown_keys, suggest
from softgauge_connectors.times import format_duration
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


class LabSettings(Settings):
    gain: float = Field(default=0.3, gt=0, le=1)
    """The share of each result's difference from the corrected meter that goes into the bias."""
    max_bias: float | None = Field(default=None, gt=0)
    """The largest bias, in the target's unit; by default a tenth of the meter's reading."""


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


class SensorSettings(Settings):
    model: Kind
    was: str | None = None
    """Its former name, whose models, forecasts and exclusions it takes over."""
    target: str
    inputs: tuple[str, ...] = Field(default=(), max_length=MAX_INPUTS)
    period: Duration = Field(default="1min", ge=10)  # type: ignore[assignment]
    horizon: Duration = Field(gt=0)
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
    spec: Limits | None = None
    tolerance: float | None = Field(default=None, gt=0)
    seed: int = Field(default=0, ge=0, lt=2**31)
    network: NetworkSettings = NetworkSettings()
    lab: LabSettings = Field(default_factory=LabSettings)
    control: ControlSettings | None = None

    @property
    def steps(self) -> int:
        return self.horizon // self.period

    @property
    def tags(self) -> tuple[str, ...]:
        """The target, the inputs, and then every other tag that this table names."""
        others = (*(each.tag for each in self.running), *(self.control.tags if self.control else ()))
        return tuple(dict.fromkeys((self.target, *self.inputs, *others)))

    def rows(self, duration: int | None, default: int = 0) -> int:
        """Count the whole periods in a duration."""
        return default if duration is None else duration // self.period

    @field_validator("network", mode="before")
    @classmethod
    def _known_network_keys(cls, table: Any) -> Any:
        return refuse_unknown_keys(table, NetworkSettings)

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
        if self.fine_tune_every < self.period:
            raise ValueError("fine_tune_every must be at least one period")
        design(self.model, self.network)
        if self.control:
            self.control.check_against(self.target, self.period)
        return self
