"""Laboratory results that a person or a program gives, corrects or withdraws, one at a time."""

from typing import Any

from softgauge.engine.lab.results import LabResult, standing
from softgauge.errors import Conflict
from softgauge.live.plant import Plant
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import iso


def add_lab_result(
    plant: Plant,
    name: str,
    start: int,
    end: int,
    value: float,
    who: str,
    *,
    reported_at: int | None = None,
    confirmed: bool = False,
    correction: bool = False,
) -> dict[str, Any]:
    """Add a result, or with `correction` replace one. Give what the sensor has made of it."""
    sensor = plant.sensor(name)
    plant.check_span(start, end)
    if reported_at is not None and not end <= reported_at <= plant.now() + plant.clock.skew:
        raise InputError(f"reported_at must lie between the sample's end and now, {iso(plant.now())}")
    result = LabResult(start, end, reported_at or _now(plant, name), value, confirmed)
    result = sensor.check_lab_result(result, correction=correction)
    detail = {"sampled_at": iso(start), "sampled_until": iso(end), "value": value, "confirmed": confirmed}
    entry = plant.audit(who, "lab corrected" if correction else "lab", name, detail)
    plant.add_lab_results(sensor.settings.target, [result], entry)
    found = next(
        (each for each in sensor.lab_results(end) if (each.sampled_at, each.sampled_until) == result.span),
        None,
    )
    return {
        "value": value,
        "meter": found and found.meter,
        "bias": sensor.status().lab_bias,
        "held": found and found.held,
    }


def withdraw_lab_result(plant: Plant, name: str, start: int, end: int | None, who: str) -> None:
    """`end` is needed only where a spot sample and a composite start together."""
    target = plant.config.sensors[name].target
    results = standing(plant.store.lab_results(target))
    results = [each for each in results if each.sampled_at == start and end in (None, each.sampled_until)]
    if len(results) != 1:
        several = f"{len(results)} samples of {name} start at {iso(start)}; give sampled_until too"
        raise Conflict(several if results else f"no result of {name} was sampled at {iso(start)}")
    (old,) = results
    event = LabResult(*old.span, max(_now(plant, name), old.known_at), None)
    detail = {"sampled_at": iso(start), "sampled_until": iso(old.sampled_until), "value": old.value}
    plant.add_lab_results(target, [event], plant.audit(who, "lab withdrawn", name, detail))


def _now(plant: Plant, name: str) -> int:
    """A result counts from the next row that closes."""
    closed_at, period = plant.sensor(name).closed_at, plant.config.sensors[name].period
    return plant.now() if closed_at is None else min(max(plant.now(), closed_at + 1), closed_at + period)
