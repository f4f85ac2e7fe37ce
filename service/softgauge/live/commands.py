"""What people ask of a running plant. Each order is stored, with who gave it, before it is answered."""

from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

from softgauge.engine import Sensor
from softgauge.engine.lab import match
from softgauge.live.plant import SKEW, Plant
from softgauge.live.recorder import StorageFault
from softgauge.maintenance import OPEN, MaintenanceEvent, ModelAction
from softgauge.store.checkpoints import load_events, load_network
from softgauge.store.models import ModelFiles
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import iso


class Conflict(InputError):
    """The order is well formed, but does not fit the present state."""


def opened(plant: Plant, name: str) -> Sensor:
    runner = plant.runners[name]
    return runner.sensor or runner.open(plant.now() or None)


def describe_models(plant: Plant, name: str) -> dict[str, Any]:
    scheduler = opened(plant, name).scheduler
    versions = scheduler.registry.versions
    jobs = plant.recorder.store.audit.entries(action="training", subject=name, limit=50)
    return {
        "sensor": name,
        "serving": versions.serving,
        "kept": list(versions.kept),
        "pinned": versions.pinned,
        "paused": versions.paused,
        "training": scheduler.busy or scheduler.schedule.rebuild,
        "jobs": [{"time": iso(job.time), **job.detail} for job in jobs],
    }


def change_model(plant: Plant, name: str, action: ModelAction, version: int | None, who: str) -> None:
    """A pinned version serves unchanged. A pause only stops fine-tuning, and so does not bar a rebuild."""
    sensor = opened(plant, name)
    scheduler, registry, versions = (
        sensor.scheduler,
        sensor.scheduler.registry,
        sensor.scheduler.registry.versions,
    )
    if action == "rebuild":
        if versions.pinned:
            raise Conflict(f"version {versions.serving} is pinned; unpin it first")
        sensor.trainable()
    number = version or (registry.before_serving() if action == "rollback" else versions.serving)
    if action == "rollback" and not number:
        raise Conflict(f"no version older than {versions.serving} is kept, so there is none to roll back to")
    if action in ("pin", "rollback") and number not in versions.kept:
        raise Conflict(
            f"version {number} is not kept; choose from {versions.kept or 'none: no network is trained yet'}"
        )
    before = deepcopy(versions), registry.networks, replace(scheduler.schedule)
    entry = plant.audit(who, action, name, {"from_version": versions.serving, "version": number})
    if action in ("pin", "rollback"):
        files = ModelFiles(plant.recorder.store.folder, name)
        network = registry.unsaved.get(number) or load_network(files, number)
        registry.serve(number, network, (sensor.closed_at or 0) // sensor.settings.period + 1)
    versions.pinned = {"pin": True, "unpin": False}.get(action, versions.pinned)
    versions.paused = {"pause": True, "resume": False}.get(action, versions.paused)
    scheduler.schedule.rebuild = action == "rebuild" or (scheduler.schedule.rebuild and not versions.pinned)
    try:
        with plant.recorder.writing() as store:
            store.audit.add(entry)
            plant.runners[name].save()
    except StorageFault:
        registry.versions, registry.networks, scheduler.schedule = before
        raise
    if action not in ("unpin", "resume"):
        scheduler.abandon()


def add_lab_result(plant: Plant, name: str, start: int, end: int, value: float, who: str) -> dict[str, Any]:
    sensor, store = opened(plant, name), plant.recorder.store
    target = sensor.settings.target
    low, high = plant.config.tags[target].bounds
    if not low <= value <= high:
        raise InputError(
            f"{value:g} is outside the range of {target}, {plant.config.tags[target].range or (low, high)}"
        )
    _check_span(plant, start, end)
    if any(result.sampled_at == start for result in store.lab_results(target)):
        raise Conflict(f"this sample is repeated: a result for {iso(start)} is stored already")
    for mark in store.marks().values():
        if (mark.kind, mark.subject) == ("recalibration", target) and start < mark.start:
            raise InputError(f"the sample was taken before {target} was recalibrated, at {iso(mark.start)}")
    result = match(sensor.settings, sensor.training_rows(), start, end, value)
    with plant.recorder.writing():
        store.add_lab_result(target, result)
        store.audit.add(
            plant.audit(
                who, "lab", name, asdict(result) | {"sampled_at": iso(start), "sampled_until": iso(end)}
            )
        )
    _heed(plant)
    return {"value": value, "meter": result.meter, "bias": sensor.bias}


def withdraw_lab_result(plant: Plant, name: str, sampled_at: int, who: str) -> None:
    with plant.recorder.writing() as store:
        if not store.remove_lab_result(plant.config.sensors[name].target, sampled_at):
            raise Conflict(f"no result of {name} was sampled at {iso(sampled_at)}")
        store.audit.add(plant.audit(who, "lab withdrawn", name, {"sampled_at": iso(sampled_at)}))
    _heed(plant)


def withdraw_mark(plant: Plant, number: int, who: str) -> None:
    with plant.recorder.writing() as store:
        if (mark := store.marks().get(number)) is None:
            raise Conflict(f"there is no mark {number}; GET /v1/maintenance lists them")
        store.remove_mark(number)
        store.audit.add(plant.audit(who, f"{mark.kind} withdrawn", mark.subject, {"start": iso(mark.start)}))
    _heed(plant)


def set_outage(plant: Plant, tag: str, out_of_service: bool, who: str) -> None:
    with plant.recorder.writing() as store:
        if not out_of_service:
            store.end_outage(tag, plant.now())
        elif not any(
            (mark.kind, mark.subject, mark.until) == ("outage", tag, OPEN) for mark in store.marks().values()
        ):
            store.add_mark(MaintenanceEvent("outage", tag, plant.now() + 1))
        store.audit.add(plant.audit(who, "maintenance", tag, {"out_of_service": out_of_service}))
    _heed(plant)


def add_mark(plant: Plant, mark: MaintenanceEvent, who: str) -> None:
    """Store a recalibration or an exclusion. A running job that has seen its span is dropped."""
    _check_span(plant, mark.start, mark.until)
    with plant.recorder.writing() as store:
        store.add_mark(mark)
        store.audit.add(
            plant.audit(who, mark.kind, mark.subject, {"start": iso(mark.start), "end": iso(mark.until)})
        )
    _heed(plant)
    for runner in plant.runners.values():
        if runner.sensor and mark.subject in (runner.name, *runner.sensor.columns):
            runner.sensor.scheduler.abandon()


def exclude(plant: Plant, name: str, start: int, end: int, rebuild: bool, who: str) -> None:
    add_mark(plant, MaintenanceEvent("exclusion", name, start, end), who)
    try:
        if rebuild:
            change_model(plant, name, "rebuild", None, who)
    except InputError as error:
        undo = "DELETE /v1/maintenance/<id> undoes the exclusion"
        raise Conflict(f"the period is excluded, but no rebuild can start: {error}; {undo}") from None


def _heed(plant: Plant) -> None:
    for runner in plant.runners.values():
        if runner.sensor:
            load_events(runner.sensor, plant.recorder.store)


def _check_span(plant: Plant, start: int, end: int) -> None:
    if end < start:
        raise InputError(f"the end, {iso(end)}, is before the start, {iso(start)}")
    if end > plant.now() + (SKEW if plant.config.service.clock == "wall" else 0):
        raise InputError(f"{iso(end)} is in the future: the service's time is {iso(plant.now())}")
