"""The findings on each table of a config, in the order that they are printed."""

import asyncio
from collections.abc import Iterator
from functools import partial

from softgauge.api.tokens import Tokens
from softgauge.config import Config
from softgauge.live.connections import certificates, source_tags
from softgauge_connectors.errors import InputError
from softgauge_connectors.finding import Finding
from softgauge_connectors.mqtt.broker import check_broker
from softgauge_connectors.mqtt.settings import MqttSettings
from softgauge_connectors.opcua.check import check_server, check_source, check_write_back
from softgauge_connectors.opcua.settings import ServerSettings

Section = tuple[str, list[Finding]]


def sections(config: Config) -> Iterator[Section]:
    """Give the findings on each table of the config, under the table's name."""
    yield "service", _check_service(config)
    for name, source in config.sources.items():
        tags = source_tags(config, name)
        findings = check_source(source, tags, partial(_check_value, config), certificates(config))
        yield f"sources.{name}", asyncio.run(findings)
    for name, output in config.outputs.items():
        if isinstance(output, MqttSettings):
            findings = check_broker(output)
        elif isinstance(output, ServerSettings):
            findings = check_server(output, certificates(config))
        else:
            findings = check_write_back(output, certificates(config))
        yield f"outputs.{name}", asyncio.run(findings)
    for name in config.sensors:
        from softgauge.commissioning.check_history import check_history  # it takes seconds to import

        yield f"sensors.{name}", check_history(config, name)


def _check_service(config: Config) -> list[Finding]:
    counts = f"tags: {len(config.tags)}, sensors: {len(config.sensors)}, gauges: {len(config.gauges)}"
    findings = [Finding("ok", "config", f"is valid ({counts})")]
    try:
        Tokens(config)
    except InputError as error:
        findings.append(Finding("fail", "tokens", str(error)))
    used = dict.fromkeys(tag for sensor in config.sensors for tag in config.columns(sensor))
    if pushed := [tag for tag in used if config.tags[tag].source is None and tag not in config.gauges]:
        mend = "push them to /v1/readings, or give each a source and a node"
        findings.append(Finding("warn", "tags", f"no source reads {', '.join(pushed)}; {mend}"))
    return findings


def _check_value(config: Config, name: str, value: float) -> Finding:
    tag = config.tags[name]
    low, high = tag.bounds
    reading = f"{value:g} {tag.unit}".strip()
    if low <= value <= high:
        return Finding("ok", name, f"{reading}, Good")
    span = "its range, {:g} to {:g}".format(*tag.range) if tag.range else "anything real"
    return Finding(
        "fail", name, f"{reading} is outside {span}; if the plant runs, check node, scale and range"
    )
