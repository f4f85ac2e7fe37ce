"""The findings on each table of a config, in the order that they are printed."""

import asyncio
from collections.abc import Iterator

from softgauge.api.tokens import Tokens
from softgauge.config import Config
from softgauge.live.connections import checks
from softgauge.live.edits import edits, last_served, needs_restart
from softgauge.store.local_disk import require_local
from softgauge.store.store import DATABASE, Store
from softgauge.store.takeover import Takeover
from softgauge_connectors.errors import InputError
from softgauge_connectors.finding import Finding

Section = tuple[str, list[Finding]]


def sections(config: Config) -> Iterator[Section]:
    """Give the findings on each table of the config, under the table's name."""
    yield "service", _check_service(config)
    if state := _check_state(config):
        yield "state", state
    for table, findings in checks(config):
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:  # as the service on Windows
            yield table, runner.run(findings)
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
    used = dict.fromkeys(tag for sensor in config.sensors for tag in config.meters(config.columns(sensor)))
    sampled = {sensor.target for sensor in config.sensors.values() if sensor.inferential}
    for name, sensor in config.sensors.items():
        if (folder := sensor.lab.watch) and not folder.is_dir():
            findings.append(
                Finding("warn", f"sensors.{name}.lab.watch", f"{folder} is not a folder; make it")
            )
    if pushed := [
        tag
        for tag in used
        if tag not in sampled and config.tags[tag].source is None and tag not in config.gauges
    ]:
        mend = "push them to /v1/readings, or give each a source and a node"
        findings.append(Finding("warn", "tags", f"no source reads {', '.join(pushed)}; {mend}"))
    return findings


def _check_state(config: Config) -> list[Finding]:
    """Say how the config differs from the one last served, and what that will do to what is stored."""
    folder = config.service.state_dir
    try:
        require_local(folder)
    except InputError as error:
        return [Finding("fail", "service.state_dir", str(error))]
    if not (folder / DATABASE).exists():
        return []
    with Store(folder, write=False) as store:
        old, findings = last_served(store, config), Takeover(config, store).findings
    if old is None:
        return findings
    restarts = [
        Finding("warn", key, "a reload cannot change it; restart the service")
        for key in needs_restart(old, config)
    ]
    return [*edits(old, config), *restarts, *findings]
