"""How many stored rows each check of a sensor would reject."""

from collections.abc import Iterator

import numpy as np

from softgauge.config import Config
from softgauge.engine.forecaster import Forecaster
from softgauge.engine.intake.intake import CheckedRows
from softgauge.engine.intake.running import PAUSED, STOPPED
from softgauge.engine.lab.model import READY
from softgauge.engine.lab.results import standing
from softgauge.engine.recording import recording_notes
from softgauge.engine.replay import checked_rows
from softgauge.engine.sensor import Sensor
from softgauge.engine.trust.watch import Watch
from softgauge.reasons import Reason
from softgauge.store import Store
from softgauge.store.store import DATABASE
from softgauge_connectors.finding import Finding
from softgauge_connectors.times import format_duration, iso
from softgauge_models.arrays import Ints

_TOO_MANY = 0.05
"""The share of running rows that one check may reject before its setting is in doubt."""
_MENDS = {
    Reason.BAD_STATUS: "look at the instrument, or set status = false if its status means nothing",
    Reason.OUT_OF_RANGE: "check its range, and that the stored values are in its unit",
    Reason.STALE: "raise its max_age if it is logged on change; a target known from samples is inferential",
    Reason.FROZEN: "give frozen a longer time if the meter is slow or coarse",
    Reason.SPIKE: "raise spike if such jumps are real",
    Reason.MAINTENANCE: "check that its maintenance tag is true only while it is out of service",
}


def check_history(config: Config, name: str) -> list[Finding]:
    settings, columns, readings, results = config.sensors[name], config.columns(name), {}, 0
    if (config.service.state_dir / DATABASE).exists():
        with Store(config.service.state_dir, write=False) as store:
            stored = set(store.readings.tags())
            names = {tag: was if (was := config.tags[tag].was) in stored else tag for tag in columns}
            readings = {tag: store.readings.series(name or tag) for tag, name in names.items()}
            results = len(standing(store.lab_results(names[settings.target] or settings.target)))
    if not any(map(len, readings.values())):
        mend = "`softgauge import` some, or the sensor will warm up on what its sources give"
        return [Finding("warn", "history", f"none is stored; {mend}")]
    sensor, block = checked_rows(config, name, readings)
    period = config.sensors[name].period
    rows = "minutes" if period == 60_000 else f"rows of {format_duration(period)}"
    running = ~np.isin(block.state, (PAUSED, STOPPED))
    span = f"{iso(int(block.stamps[0]) * period)} to {iso(int(block.stamps[-1]) * period)}"
    counts = f"{(~running).sum()} stopped"
    counts += "" if settings.inferential else f", {block.learnable.sum()} fit to learn from"
    summary = f"{len(block)} {rows}, {span}: {counts}"
    if running.mean() < 0.1:
        findings = [Finding("warn", "history", f"{summary}; check the conditions in running")]
    else:
        findings = [Finding("ok", "history", summary)]
    for column, tag in enumerate(columns):
        if settings.inferential and not column:
            message = f"{results} laboratory results are stored"
            few = f"{message}, and a good estimate needs {READY}; `softgauge import --lab` some"
            findings.append(Finding("ok", tag, message) if results >= READY else Finding("warn", tag, few))
        elif len(readings[tag]) or config.tags[tag].formula:
            findings += _rejections(tag, block.faults[running, column], rows)
        else:
            findings.append(Finding("warn", tag, "nothing is stored; check its column, and import again"))
    findings += [Finding("warn", tag, note) for tag, note in recording_notes(config, readings)]
    return findings if sensor.settings.inferential else [*findings, *_meter_findings(sensor, block)]


def _meter_findings(sensor: Sensor, block: CheckedRows) -> Iterator[Finding]:
    """Say whether the meter is read often enough, and how small a fault of it the inputs can expose."""
    settings, columns, rows = sensor.settings, tuple(sensor.columns), sensor.training_rows()
    if len(gaps := np.diff(block.stamps[block.fresh])) and (every := int(np.median(gaps))) > settings.steps:
        slow = f"has a new value only every {format_duration(every * settings.period)}"
        yield Finding("warn", settings.target, f'{slow}; for samples, use model = "inferential"')
    loop, watch = Forecaster(settings, columns).loop, Watch(settings, columns)
    if loop:
        loop.identify(rows.last(len(rows)), rows.learnable, rows.measured)
    watch.fit(rows, loop, 0)
    said = watch.summary()
    yield Finding("warn" if loop and not said["smallest_fault"] else "ok", "meter", said["summary"])


def _rejections(tag: str, faults: Ints, rows: str) -> list[Finding]:
    findings = []
    for reason, mend in _MENDS.items():
        if count := int((faults == reason).sum()):
            share = count / len(faults)
            message = f"{reason.format()} rejects {count} running {rows} ({100 * share:.1f} %)"
            doubted = share > _TOO_MANY
            findings.append(
                Finding("warn", tag, f"{message}; {mend}") if doubted else Finding("ok", tag, message)
            )
    return findings or [Finding("ok", tag, "no check rejects any")]
