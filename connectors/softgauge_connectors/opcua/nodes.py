"""The nodes that our server has for each sensor, and what a record puts in them."""

from collections.abc import Iterator
from datetime import datetime

from asyncua import ua

from softgauge_connectors.fields import FIELDS, Field
from softgauge_connectors.record import Record
from softgauge_connectors.times import to_datetime

NAMESPACE = "urn:softgauge"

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


def field_sample(field: Field, record: Record, now: datetime) -> ua.DataValue:
    value = field.read(record)
    quality = "bad" if value is None else record.quality if field.forecast else "good"
    if field.type == "DateTime":
        value = to_datetime(value)
    variant = ua.Variant(None) if quality == "bad" else ua.Variant(value, ua.VariantType[field.type])
    return ua.DataValue(variant, _STATUS[quality], to_datetime(record.issued_at), now)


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
        node, symbol = field_node(namespace, sensor, field), field.unit.format(unit)
        kind = ids.BaseAnalogType if symbol else ids.BaseDataVariableType
        name = ua.QualifiedName(field.name, namespace)
        variable = _variable(parent, ids.HasComponent, node, name, kind, ua.VariantType[field.type].value)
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
