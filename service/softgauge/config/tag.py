"""`[tags.<name>]`: where a tag comes from, and the checks on its readings."""

import warnings
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from softgauge.config.formula import Formula, parse_formula
from softgauge_connectors.kinds import SOURCES
from softgauge_connectors.modbus.settings import Register
from softgauge_connectors.opcua.settings import NodeText
from softgauge_connectors.settings import Duration, Settings


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("write it as [low, high], with low below high")
    return pair


def _arithmetic(text: str) -> str:
    parse_formula(text)
    return text


Limits = Annotated[tuple[float, float], AfterValidator(_rising)]

SLACK = 0.005
"""The share of a range's span that a reading may lie outside it: idle meters read a little below zero."""
ABSURD = 1e12
"""The range of a tag that has none. Plants send such numbers with a good status."""


# pydantic takes the `register` method of its own metaclass for an attribute that the key would hide.
warnings.filterwarnings("ignore", 'Field name "register"')


class TagSettings(Settings):
    was: str | None = None
    """Its former name, whose stored readings, marks and lab results it takes over."""
    label: str | None = Field(default=None, max_length=200)
    """What operators call it, in any script."""
    unit: str = ""
    range: Limits | None = None
    source: str | None = None
    """A name from `[sources]`. A tag with none is pushed over HTTP."""
    node: NodeText | None = None
    register: Register | None = None
    formula: Annotated[str, AfterValidator(_arithmetic)] | None = None
    """Arithmetic on other tags, in place of a source."""
    scale: float = 1.0
    offset: float = 0.0
    """The source's value times `scale`, plus `offset`, is in `unit`."""
    column: str | None = None
    """Its name in history files, where that is not its own."""
    status: bool = True
    """Whether a reading that its sender marks Bad or Uncertain is refused."""
    max_age: Duration | None = None
    """How long a reading stands for the rows after it; five periods by default."""
    spike: bool | Annotated[float, Field(gt=1)] | None = None
    """A jump of this many typical changes is masked until the next reading confirms it."""
    frozen: bool | Duration | None = None
    """How long an unchanged value is believed; `true` learns that from the meter."""
    maintenance: str | None = None
    """A tag that is true while this meter is out of service."""

    @property
    def bounds(self) -> tuple[float, float]:
        """A reading outside these is bad."""
        low, high = self.range or (-ABSURD, ABSURD)
        return low - SLACK * (high - low), high + SLACK * (high - low)

    @property
    def parsed_formula(self) -> Formula | None:
        return parse_formula(self.formula) if self.formula else None

    @property
    def address_key(self) -> str | None:
        """The key that says where in its source the tag is."""
        return next(
            (kind.address for kind in SOURCES.values() if getattr(self, kind.address or "") is not None), None
        )

    @property
    def address(self) -> object:
        return self.address_key and getattr(self, self.address_key)

    @model_validator(mode="after")
    def _source_and_address(self) -> Self:
        if self.formula and (self.source or self.column or self.max_age):
            raise ValueError("a formula takes no source, column or max_age; give those to the tags in it")
        if (self.source is None) != (self.address_key is None):
            raise ValueError(
                "give both source and node (or register), or neither for a tag that is pushed over HTTP"
            )
        if self.node and self.register:
            raise ValueError("give node for an OPC UA source, or register for a Modbus one")
        if self.source is None and (self.scale, self.offset) != (1, 0):
            raise ValueError("scale and offset apply to a source; push and import values in the tag's unit")
        if self.scale == 0:
            raise ValueError("scale cannot be 0")
        return self
