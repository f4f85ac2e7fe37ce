"""`/metrics`. Each scrape reads the service afresh, so a value that no longer stands is simply absent."""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest

from softgauge.api.dependencies import TheService
from softgauge.api.exposition import Sample, exposition, labels
from softgauge.api.tokens import needs
from softgauge.engine.training.registry import Outcome
from softgauge.forecast import Forecast
from softgauge.live.sensor_runner import SensorRunner
from softgauge.live.service import Service
from softgauge.store.store import DATABASE
from softgauge_connectors.record import Quality, Record
from softgauge_connectors.times import format_duration

router = APIRouter(tags=["health"], dependencies=[needs("read")])

_QUALITIES, _OUTCOMES = get_args(Quality), get_args(Outcome)
_labels = lru_cache(maxsize=2**16)(labels)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: TheService) -> Response:
    """Prometheus's text format."""
    body = await asyncio.to_thread(exposition, collect(service))
    return Response(body + generate_latest(REGISTRY), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def collect(service: Service) -> Iterator[Sample]:
    """Read the board now, on the event loop. The samples may then be drawn in any thread."""
    now, parts = service.now(), [_links(service), _storage(service)]
    for record in service.publisher.everything():
        name = record.sensor
        if runner := service.plant.runners.get(name):
            forecast = service.forecasts[name]
            parts.append(_settings(runner, service.units[name], forecast))
            parts.append(_state(record, forecast, service.reasons(name), now))
            parts.append(_learning(runner, record))
            if record.quality != "bad":
                parts.append(_outlook(forecast))
                parts.append(_excursion(forecast, runner.settings.spec))
        else:
            parts.append(_gangue(record))
    return chain.from_iterable(parts)


def _settings(runner: SensorRunner, unit: str, forecast: Forecast) -> Iterator[Sample]:
    settings, sensor = runner.settings, _labels(sensor=runner.name)
    about = _labels(
        sensor=runner.name,
        model=settings.model,
        target=settings.target,
        unit=unit,
        step=settings.steps,
        horizon=format_duration(settings.horizon).replace("min", "m"),  # as PromQL spells it
        shift=f"{max(settings.horizon, 1)}ms",  # which allows no offset of 0
    )
    yield "sensor_info", about, 1
    yield "period_seconds", sensor, settings.period / 1000
    if settings.spec:
        low, high = forecast.limits(settings.spec)
        yield "spec_low", sensor, low
        yield "spec_high", sensor, high
        yield "spec_unknown", sensor, None in (low, high)
    constraints = settings.control.constraints if settings.control else ()
    for tag in dict.fromkeys(each.tag for each in constraints):
        lows = (each.at_least for each in constraints if each.tag == tag and each.at_least is not None)
        highs = (each.at_most for each in constraints if each.tag == tag and each.at_most is not None)
        yield "constraint_low", _labels(sensor=runner.name, tag=tag), max(lows, default=None)
        yield "constraint_high", _labels(sensor=runner.name, tag=tag), min(highs, default=None)


def _state(record: Record, forecast: Forecast, reasons: tuple[str, ...], now: int) -> Iterator[Sample]:
    """What the newest row says of the plant holds for a bad forecast too, but only until it expires."""
    name, fresh = record.sensor, now < forecast.expires_at
    sensor = _labels(sensor=name)
    for quality in _QUALITIES:
        yield "quality", _labels(sensor=name, quality=quality), record.quality == quality
    for reason in reasons:
        code, _, tag = reason.partition(":")
        yield "reason", _labels(sensor=name, reason=code, tag=tag), 1
    yield "stopped", sensor, fresh and any(reason.startswith("stopped:") for reason in reasons)
    if forecast.data_age is not None:
        yield "data_age_seconds", sensor, forecast.data_age + max(now - forecast.issued_at, 0) / 1000
    if fresh:
        yield "measured", sensor, forecast.measured
        for tag, value in forecast.inputs.items():
            yield "input", _labels(sensor=name, tag=tag), value
        if trusted := forecast.last_trusted:
            yield "last_trusted_input", _labels(sensor=name, input=trusted.input), trusted.value
        if forecast.advice_withheld:
            yield "advice_withheld", _labels(sensor=name, reason=forecast.advice_withheld), 1


def _excursion(forecast: Forecast, spec: tuple[float | str, float | str] | None) -> Iterator[Sample]:
    """When the path first leaves the specification, on the meter's scale or the laboratory's."""
    if not spec or forecast.value is None:
        return
    low, high = forecast.limits(spec)
    bias = 0 if forecast.lab_corrected is None else forecast.lab_corrected - forecast.value
    path = forecast.path[:, 0].tolist() or [forecast.value]
    for step, value in enumerate(path, min(forecast.steps, 1)):
        if (low is not None and value + min(bias, 0) < low) or (
            high is not None and value + max(bias, 0) > high
        ):
            yield "out_of_spec_in_seconds", _labels(sensor=forecast.sensor), step * forecast.period / 1000
            return


def _outlook(forecast: Forecast) -> Iterator[Sample]:
    name, steps = forecast.sensor, len(forecast.path)
    for step in sorted({min(steps, 1), *(-(-steps * quarter // 4) for quarter in (1, 2, 3, 4))}):
        at = _labels(sensor=name, step=step)
        value, lower, upper = (
            forecast.path[step - 1].tolist() if step else (forecast.value, forecast.lower, forecast.upper)
        )
        yield "forecast", at, value
        yield "forecast_lower", at, lower
        yield "forecast_upper", at, upper
    for member, said in forecast.members.items():
        yield "member_weight_ratio", _labels(sensor=name, member=member), said["weight"]
    if advice := forecast.advice:
        yield "advice", _labels(sensor=name, input=advice.input), advice.value
        yield "advice_limited", _labels(sensor=name), advice.limited


def _learning(runner: SensorRunner, record: Record) -> Iterator[Sample]:
    sensor, status = _labels(sensor=runner.name), runner.status
    yield "model_version", sensor, record.model_version
    for outcome in _OUTCOMES:
        yield "training_jobs_total", _labels(sensor=runner.name, outcome=outcome), runner.outcomes[outcome]
    if status:
        for member in status.member_faults:
            yield "member_failing", _labels(sensor=runner.name, member=member), 1
        if check := status.meter_check:
            yield "smallest_fault", sensor, check["smallest_fault"]
            yield "residual", sensor, check["residual"]
        scores = status.scores
        yield "lab_bias", sensor, status.lab_bias
        yield "error", sensor, scores.error
        yield "last_value_error", sensor, scores.last_value_error
        yield "drift", sensor, scores.drift
        yield "skill_ratio", sensor, scores.skill
        yield "skill_over_simple_ratio", sensor, scores.skill_over_simple
        yield "coverage_ratio", sensor, scores.coverage
        yield "direction_ratio", sensor, scores.direction
        yield "within_tolerance_ratio", sensor, scores.within_tolerance
        yield "scored_forecasts", sensor, scores.count


def _gangue(record: Record) -> Iterator[Sample]:
    gauge = _labels(gauge=record.sensor)
    yield "gangue_percent", gauge, record.value
    yield "gangue_lower_percent", gauge, record.lower
    yield "gangue_upper_percent", gauge, record.upper
    for quality in _QUALITIES:
        yield "gangue_quality", _labels(gauge=record.sensor, quality=quality), record.quality == quality


def _links(service: Service) -> Iterator[Sample]:
    for name, source in service.sources.items():
        yield "source_connected", _labels(source=name), source.connected
        yield "source_reconnects_total", _labels(source=name), source.reconnects
        yield "source_clock_skew_seconds", _labels(source=name), source.skew
        yield "source_failing_tags", _labels(source=name), len(source.failing)
    for name, output in service.publisher.outputs.items():
        yield "output_connected", _labels(output=name), output.connected
        yield "output_failing_sensors", _labels(output=name), len(output.failing)
    yield "stream_subscribers", "", service.publisher.subscribers
    yield "cycle_seconds", "", service.plant.cycle_seconds


def _storage(service: Service) -> Iterator[Sample]:
    folder = service.config.service.state_dir
    yield "storage_fault", "", service.plant.recorder.fault is not None
    with suppress(OSError):  # a failed disk must not take the other metrics with it
        disk = shutil.disk_usage(folder)
        yield "disk_free_bytes", "", disk.free
        yield "disk_size_bytes", "", disk.total
        yield "database_bytes", "", (folder / DATABASE).stat().st_size
