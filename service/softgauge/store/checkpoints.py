"""Keep a sensor in the state folder, and bring it back."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from softgauge.config import Config
from softgauge.engine import Sensor
from softgauge.engine.buffer import MEMORY
from softgauge.engine.lab import filtered_bias
from softgauge.engine.training.registry import JobRecord, Versions
from softgauge.engine.training.scheduler import Schedule, Trainer
from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge.store.models import ModelFiles
from softgauge.store.readings import EARLIEST
from softgauge.store.unit_changes import note_scales
from softgauge_models.arrays import State
from softgauge_models.errors import DataError
from softgauge_models.networks.network import Network

log = logging.getLogger(__name__)


def load_sensor(config: Config, name: str, store: Store, trainer: Trainer, now: int | None) -> Sensor:
    """Give the sensor as it was at its checkpoint, with the readings stored since then waiting on its grid.

    At least one row up to `now` is left open, unless it has been forecast from already.
    """
    if now is None:
        return _recalled(config, name, store, trainer, None)
    files = ModelFiles(store.folder, name)
    try:
        state, metadata = files.load() or ({}, {})
    except DataError as error:
        log.warning("%s; sensor %s will be trained again", error, name)
        state, metadata = {}, {}
    if metadata and metadata["trained_for"] != _trained_for(config, name):
        log.warning("sensor %s: its config has changed, so it will be trained again", name)
        metadata = {}
    period, closed_at = config.sensors[name].period, metadata.get("closed_at")
    until = closed_at if closed_at is not None and closed_at <= now else now - period
    sensor = _recalled(config, name, store, trainer, until)
    if metadata:
        _restore_forecaster(sensor, state)
        sensor.scheduler.schedule = Schedule(**metadata["schedule"])
        _restore_versions(sensor, Versions(**metadata["versions"]), files)
    versions = sensor.scheduler.registry.versions
    if closed_at is not None and closed_at > now:  # the clock has been set back
        sensor.scheduler.schedule.truth, versions.since = 0, now // period
    versions.newest = max([versions.newest, *files.versions()])
    return sensor


def train_from_store(
    config: Config, name: str, store: Store, trainer: Trainer, progress: Callable[[float], None]
) -> tuple[Sensor, JobRecord]:
    """Train on every stored row but the last, from which the service will then forecast."""
    note_scales(config, store)
    now = max(store.readings.newest(config.tags).values(), default=None)
    sensor = _recalled(
        config, name, store, trainer, None if now is None else now - config.sensors[name].period
    )
    old = load_sensor(config, name, store, trainer, now).scheduler
    sensor.scheduler.forecaster, sensor.scheduler.registry = old.forecaster, old.registry
    sensor.scheduler.registry.versions.pinned = False
    sensor.train(progress)
    attempt = sensor.scheduler.jobs[-1]
    save_sensor(config, sensor, store)
    return sensor, attempt


def save_sensor(config: Config, sensor: Sensor, store: Store) -> None:
    """Save what the sensor has learned, and log the jobs that have ended."""
    scheduler, registry = sensor.scheduler, sensor.scheduler.registry
    metadata = {
        "trained_for": _trained_for(config, sensor.name),
        "closed_at": sensor.closed_at,
        "versions": asdict(registry.versions),
        "schedule": asdict(scheduler.settled_schedule),
    }
    networks = {version: network.to_bytes() for version, network in registry.unsaved.items()}
    ModelFiles(store.folder, sensor.name).save(
        networks, sensor.forecaster.state(), metadata, registry.versions.kept
    )
    registry.unsaved.clear()
    with store.transaction():
        for attempt in scheduler.jobs:
            detail = {"outcome": attempt.outcome, "version": attempt.version, "why": attempt.why}
            store.audit.add(Entry(attempt.time, "softgauge", "training", sensor.name, detail))
    scheduler.jobs.clear()


def load_events(sensor: Sensor, store: Store) -> None:
    """Tell a sensor of the stored marks, and of the lab results since its meter was last recalibrated."""
    marks = list(store.marks().values())
    sensor.set_marks(marks)
    recalibrations = (
        m.start for m in marks if (m.kind, m.subject) == ("recalibration", sensor.settings.target)
    )
    since = max(recalibrations, default=EARLIEST)
    results = [result for result in store.lab_results(sensor.settings.target) if result.sampled_at >= since]
    sensor.bias = filtered_bias(sensor.settings.lab, results)


def load_network(files: ModelFiles, version: int) -> Network:
    try:
        return Network.from_bytes(files.network(version).read_bytes())
    except OSError as error:
        raise DataError(f"{files.network(version)}: {error.strerror}") from None
    except DataError as error:
        raise DataError(f"{files.network(version)}: {error}") from None


def _recalled(config: Config, name: str, store: Store, trainer: Trainer, until: int | None) -> Sensor:
    """Read back as far as it takes to fill the buffer, which stops and gaps do not fill."""
    settings = config.sensors[name]
    stored, span = store.readings.span(settings.target), 5 * MEMORY * settings.period // 4
    while True:
        sensor = Sensor(config, name, trainer)
        load_events(sensor, store)
        if until is None:
            return sensor
        after = min(until, stored[1] if stored else until) - span
        whole = stored is None or after < stored[0]
        for tag in sensor.columns:
            sensor.add_series({tag: store.readings.series(tag, after - (config.tags[tag].max_age or 0))})
        sensor.load_history(until)
        if whole or len(sensor.buffer.rows) == MEMORY:
            return sensor
        span *= 4


def _restore_forecaster(sensor: Sensor, state: State) -> None:
    """A blend that another release saved in another shape is learned again from the stored rows."""
    try:
        sensor.forecaster.restore(state)
    except DataError:
        log.warning("sensor %s: its saved blend does not fit, and is learned again", sensor.name)
        sensor.forecaster.replay(sensor.training_rows(), 0, None)


def _restore_versions(sensor: Sensor, versions: Versions, files: ModelFiles) -> None:
    """Serve the checkpoint's network or, if its file is damaged, the newest whole one before it."""
    registry, wanted = sensor.scheduler.registry, versions.serving
    registry.versions, versions.serving = versions, 0
    for number in reversed([number for number in versions.kept if number <= wanted]):
        if versions.serving and number != versions.previous:
            continue
        try:
            registry.networks[number] = load_network(files, number)
            versions.serving = versions.serving or number
        except DataError as error:
            log.warning("%s", error)
    if versions.previous == versions.serving or versions.previous not in registry.networks:
        versions.previous = 0
    if versions.serving != wanted:
        versions.pinned = versions.pinned and bool(versions.serving)
        why = f"The file of version {wanted} is damaged."
        sensor.scheduler.jobs.append(JobRecord(sensor.closed_at or 0, "rolled_back", versions.serving, why))


def _trained_for(config: Config, name: str) -> dict[str, Any]:
    """The settings that a model is good for, and no others."""
    settings = config.sensors[name]
    meters = (settings.target, *settings.inputs)
    control = settings.control and settings.control.model_dump(
        mode="json", include={"input", "direction", "gain", "dead_time", "lag"}
    )
    return {
        **settings.model_dump(mode="json", include={"model", "period", "horizon", "blend"}),
        "meters": [
            [tag, config.tags[tag].unit, config.tags[tag].scale, config.tags[tag].offset] for tag in meters
        ],
        "network": settings.network.model_dump(mode="json", exclude_defaults=True),
        "control": control,
    }
