"""Build the config's sources and outputs. A protocol's library is imported only if the config uses it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from softgauge.config import Config
from softgauge_connectors.mqtt.settings import MqttSettings
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.settings import ServerSettings
from softgauge_connectors.reading import Deliver, Series
from softgauge_connectors.record import Output

if TYPE_CHECKING:
    from softgauge_connectors.opcua.source import OpcUaSource
    from softgauge_connectors.opcua.tags import SourceTag

_USUAL_PERIOD = 60_000


def certificates(config: Config) -> Certificates:
    return Certificates(config.service.state_dir)


def source_tags(config: Config, source: str) -> dict[str, "SourceTag"]:
    from softgauge_connectors.opcua.tags import SourceTag

    return {
        name: SourceTag(tag.node, tag.scale, tag.offset)
        for name, tag in config.tags.items()
        if tag.source == source and tag.node
    }


def build_sources(
    config: Config,
    deliver: Deliver,
    newest: Callable[[str], int | None],
    backfill: Callable[[dict[str, Series]], Awaitable[None]],
) -> dict[str, "OpcUaSource"]:
    """Give each source that has tags. It samples for the fastest sensor that uses any of them."""
    sources = {}
    for name, settings in config.sources.items():
        if tags := source_tags(config, name):
            from softgauge_connectors.opcua.source import OpcUaSource

            users = (
                sensor for sensor in config.sensors if not tags.keys().isdisjoint(config.columns(sensor))
            )
            period = min((config.sensors[sensor].period for sensor in users), default=_USUAL_PERIOD)
            sources[name] = OpcUaSource(
                name, settings, tags, period, certificates(config), deliver, newest, backfill
            )
    return sources


def build_outputs(
    config: Config,
    units: Mapping[str, str],
    now: Callable[[], int],
    audit: Callable[[str, dict[str, object]], None],
) -> dict[str, Output]:
    """`units` names every sensor and gauge, with its unit."""
    outputs: dict[str, Output] = {}
    for name, settings in config.outputs.items():
        if isinstance(settings, MqttSettings):
            from softgauge_connectors.mqtt.output import MqttOutput

            outputs[name] = MqttOutput(name, settings, now)
        elif isinstance(settings, ServerSettings):
            from softgauge_connectors.opcua.server import OpcUaServer

            outputs[name] = OpcUaServer(name, settings, units, certificates(config))
        else:
            from softgauge_connectors.opcua.write import WriteBack

            outputs[name] = WriteBack(name, settings, certificates(config), now, audit)
    return outputs
