"""Hold a config against the plant and the stored history. Nothing is written to either."""

import asyncio
from collections.abc import Iterator
from functools import partial

import numpy as np

from softgauge.api.tokens import Tokens
from softgauge.config import Config
from softgauge.engine.grid import bounds
from softgauge.engine.running import PAUSED, STOPPED
from softgauge.live.links import certificates, source_tags
from softgauge.reasons import Reason
from softgauge.replay import checked_rows
from softgauge.store import Store
from softgauge.store.store import DATABASE
from softgauge_connectors.errors import InputError
from softgauge_connectors.finding import Finding
from softgauge_connectors.mqtt.broker import check_broker
from softgauge_connectors.mqtt.settings import MqttSettings
from softgauge_connectors.opcua.settings import ServerSettings
from softgauge_connectors.opcua.survey import check_server, check_source, check_write_back
from softgauge_connectors.times import iso, spell_duration
from softgauge_models.arrays import Ints

Section = tuple[str, list[Finding]]

_TOO_MANY = 0.05
"""The share of running rows that one check may reject before its setting is in doubt."""
_MENDS = {
    Reason.BAD_STATUS: "look at the instrument, or set status = false if its status means nothing",
    Reason.OUT_OF_RANGE: "check its range, and that the stored values are in its unit",
    Reason.STALE: "raise its max_age if it is logged only now and then",
    Reason.FROZEN: "give frozen a longer time if the meter is slow or coarse",
    Reason.SPIKE: "raise spike if such jumps are real",
    Reason.MAINTENANCE: "check that its maintenance tag is true only while it is out of service",
}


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
        yield f"sensors.{name}", _check_history(config, name)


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
    low, high = bounds(tag)
    reading = f"{value:g} {tag.unit}".strip()
    if low <= value <= high:
        return Finding("ok", name, f"{reading}, Good")
    span = "its range, {:g} to {:g}".format(*tag.range) if tag.range else "anything real"
    return Finding(
        "fail", name, f"{reading} is outside {span}; if the plant runs, check node, scale and range"
    )


def _check_history(config: Config, name: str) -> list[Finding]:
    columns, readings = config.columns(name), {}
    if (config.service.state_dir / DATABASE).exists():
        with Store(config.service.state_dir, write=False) as store:
            readings = {tag: store.readings.series(tag) for tag in columns}
    if not any(map(len, readings.values())):
        mend = "`softgauge import` some, or the sensor will warm up on what its sources give"
        return [Finding("warn", "history", f"none is stored; {mend}")]
    _, block = checked_rows(config, name, readings)
    period = config.sensors[name].period
    rows = "minutes" if period == 60_000 else f"rows of {spell_duration(period)}"
    running = ~np.isin(block.state, (PAUSED, STOPPED))
    span = f"{iso(int(block.stamps[0]) * period)} to {iso(int(block.stamps[-1]) * period)}"
    summary = f"{len(block)} {rows}, {span}; stopped for {(~running).sum()}, fit to learn from {block.learnable.sum()}"
    if running.mean() < 0.1:
        findings = [Finding("warn", "history", f"{summary}; check the conditions in running")]
    else:
        findings = [Finding("ok", "history", summary)]
    for column, tag in enumerate(columns):
        if len(readings[tag]):
            findings += _rejections(tag, block.faults[running, column], rows)
        else:
            findings.append(Finding("warn", tag, "nothing is stored; check its column, and import again"))
    return findings


def _rejections(tag: str, faults: Ints, rows: str) -> list[Finding]:
    findings = []
    for reason, mend in _MENDS.items():
        if count := int((faults == reason).sum()):
            share = count / len(faults)
            message = f"{reason.spell()} rejects {count} running {rows} ({100 * share:.1f} %)"
            doubted = share > _TOO_MANY
            findings.append(
                Finding("warn", tag, f"{message}; {mend}") if doubted else Finding("ok", tag, message)
            )
    return findings or [Finding("ok", tag, "no check rejects any")]
