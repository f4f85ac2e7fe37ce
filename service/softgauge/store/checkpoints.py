"""Keep a sensor in the state folder, and bring it back."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from softgauge.config import Config
from softgauge.engine import Sensor
from softgauge.engine.buffer import MEMORY
from softgauge.engine.lab import filtered_bias
from softgauge.engine.training.registry import Attempt, Versions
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


def reopen(config: Config, name: str, store: Store, trainer: Trainer, now: int | None) -> Sensor:
    """Give the sensor as it was at its checkpoint, with the readings stored since then waiting on its grid.

    At least one row up to `now` is left open, unless it has been forecast from already.
    """
    if now is None:
        return _recalled(config, name, store, trainer, None)
    files = ModelFiles(store.folder, name)
    try:
        state, facts = files.load() or ({}, {})
    except DataError as error:
        log.warning("%s; sensor %s will be trained again", error, name)
        state, facts = {}, {}
    if facts and facts["trained_for"] != _trained_for(config, name):
        log.warning("sensor %s: its config has changed, so it will be trained again", name)
        facts = {}
    period, closed_at = config.sensors[name].period, facts.get("closed_at")
    until = closed_at if closed_at is not None and closed_at <= now else now - period
    sensor = _recalled(config, name, store, trainer, until)
    if facts:
        _restore_forecaster(sensor, state)
        sensor.learning.schedule = Schedule(**facts["schedule"])
        _restore_versions(sensor, Versions(**facts["versions"]), files)
    versions = sensor.learning.shelf.versions
    if closed_at is not None and closed_at > now:  # the clock has been set back
        sensor.learning.schedule.truth, versions.since = 0, now // period
    versions.newest = max([versions.newest, *files.versions()])
    return sensor


def train_from_store(
    config: Config, name: str, store: Store, trainer: Trainer, progress: Callable[[float], None]
) -> tuple[Sensor, Attempt]:
    """Train on every stored row but the last, from which the service will then forecast."""
    note_scales(config, store)
    now = max(store.readings.newest(config.tags).values(), default=None)
    sensor = _recalled(
        config, name, store, trainer, None if now is None else now - config.sensors[name].period
    )
    old = reopen(config, name, store, trainer, now).learning
    sensor.learning.forecaster, sensor.learning.shelf = old.forecaster, old.shelf
    sensor.learning.shelf.versions.pinned = False
    sensor.train(progress)
    attempt = sensor.learning.attempts[-1]
    checkpoint(config, sensor, store)
    return sensor, attempt


def checkpoint(config: Config, sensor: Sensor, store: Store) -> None:
    """Save what the sensor has learned, and log the jobs that have ended."""
    learning, shelf = sensor.learning, sensor.learning.shelf
    facts = {
        "trained_for": _trained_for(config, sensor.name),
        "closed_at": sensor.closed_at,
        "versions": asdict(shelf.versions),
        "schedule": asdict(learning.settled_schedule),
    }
    networks = {version: network.to_bytes() for version, network in shelf.unsaved.items()}
    ModelFiles(store.folder, sensor.name).save(
        networks, sensor.forecaster.state(), facts, shelf.versions.kept
    )
    shelf.unsaved.clear()
    with store.transaction():
        for attempt in learning.attempts:
            detail = {"outcome": attempt.outcome, "version": attempt.version, "why": attempt.why}
            store.audit.add(Entry(attempt.time, "softgauge", "training", sensor.name, detail))
    learning.attempts.clear()


def heed_store(sensor: Sensor, store: Store) -> None:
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
        heed_store(sensor, store)
        if until is None:
            return sensor
        after = min(until, stored[1] if stored else until) - span
        whole = stored is None or after < stored[0]
        for tag in sensor.columns:
            sensor.add_series({tag: store.readings.series(tag, after - (config.tags[tag].max_age or 0))})
        sensor.recall(until)
        if whole or len(sensor.buffer.rows) == MEMORY:
            return sensor
        span *= 4


def _restore_forecaster(sensor: Sensor, state: State) -> None:
    """A blend that another release saved in another shape is learned again from the stored rows."""
    try:
        sensor.forecaster.restore(state)
    except DataError:
        log.warning("sensor %s: its saved blend does not fit, and is learned again", sensor.name)
        sensor.forecaster.replay(sensor.vetted(), 0, None)


def _restore_versions(sensor: Sensor, versions: Versions, files: ModelFiles) -> None:
    """Serve the checkpoint's network or, if its file is damaged, the newest whole one before it."""
    shelf, wanted = sensor.learning.shelf, versions.serving
    shelf.versions, versions.serving = versions, 0
    for number in reversed([number for number in versions.kept if number <= wanted]):
        if versions.serving and number != versions.previous:
            continue
        try:
            shelf.networks[number] = load_network(files, number)
            versions.serving = versions.serving or number
        except DataError as error:
            log.warning("%s", error)
    if versions.previous == versions.serving or versions.previous not in shelf.networks:
        versions.previous = 0
    if versions.serving != wanted:
        versions.pinned = versions.pinned and bool(versions.serving)
        why = f"The file of version {wanted} is damaged."
        sensor.learning.attempts.append(Attempt(sensor.closed_at or 0, "rolled_back", versions.serving, why))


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
