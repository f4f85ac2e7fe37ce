"""What people ask of a plant, from the command line or over HTTP.

The sensors hold the rules. Here each command is stored, with who gave it, before it is answered.
"""

from collections.abc import Callable
from typing import Any, get_args

from softgauge.engine.status import SensorStatus
from softgauge.engine.training.registry import ModelAction
from softgauge.errors import Conflict
from softgauge.live.plant import Plant
from softgauge.maintenance import OPEN, MaintenanceEvent
from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import EARLIEST, LATEST, iso


def describe_models(plant: Plant, name: str) -> dict[str, Any]:
    status, superseded = plant.sensor(name).status(), plant.runners[name].superseded
    jobs = plant.store.audit.entries(action="training", subject=name, limit=50)
    return {
        "sensor": name,
        "serving": status.serving,
        "kept": list(status.kept),
        "pinned": status.pinned,
        "paused": status.paused,
        "training": status.busy or status.rebuild_wanted or (superseded and not status.pinned),
        "superseded": superseded,
        "jobs": [{"time": iso(job.time), **job.detail} for job in jobs],
        "changes": [
            {"time": iso(each.time), "who": each.who, "action": each.action, **each.detail}
            for each in model_changes(plant.store, name)[:50]
        ],
    }


def model_changes(store: Store, name: str, after: int = EARLIEST, until: int = LATEST) -> list[Entry]:
    """Give what people have done to a sensor's models, newest first."""
    return store.audit.entries(after, until, action=get_args(ModelAction), subject=name, limit=1000)


def change_model(plant: Plant, name: str, action: ModelAction, version: int | None, who: str) -> None:
    def commit(serving: int, number: int) -> None:
        with plant.recorder.writing() as store:
            store.audit.add(plant.audit(who, action, name, {"from_version": serving, "version": number}))
            plant.runners[name].save()

    plant.sensor(name).change_model(action, version, commit)


def train_now(plant: Plant, name: str, progress: Callable[[float], None] | None = None) -> SensorStatus:
    """Rebuild in this process, on every stored row but the last, which the service will forecast from."""
    runner = plant.runners[name]
    sensor = runner.open(max(plant.newest.values(), default=None), to_rebuild=True)
    try:
        sensor.rebuild(progress)
        status = sensor.status()
        runner.save()
    finally:
        runner.close()
    return status


def withdraw_event(plant: Plant, number: int, who: str) -> None:
    with plant.recorder.writing() as store:
        if (event := store.events().get(number)) is None:
            raise Conflict(f"there is no mark {number}; GET /v1/maintenance lists them")
        store.remove_event(number)
        store.audit.add(
            plant.audit(who, f"{event.kind} withdrawn", event.subject, {"start": iso(event.start)})
        )
    plant.load_events()


def set_outage(plant: Plant, tag: str, out_of_service: bool, who: str) -> None:
    with plant.recorder.writing() as store:
        if not out_of_service:
            store.end_outage(tag, plant.now())
        elif not any((e.kind, e.subject, e.until) == ("outage", tag, OPEN) for e in store.events().values()):
            store.add_event(MaintenanceEvent("outage", tag, plant.now() + 1))
        store.audit.add(plant.audit(who, "maintenance", tag, {"out_of_service": out_of_service}))
    plant.load_events()


def add_event(plant: Plant, event: MaintenanceEvent, who: str) -> None:
    """Store a recalibration or an exclusion."""
    plant.check_span(event.start, event.until)
    with plant.recorder.writing() as store:
        store.add_event(event)
        detail = {"start": iso(event.start), "end": iso(event.until)}
        store.audit.add(plant.audit(who, event.kind, event.subject, detail))
    plant.load_events()


def accept(plant: Plant, name: str, who: str) -> int:
    """Confirm the level that a sensor doubts, and give the time from which that holds."""

    def commit(event: MaintenanceEvent) -> None:
        with plant.recorder.writing() as store:
            store.add_event(event)
            store.audit.add(plant.audit(who, event.kind, name, {}))

    plant.sensor(name).accept(now := plant.now(), commit)
    return now


def exclude(plant: Plant, name: str, start: int, end: int, rebuild: bool, who: str) -> None:
    add_event(plant, MaintenanceEvent("exclusion", name, start, end), who)
    try:
        if rebuild and not plant.config.sensors[name].inferential:
            change_model(plant, name, "rebuild", None, who)
    except InputError as error:
        undo = "DELETE /v1/maintenance/<id> undoes the exclusion"
        raise Conflict(f"the period is excluded, but no rebuild can start: {error}; {undo}") from None
