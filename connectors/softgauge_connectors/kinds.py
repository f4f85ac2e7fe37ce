"""The one table of connector kinds.

A kind's module has `build(name, settings, context)`, which gives a `Source` or an `Output`, and
`async check(settings, context)`, which gives the findings of `softgauge check`. It is imported on first use,
so a protocol's library is loaded only if the config names it.
"""

from importlib import import_module
from typing import Any, NamedTuple

from softgauge_connectors.modbus.settings import ModbusServerSettings, ModbusSourceSettings
from softgauge_connectors.mqtt.settings import MqttSettings, SparkplugSettings
from softgauge_connectors.opcua.settings import ServerSettings, SourceSettings, WriteSettings
from softgauge_connectors.settings import Settings


class Kind(NamedTuple):
    settings: type[Settings]
    """Its table in the config, with a `kind` field that holds its name."""
    module: str
    address: str | None = None
    """For a source, the key under which a tag says where in the source it is."""
    declares_sensors: bool = False
    """Whether an output lays out its sensors as it starts, and so starts anew when a reload changes them."""
    resends: bool = True
    """Whether an output that a reload builds anew is given the records that stand. A tag would step twice."""

    def load(self) -> Any:
        return import_module(f"softgauge_connectors.{self.module}")


SOURCES = {
    "opcua": Kind(SourceSettings, "opcua.source", address="node"),
    "modbus": Kind(ModbusSourceSettings, "modbus.source", address="register"),
}
"""The first is the default."""
OUTPUTS = {
    "opcua-server": Kind(ServerSettings, "opcua.server"),
    "opcua-write": Kind(WriteSettings, "opcua.write", resends=False),
    "mqtt": Kind(MqttSettings, "mqtt.output"),
    "sparkplug": Kind(SparkplugSettings, "sparkplug.output", declares_sensors=True),
    "modbus-server": Kind(ModbusServerSettings, "modbus.server", declares_sensors=True),
}
