"""What may be put in a DCS tag: the tag's own type, within its limits, one step from where it stands."""

import math
from dataclasses import dataclass

from asyncua import ua

from softgauge_connectors.fields import QUALITY_CODES
from softgauge_connectors.opcua.faults import is_good
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.settings import WrittenNumber
from softgauge_connectors.record import Quality

_T = ua.VariantType
_FLOATS = (_T.Float, _T.Double)
_INTEGERS = {
    kind: range(-(2 ** (bits - 1)), 2 ** (bits - 1)) if signed else range(2**bits)
    for bits, kinds in {
        8: (_T.SByte, _T.Byte),
        16: (_T.Int16, _T.UInt16),
        32: (_T.Int32, _T.UInt32),
        64: (_T.Int64, _T.UInt64),
    }.items()
    for kind, signed in zip(kinds, (True, False), strict=True)
}
_TYPES = {ua.NodeId(kind.value): kind for kind in (_T.Boolean, *_INTEGERS, *_FLOATS)}
_FEWEST_COUNTS = 100  # between the limits of an integer tag; fewer would round a forecast to another number


class Refusal(Exception):
    """A tag cannot be written, for the reason in the message."""


@dataclass(frozen=True)
class Target:
    """A DCS tag as it stands just before a write."""

    text: str
    node: ua.NodeId
    type: ua.VariantType
    current: float | None
    """None unless it holds a finite number with a Good status."""

    def number(self, wanted: float, rule: WrittenNumber) -> tuple[ua.Variant, bool]:
        """Give what to write, and whether the limits and the step left the wanted number as it was."""
        self.require_room(rule)
        low, high = (limit / rule.scale for limit in rule.limits)
        current, raw, step = self.current, wanted / rule.scale, rule.max_step / rule.scale
        slack = 1e-6 * max(abs(low), abs(high))  # a Float tag holds a limit only to seven digits
        margin = max(slack, self.tolerance(rule))
        if current is not None and low - margin <= current <= high + margin:
            low, high = max(low, current - step), min(high, current + step)
        elif current:  # 0 is what a tag holds before its first write, and is no place to step from
            raise Refusal(
                f"{self.text} stands at {current * rule.scale:g}, outside its limits; put it inside"
            )
        allowed = min(max(raw, low), high)
        unchanged = abs(allowed - raw) <= slack
        if self.type in _INTEGERS:
            allowed = min(max(round(allowed), math.ceil(low - slack)), math.floor(high + slack))
        return ua.Variant(allowed, self.type), unchanged

    def tolerance(self, rule: WrittenNumber | None) -> float:
        """Give how far a read-back may differ. A gateway may round a Float to the counts of a PLC's word."""
        if self.type not in _FLOATS:
            return 0
        if rule is None:  # a quality or a heartbeat, which is a whole number
            return 0.1
        return min((rule.limits[1] - rule.limits[0]) / 1000, rule.max_step / 2) / rule.scale

    def require_room(self, rule: WrittenNumber) -> None:
        if self.type in _FLOATS:
            return
        low, high = (round(limit / rule.scale) for limit in rule.limits)
        counts = _INTEGERS.get(self.type, range(2))
        if (
            low not in counts
            or high not in counts
            or high - low < _FEWEST_COUNTS
            or rule.max_step < rule.scale
        ):
            raise Refusal(
                f"{self.text} is of type {self.type.name}, which cannot carry numbers between those limits "
                "finely enough; use a Float tag, or set scale to what one count stands for"
            )

    def quality(self, quality: Quality) -> ua.Variant:
        return self._whole(quality == "good" if self.type == _T.Boolean else QUALITY_CODES[quality])

    def heartbeat(self, count: int) -> ua.Variant:
        """Toggle a Boolean; otherwise give the count, wrapped to fit a PLC's smallest usual integer."""
        if self.type == _T.Boolean:
            return self._whole(not self.current)
        return self._whole(count % (128 if self.type in (_T.SByte, _T.Byte) else 32768))

    def _whole(self, number: int) -> ua.Variant:
        return ua.Variant(float(number) if self.type in _FLOATS else number, self.type)


def good_number(sample: ua.DataValue) -> float | None:
    value = sample.Value.Value
    return (
        value
        if is_good(sample.StatusCode) and isinstance(value, int | float) and math.isfinite(value)
        else None
    )


async def find_target(session: Session, text: str) -> Target:
    node = session.resolve(text)
    (sample,) = await session.read([node])
    kind = sample.Value.VariantType
    if kind == _T.Null:  # a tag that is Bad, or was never written, shows its type only in this attribute
        (declared,) = await session.read([node], ua.AttributeIds.DataType)
        if not is_good(declared.StatusCode):
            raise Refusal(f"{text}: {session.explain(text, declared.StatusCode)}")
        kind = _TYPES.get(declared.Value.Value)
    if kind not in _TYPES.values() or isinstance(sample.Value.Value, list):
        raise Refusal(f"{text} does not hold one number or Boolean; pick a tag that does")
    return Target(text, node, kind, good_number(sample))
