"""A sensor's `control` table, which turns on what-if forecasts and advice."""

from typing import Literal, Self

from pydantic import Field, StrictFloat, model_validator

from softgauge.config.tag import Limits
from softgauge_connectors.settings import Duration, Settings

Direction = Literal["raises", "lowers"]
SIGNS: dict[Direction, int] = {"raises": 1, "lowers": -1}

MAX_PERIODS = 720


class Constraint(Settings):
    """Another tag's limits. While one is breached, or the tag is faulty, advice does not move toward it."""

    tag: str
    direction: Direction = Field(description="What more of the control input does to this tag.")
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _limited(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("give at_least, at_most or both")
        if self.at_least is not None and self.at_most is not None and self.at_least >= self.at_most:
            raise ValueError("at_least must be below at_most")
        return self


class ControlSettings(Settings):
    input: str = Field(description="The tag that measures what the loop moves.")
    direction: Direction = Field(description="What more of the input does to the target.")
    setpoint: StrictFloat | str = Field(
        description="The wanted value of the target, or the tag that holds it."
    )
    limits: Limits = Field(description="The least and the most that may be advised.")
    max_move: float = Field(gt=0, description="The most that advice changes in one period.")
    gain: float | None = Field(default=None, description="The target's change for one unit of the input.")
    dead_time: Duration | None = Field(default=None, description="From a move to its first effect.")
    lag: Duration | None = Field(default=None, description="The time constant that follows the dead time.")
    scale: Literal["meter", "lab"] = Field(default="meter", description="The scale of the setpoint.")
    input_setpoint: str | None = Field(
        default=None, description="The tag of the input's setpoint in the DCS."
    )
    mode: str | None = Field(default=None, description="The DCS's auto/manual tag.")
    auto_value: float = Field(default=1, description="What `mode` reads while the DCS follows the advice.")
    constraints: tuple[Constraint, ...] = ()
    ride_through: bool = Field(
        default=False,
        description="Whether advice goes on from the inputs and the laboratory without the meter.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.gain == 0:
            raise ValueError("gain cannot be 0; leave it out to have it identified")
        if self.gain is not None and self.gain < 0 and self.direction == "raises":
            raise ValueError('a negative gain contradicts direction = "raises"')
        return self

    def check_against(self, target: str, period: int) -> None:
        """Raise ValueError unless the table suits its sensor."""
        if target in (self.input, self.setpoint, self.input_setpoint, self.mode):
            raise ValueError(
                f"control.input, setpoint, input_setpoint and mode cannot be the target, {target!r}"
            )
        for key, duration in (("dead_time", self.dead_time), ("lag", self.lag)):
            if (duration or 0) > MAX_PERIODS * period:
                raise ValueError(f"control.{key} must be at most {MAX_PERIODS} periods")

    @property
    def tags(self) -> tuple[str, ...]:
        """Every tag that the loop reads, the input first."""
        named = (
            self.input,
            self.setpoint,
            self.input_setpoint,
            self.mode,
            *(c.tag for c in self.constraints),
        )
        return tuple(dict.fromkeys(name for name in named if isinstance(name, str)))
