"""A tag of a source, and how a server's value becomes its number."""

import math
from dataclasses import dataclass

from asyncua import ua

from softgauge_connectors.opcua.faults import explain_status, is_good, is_missing, why_not_measured
from softgauge_connectors.opcua.session import Session


@dataclass(frozen=True, slots=True)
class SourceTag:
    """The reading is the node's value times `scale`, plus `offset`. A Boolean counts as 0 or 1."""

    node: str
    scale: float = 1.0
    offset: float = 0.0
    target: bool = False
    """An input may well be forced, or stand at a limit. A target that does is no measurement."""

    def convert(self, sample: ua.DataValue) -> tuple[float, str | None]:
        """Give the number, NaN if there is none, and what is wrong with it, None if it is good."""
        raw = sample.Value.Value
        value = raw * self.scale + self.offset if isinstance(raw, int | float) else math.nan
        if not math.isfinite(value):
            value = math.nan
        if not is_good(sample.StatusCode):
            return value, explain_status(sample.StatusCode, "check the instrument and its link to the server")
        if not math.isnan(value):
            return value, why_not_measured(sample.StatusCode) if self.target else None
        if raw is None or isinstance(raw, float):
            return value, "the server calls it Good but sends no finite number; check the instrument"
        kind = "an array" if isinstance(raw, list) else f"a {sample.Value.VariantType.name}"
        return value, f"its value is {kind}; pick a node that holds one number or Boolean"

    def explain(self, session: Session, sample: ua.DataValue) -> str:
        """Name the node, and say what is wrong with a sample that is not good."""
        missing = is_missing(sample.StatusCode)
        why = session.explain(self.node, sample.StatusCode) if missing else self.convert(sample)[1]
        return f"{self.node}: {why}"
