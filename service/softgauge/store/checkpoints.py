"""Save a sensor in the state folder, and load it again."""

import logging
from datetime import datetime
from functools import partial

from softgauge.config import Config
from softgauge.engine.buffer import MEMORY
from softgauge.engine.lab.conditions import oldest_unknown
from softgauge.engine.sensor import Sensor
from softgauge.engine.status import Snapshot
from softgauge.engine.training.trainer import Trainer
from softgauge.engine.trust.watch import DoubtRecord
from softgauge.store.audit import Entry
from softgauge.store.models import ModelFiles
from softgauge.store.store import Store
from softgauge.store.succession import fits, serving_in, succession_of, trained_for
from softgauge.store.superseded import bring_back, supersede, superseded
from softgauge_connectors.times import LATEST, iso, to_millis
from softgauge_models.errors import DataError
from softgauge_models.networks.network import Network
from softgauge_models.state import State, part

log = logging.getLogger(__name__)

_DOUBT_ACTIONS = {True: "doubt", False: "doubt ended"}


def load_sensor(
    config: Config, name: str, store: Store, trainer: Trainer, now: int | None, *, to_rebuild: bool = False
) -> Sensor:
    """Give the sensor as it was at its checkpoint, with the readings stored since then waiting on its grid.

    At least one row up to `now` is left open, unless it has been forecast from already. A sensor that is
    loaded `to_rebuild` has all the rows before that one in its buffer, and is not fit to forecast until then.
    """
    files, succession = ModelFiles(store.folder, name), succession_of(config, name, store)
    if succession.returning:
        bring_back(store, name, succession.returning)
        log.info("sensor %s: %s", name, succession.words)
    try:
        state, metadata = (succession.fate in ("kept", "returns", "new") and files.load()) or ({}, {})
    except DataError as error:
        log.warning("%s; sensor %s will be trained again", error, name)
        supersede(store, name)  # its networks may be whole
        state, metadata = {}, {}
    until, closed_at = now and now - config.sensors[name].period, metadata.get("closed_at")
    set_back = None not in (now, closed_at) and closed_at > now  # type: ignore[operator]
    if now and closed_at is not None and not (set_back or to_rebuild):
        until = closed_at
    sensor = _with_history(config, name, store, trainer, until, {} if to_rebuild else state)
    if metadata:
        sensor.restore(state, metadata, clock_set_back=set_back)
    else:
        sensor.resume_doubts(_doubts(store, name))
    numbers = (number for each in (files, *superseded(store.folder, name)) for number in each.versions())
    sensor.number_versions_after(max(numbers, default=0))
    return sensor


def save_sensor(config: Config, sensor: Sensor, store: Store) -> None:
    """Save what the sensor has learned, and log the jobs that have ended. Another config's model is kept."""

    def save(snapshot: Snapshot) -> None:
        networks = {version: network.to_bytes() for version, network in snapshot.networks.items()}
        files, wanted = ModelFiles(store.folder, sensor.name), trained_for(config, sensor.name, store.bases)
        if (saved := files.metadata()) and not fits(saved, wanted) and serving_in(saved):
            supersede(store, sensor.name)
        files.save(networks, snapshot.state, {"trained_for": wanted, **snapshot.metadata}, snapshot.kept)
        with store.transaction():
            for job in snapshot.jobs:
                detail = {"outcome": job.outcome, "version": job.version, "why": job.why}
                store.audit.add(Entry(job.time, "softgauge", "training", sensor.name, detail))
            for record in snapshot.doubts:
                detail = {"why": record.why, "trusted_at": iso(record.trusted_at)}
                store.audit.add(
                    Entry(record.time, "softgauge", _DOUBT_ACTIONS[record.doubted], sensor.name, detail)
                )

    sensor.checkpoint(save)


def load_events(sensor: Sensor, store: Store) -> bool:
    """Tell a sensor of the stored maintenance events. Say whether it must be loaded again."""
    return sensor.set_events(list(store.events().values()))


def load_network(files: ModelFiles, version: int) -> Network:
    try:
        return Network.from_bytes(files.network(version).read_bytes())
    except OSError as error:
        raise DataError(f"{files.network(version)}: {error.strerror}") from None
    except DataError as error:
        raise DataError(f"{files.network(version)}: {error}") from None


def _doubts(store: Store, name: str) -> list[DoubtRecord]:
    records = (
        DoubtRecord(
            entry.time,
            doubted,
            entry.detail["why"],
            to_millis(datetime.fromisoformat(entry.detail["trusted_at"])),
        )
        for doubted, action in _DOUBT_ACTIONS.items()
        for entry in store.audit.entries(action=action, subject=name)
    )
    return sorted(records, key=lambda record: record.time)


def _with_history(
    config: Config, name: str, store: Store, trainer: Trainer, until: int | None, saved: State
) -> Sensor:
    """Read back as far as it takes to fill the buffer, which stops and gaps do not fill, and to reach the
    laboratory's samples that the `saved` state does not know."""
    settings, archive = config.sensors[name], partial(load_network, ModelFiles(store.folder, name))
    stored = store.readings.span(config.meters([settings.tags[settings.inferential]])[0])
    span, events = 5 * MEMORY * settings.period // 4, store.lab_results(settings.target)
    unknown = oldest_unknown(settings, events, part(saved, "samples"), stored[0] if stored else LATEST)
    while True:
        sensor = Sensor(config, name, trainer, archive)
        load_events(sensor, store)
        sensor.add_lab_results(events)
        if until is None:
            return sensor
        after = min(min(until, stored[1] if stored else until) - span, unknown)
        whole = stored is None or settings.inferential or after < stored[0]
        for tag in sensor.columns:
            sensor.add_series({tag: store.readings.series(tag, after - (config.tags[tag].max_age or 0))})
        sensor.load_history(until)
        if whole or len(sensor.training_rows()) == MEMORY:
            return sensor
        span *= 4
