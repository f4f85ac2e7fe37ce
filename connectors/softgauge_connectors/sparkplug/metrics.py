"""The metrics of one sensor's device."""

from collections.abc import Iterator

from softgauge_connectors.fields import FIELDS, Field
from softgauge_connectors.record import Record
from softgauge_connectors.sparkplug.payload import Metric

_GOOD, _BAD = 192, 0

METRICS = (
    *(
        field for field in FIELDS if field.name != "Path"
    ),  # arrays are new in 3.0, and older hosts refuse them
    Field(
        "UncertainValue",
        "Double",
        lambda r: r.value if r.quality == "uncertain" else None,
        "The forecast while it is uncertain: to look at, and not to act on",
        unit="{}",
    ),
)


def device_metrics(record: Record | None, now: int, unit: str | None = None) -> Iterator[Metric]:
    """Give every metric. `unit` is given for a birth, which also describes them.

    A forecast that is not good is null, since not every host heeds the `Quality` property.
    """
    for field in METRICS:
        value = field.read(record) if record and (record.quality == "good" or not field.forecast) else None
        trusted = value is not None and field.name != "UncertainValue"
        properties: dict[str, int | bool | str] = {"Quality": _GOOD if trusted else _BAD}
        if unit is not None:
            properties |= {"readOnly": True, "Documentation": field.description}
            if symbol := field.unit.format(unit):
                properties["engUnit"] = symbol
        kind = "Int32" if field.type == "Int16" or field.type == "UInt32" else field.type
        yield Metric(field.name, kind, value, now, properties)
