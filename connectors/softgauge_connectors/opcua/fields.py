"""The nodes that our server has for each sensor, and what a record puts in them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from asyncua import ua

from softgauge_connectors.record import Quality, Record
from softgauge_connectors.times import to_datetime

NAMESPACE = "urn:softgauge"
QUALITY_CODES: dict[Quality, int] = {"bad": 0, "uncertain": 1, "good": 2}
"""Bad is 0, so that a DCS tag that was never written reads as bad."""

_TREND_CODES = {"falling": -1, "steady": 0, "rising": 1, None: None}
_UNECE_CODES = {
    "%": "P1",
    "g/cm3": "23",
    "kg/m3": "KMQ",
    "g/L": "GL",
    "t/h": "E18",
    "m3/h": "MQH",
    "s": "SEC",
}
_STATUS = {
    "good": ua.StatusCode(),
    "uncertain": ua.StatusCode(ua.StatusCodes.UncertainSubNormal),
    "bad": ua.StatusCode(ua.StatusCodes.BadNoData),
}
_T = ua.VariantType


@dataclass(frozen=True)
class Field:
    name: str
    type: ua.VariantType
    read: Callable[[Record], Any]
    description: str
    forecast: bool = False
    """A forecast's field takes its quality as status. The others report health, and stay readable."""
    unit: str | None = None
    """A template, in which `{}` is the sensor's unit."""

    def sample(self, record: Record, now: datetime) -> ua.DataValue:
        value = self.read(record)
        quality = "bad" if value is None else record.quality if self.forecast else "good"
        variant = ua.Variant(None) if quality == "bad" else ua.Variant(value, self.type)
        return ua.DataValue(variant, _STATUS[quality], to_datetime(record.issued_at), now)


FIELDS = (
    Field("Value", _T.Double, lambda r: r.value, "The forecast for TargetTime", True, "{}"),
    Field("Lower", _T.Double, lambda r: r.lower, "The low end of the 90 % interval", True, "{}"),
    Field("Upper", _T.Double, lambda r: r.upper, "The high end of the 90 % interval", True, "{}"),
    Field("Path", _T.Double, lambda r: list(r.path), "The forecast for each period ahead", True, "{}"),
    Field("Trend", _T.String, lambda r: r.trend, "rising, steady or falling", True),
    Field("TrendCode", _T.Int16, lambda r: _TREND_CODES[r.trend], "1 rising, 0 steady, -1 falling", True),
    Field("Advice", _T.Double, lambda r: r.advice, "The control input to set; Bad means hold", True),
    Field("Quality", _T.String, lambda r: r.quality, "good, uncertain or bad"),
    Field("QualityCode", _T.Int16, lambda r: QUALITY_CODES[r.quality], "2 good, 1 uncertain, 0 bad"),
    Field("ReasonCode", _T.Int32, lambda r: r.reason_code, "Why it is not good; 0 for no reason"),
    Field("TargetTime", _T.DateTime, lambda r: to_datetime(r.target_time), "The time that Value is for"),
    Field("ExpiresAt", _T.DateTime, lambda r: to_datetime(r.expires_at), "Do not use Value after this"),
    Field("DataAge", _T.Double, lambda r: r.data_age, "Since the target's last good reading", unit="s"),
    Field("Skill", _T.Double, lambda r: r.skill, "Above 0 when it beats repeating the last value"),
    Field("ModelVersion", _T.UInt32, lambda r: r.model_version, "The version of the model in use"),
    Field("Heartbeat", _T.UInt32, lambda r: r.heartbeat % 2**32, "Counts completed cycles"),
)
"""In the order of writing: a client that wakes on the heartbeat finds the rest in place."""


def field_node(namespace: int, sensor: str, field: Field) -> ua.NodeId:
    return ua.NodeId(f"{sensor}.{field.name}", namespace)


def describe_sensor(namespace: int, sensor: str, unit: str) -> Iterator[ua.AddNodesItem]:
    """Give the sensor's object, its variables and their units, parents first."""
    ids, parent = ua.ObjectIds, ua.NodeId(sensor, namespace)
    yield ua.AddNodesItem(
        ParentNodeId=ua.NodeId(ids.ObjectsFolder),
        ReferenceTypeId=ua.NodeId(ids.Organizes),
        RequestedNewNodeId=parent,
        BrowseName=ua.QualifiedName(sensor, namespace),
        NodeClass=ua.NodeClass.Object,
        NodeAttributes=ua.ObjectAttributes(DisplayName=ua.LocalizedText(sensor)),
        TypeDefinition=ua.NodeId(ids.BaseObjectType),
    )
    for field in FIELDS:
        node, symbol = field_node(namespace, sensor, field), (field.unit or "").format(unit)
        kind = ids.BaseAnalogType if symbol else ids.BaseDataVariableType
        name = ua.QualifiedName(field.name, namespace)
        variable = _variable(parent, ids.HasComponent, node, name, kind, field.type.value)
        variable.NodeAttributes.Description = ua.LocalizedText(field.description)
        if field.name == "Path":
            variable.NodeAttributes.ValueRank, variable.NodeAttributes.ArrayDimensions = 1, [0]
        yield variable
        if symbol:
            name = ua.QualifiedName("EngineeringUnits")
            child = ua.NodeId(f"{node.Identifier}.{name.Name}", namespace)
            units = _variable(node, ids.HasProperty, child, name, ids.PropertyType, ids.EUInformation)
            units.NodeAttributes.Value = ua.Variant(_engineering_unit(symbol))
            yield units


def _variable(
    parent: ua.NodeId, reference: int, node: ua.NodeId, name: ua.QualifiedName, kind: int, data_type: int
) -> ua.AddNodesItem:
    readable = ua.AccessLevel.CurrentRead.mask
    return ua.AddNodesItem(
        ParentNodeId=parent,
        ReferenceTypeId=ua.NodeId(reference),
        RequestedNewNodeId=node,
        BrowseName=name,
        NodeClass=ua.NodeClass.Variable,
        NodeAttributes=ua.VariableAttributes(
            DisplayName=ua.LocalizedText(name.Name),
            DataType=ua.NodeId(data_type),
            ValueRank=ua.ValueRank.Scalar,
            AccessLevel=readable,
            UserAccessLevel=readable,
        ),
        TypeDefinition=ua.NodeId(kind),
    )


def _engineering_unit(symbol: str) -> ua.EUInformation:
    """Name a unit. Its id is the letters of its UNECE code read as one number, or -1 (OPC UA Part 8)."""
    code = _UNECE_CODES.get(symbol)
    return ua.EUInformation(
        NamespaceUri="http://www.opcfoundation.org/UA/units/un/cefact",
        UnitId=int.from_bytes(code.encode()) if code else -1,
        DisplayName=ua.LocalizedText(symbol),
        Description=ua.LocalizedText(symbol),
    )
