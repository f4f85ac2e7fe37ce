"""Build the config's sources and outputs, or check them, through the table of connector kinds."""

from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from functools import partial
from typing import Any

from softgauge.config import Config
from softgauge_connectors.contexts import (
    LiveOutputContext,
    LiveSourceContext,
    OutputContext,
    SourceContext,
    TagAddress,
)
from softgauge_connectors.finding import Finding
from softgauge_connectors.kinds import OUTPUTS, SOURCES
from softgauge_connectors.reading import Deliver, Series, Source
from softgauge_connectors.record import Output

_USUAL_PERIOD = 60_000


def build_sources(
    config: Config,
    deliver: Deliver,
    newest: Callable[[str], int | None],
    backfill: Callable[[dict[str, Series]], Awaitable[None]],
) -> dict[str, Source]:
    """Give each source that has tags."""
    sources = {}
    for name, settings in config.sources.items():
        if (known := _source_context(config, name)).tags:
            context = LiveSourceContext(**vars(known), deliver=deliver, newest=newest, backfill=backfill)
            sources[name] = SOURCES[settings.kind].load().build(name, settings, context)
    return sources


def build_outputs(
    config: Config,
    units: Mapping[str, str],
    now: Callable[[], int],
    audit: Callable[[str, dict[str, object]], None],
) -> dict[str, Output]:
    """`units` is the service's own table, which follows each reload."""
    outputs = {}
    for name, settings in config.outputs.items():
        kind = OUTPUTS[settings.kind]
        context = LiveOutputContext(
            config.service.state_dir, config.units if kind.declares_sensors else units, now, audit
        )
        outputs[name] = kind.load().build(name, settings, context)
    return outputs


def wiring(config: Config) -> dict[str, object]:
    """Give all that each source and output is built from. A reload builds one anew only if this differs."""
    wires: dict[str, object] = {}
    for name, source in config.sources.items():
        if (context := _source_context(config, name)).tags:
            wires[f"sources.{name}"] = (source, vars(context) | {"judge": None})
    for name, output in config.outputs.items():
        wires[f"outputs.{name}"] = (output, OUTPUTS[output.kind].declares_sensors and config.units)
    return wires


def checks(config: Config) -> Iterator[tuple[str, Coroutine[Any, Any, list[Finding]]]]:
    """Give the check of each source and output, under the name of its table."""
    for name, source in config.sources.items():
        yield f"sources.{name}", SOURCES[source.kind].load().check(source, _source_context(config, name))
    context = OutputContext(config.service.state_dir, config.units)
    for name, output in config.outputs.items():
        yield f"outputs.{name}", OUTPUTS[output.kind].load().check(output, context)


def _source_context(config: Config, source: str) -> SourceContext:
    """A source samples for the fastest sensor that uses any of its tags."""
    targets = config.meters([sensor.target for sensor in config.sensors.values()])
    tags = {
        name: TagAddress(tag.address, tag.scale, tag.offset, name in targets)
        for name, tag in config.tags.items()
        if tag.source == source
    }
    users = (sensor for sensor in config.sensors if not tags.keys().isdisjoint(config.columns(sensor)))
    period = min((config.sensors[sensor].period for sensor in users), default=_USUAL_PERIOD)
    return SourceContext(config.service.state_dir, tags, period, partial(_judge, config))


def _judge(config: Config, name: str, value: float) -> Finding:
    tag = config.tags[name]
    low, high = tag.bounds
    reading = f"{value:g} {tag.unit}".strip()
    if low <= value <= high:
        return Finding("ok", name, f"{reading}, Good")
    span = "its range, {:g} to {:g}".format(*tag.range) if tag.range else "anything real"
    mend = f"if the plant runs, check {tag.address_key}, scale and range"
    return Finding("fail", name, f"{reading} is outside {span}; {mend}")
