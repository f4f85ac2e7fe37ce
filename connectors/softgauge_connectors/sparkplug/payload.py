"""Sparkplug B's protobuf payload, as far as softgauge uses it (Sparkplug 3.0, 6.4)."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

Type = Literal["Int32", "Int64", "Double", "Boolean", "String", "DateTime"]
REBIRTH = "Node Control/Rebirth"

_TYPES: dict[Type, tuple[int, str]] = {
    "Int32": (3, "int_value"),
    "Int64": (4, "long_value"),
    "Double": (10, "double_value"),
    "Boolean": (11, "boolean_value"),
    "String": (12, "string_value"),
    "DateTime": (13, "long_value"),
}
"""Each one's number, and the field that carries its value."""
_PROPERTY_TYPES: dict[type, Type] = {int: "Int32", bool: "Boolean", str: "String"}
_SCHEMA = {
    "Payload": {1: "uint64 timestamp", 2: "repeated Metric metrics", 3: "uint64 seq"},
    "Metric": {
        1: "string name",
        3: "uint64 timestamp",
        4: "uint32 datatype",
        7: "bool is_null",
        9: "PropertySet properties",
        10: "uint32 int_value",
        11: "uint64 long_value",
        13: "double double_value",
        14: "bool boolean_value",
        15: "string string_value",
    },
    "PropertySet": {1: "repeated string keys", 2: "repeated PropertyValue values"},
    "PropertyValue": {
        1: "uint32 type",
        3: "uint32 int_value",
        7: "bool boolean_value",
        8: "string string_value",
    },
}


def _payload_class() -> Any:
    """Build the class at import, so that nothing is generated for one version of protobuf."""
    file, kinds = (
        descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto"),
        descriptor_pb2.FieldDescriptorProto,
    )
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            *repeated, kind, field = declaration.split()
            label = kinds.LABEL_REPEATED if repeated else kinds.LABEL_OPTIONAL
            typed = {"type_name": kind} if kind in _SCHEMA else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=field, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


_Payload = _payload_class()


class Metric(NamedTuple):
    name: str
    type: Type
    value: Any
    time: int
    properties: Mapping[str, int | bool | str] = {}


def encode(metrics: Iterable[Metric], now: int, seq: int | None) -> bytes:
    payload = _Payload(timestamp=now, seq=seq)
    for name, kind, value, time, properties in metrics:
        number, field = _TYPES[kind]
        metric = payload.metrics.add(name=name, timestamp=time, datatype=number)
        if value is None:
            metric.is_null = True
        else:
            setattr(metric, field, value % 2**32 if kind == "Int32" else value)
        for key, detail in properties.items():
            number, field = _TYPES[_PROPERTY_TYPES[type(detail)]]
            metric.properties.keys.append(key)
            metric.properties.values.add(type=number, **{field: detail})
    return bytes(payload.SerializeToString())


def asks_for_rebirth(command: bytes) -> bool:
    try:
        return any(
            each.name == REBIRTH and each.boolean_value for each in _Payload.FromString(command).metrics
        )
    except DecodeError:
        return False
