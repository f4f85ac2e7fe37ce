"""A typed client of the HTTP API."""

import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx
import orjson

from softgauge.api import answers, schemas
from softgauge.engine.training.registry import ModelAction
from softgauge.library.moments import When, require_aware
from softgauge_connectors.times import iso

if TYPE_CHECKING:
    import pandas as pd


class ServiceError(Exception):
    """The service refused a call, with this HTTP `status`; or it could not be reached, and that is None."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Calls a running service over one kept connection. No call is sent twice.

    `verify` is the file of the certificate to trust for https, or a ready context. `timeout` is in seconds.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        token: str | None = None,
        *,
        timeout: float = 60,
        verify: Path | str | ssl.SSLContext | None = None,
    ) -> None:
        trust = verify if isinstance(verify, ssl.SSLContext) else ssl.create_default_context(cafile=verify)
        headers = {b"Authorization": f"Bearer {token.strip()}".encode()} if token else {}
        # A proxy from the environment would be sent the token, and cannot reach a plant's network.
        self._http = httpx.Client(
            base_url=url, headers=headers, timeout=timeout, verify=trust, trust_env=False
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def forecast(self, sensor: str) -> answers.ForecastAnswer:
        """Give the newest forecast. A bad one is an answer too, with no value."""
        return answers.ForecastAnswer.model_validate(self._call("GET", _of(sensor, "/forecast")))

    def stream(self) -> Iterator[answers.ForecastAnswer]:
        """Give each sensor's forecasts as they are issued, until the service stops."""
        with self._reaching(), self._http.stream("GET", "/v1/stream") as response:
            if not response.is_success:
                _parse(response)
            for line in response.iter_lines():
                if line.startswith("data: ") and "target_time" in (event := orjson.loads(line[6:])):
                    yield answers.ForecastAnswer.model_validate(event)

    def sensors(self) -> list[answers.SensorAnswer]:
        return [answers.SensorAnswer(**each) for each in self._call("GET", "/v1/sensors")["sensors"]]

    def sensor(self, sensor: str) -> answers.SensorAnswer:
        return answers.SensorAnswer(**self._call("GET", _of(sensor)))

    def plant(self) -> dict[str, Any]:
        return self._call("GET", "/v1/plant")

    def rights(self) -> schemas.Rights:
        """Give the token's name, and the scopes that it may use."""
        return schemas.Rights(**self._call("GET", "/v1/token"))

    def ready(self) -> bool:
        return bool(self._call("GET", "/readyz")["ready"])

    def history(
        self, sensor: str, start: When | None = None, end: When | None = None, stride: int = 1
    ) -> "pd.DataFrame":
        """Give each row's reading beside what was forecast for it."""
        rows = self._call("GET", _of(sensor, "/history"), start=start, end=end, stride=stride)["rows"]
        return _frame(rows, ("time",), ("reading", "forecast", "lower", "upper", "advice")).set_index("time")

    def trend(
        self, sensor: str, start: When | None = None, end: When | None = None, bins: int = 1500
    ) -> schemas.Trend:
        """Give a span's extremes in bins, with every spell that was not good, and its events."""
        return schemas.Trend(**self._call("GET", _of(sensor, "/trend"), start=start, end=end, bins=bins))

    def what_if(self, sensor: str, input: str, values: Sequence[float]) -> answers.WhatIfAnswer:
        plan = {"input": input, "values": list(map(float, values))}
        return answers.WhatIfAnswer(**self._call("POST", _of(sensor, "/what-if"), plan))

    def explanation(self, sensor: str) -> answers.ExplanationAnswer:
        return answers.ExplanationAnswer(**self._call("GET", _of(sensor, "/explanation")))

    def why(self, sensor: str, at: When) -> answers.WhyAnswer:
        return answers.WhyAnswer(**self._call("GET", _of(sensor, "/why"), at=at))

    def push(
        self, time: When, readings: Mapping[str, float | None], *, leap: bool = False
    ) -> answers.PushAnswer:
        """Store one moment's readings. None or NaN is a bad reading. `leap` confirms a leap of the clock."""
        listed = [{"tag": tag, "time": _text(time), "value": value} for tag, value in readings.items()]
        return answers.PushAnswer(**self._call("POST", "/v1/readings", {"readings": listed, "leap": leap}))

    def push_history(self, history: "pd.DataFrame", *, leap: bool = False) -> answers.PushAnswer:
        """Store a DataFrame such as `read_history` gives: all of it, or none."""
        from softgauge.library.history import to_series

        listed = [
            {"tag": tag, "time": iso(time), "value": value}
            for tag, series in to_series(history, getattr(history, "columns", ())).items()
            for time, value in zip(series.time.tolist(), series.value.tolist(), strict=True)
        ]
        return answers.PushAnswer(**self._call("POST", "/v1/readings", {"readings": listed, "leap": leap}))

    def add_lab_result(
        self,
        sensor: str,
        sampled_at: When,
        value: float,
        *,
        sampled_until: When | None = None,
        confirmed: bool = False,
        correction: bool = False,
    ) -> answers.LabAnswer:
        """A `correction` replaces the sample's result. One that is `confirmed` is never held aside."""
        sample = {"sampled_at": _text(sampled_at), "sampled_until": _text(sampled_until)}
        body = sample | {"value": value, "confirmed": confirmed}
        return answers.LabAnswer(**self._call("PUT" if correction else "POST", _of(sensor, "/lab"), body))

    def withdraw_lab_result(self, sensor: str, sampled_at: When, sampled_until: When | None = None) -> None:
        self._call("DELETE", _of(sensor, "/lab"), sampled_at=sampled_at, sampled_until=sampled_until)

    def lab_results(self, sensor: str) -> "pd.DataFrame":
        rows = self._call("GET", _of(sensor, "/lab"))["results"]
        frame = _frame(rows, ("sampled_at", "sampled_until", "known_at"), ("value", "meter", "bias", "chart"))
        return frame.assign(held=[row["held"] for row in rows])

    def models(self, sensor: str) -> answers.ModelsAnswer:
        return answers.ModelsAnswer(**self._call("GET", _of(sensor, "/models")))

    def change_model(
        self, sensor: str, action: ModelAction, version: int | None = None
    ) -> answers.ModelsAnswer:
        path = _of(sensor, f"/models/{_segment(action)}")
        return answers.ModelsAnswer(**self._call("POST", path, {"version": version}))

    def set_maintenance(self, tag: str, out_of_service: bool) -> None:
        self._call("POST", f"/v1/tags/{_segment(tag)}/maintenance", {"out_of_service": out_of_service})

    def add_recalibration(self, tag: str, at: When | None = None) -> None:
        self._call("POST", f"/v1/tags/{_segment(tag)}/recalibration", {"at": _text(at)})

    def exclude(self, sensor: str, start: When, end: When, *, rebuild: bool = True) -> None:
        span = {"start": _text(start), "end": _text(end), "rebuild": rebuild}
        self._call("POST", _of(sensor, "/exclusions"), span)

    def accept(self, sensor: str) -> None:
        """Confirm that the level which a sensor doubts is real."""
        self._call("POST", _of(sensor, "/accept"))

    def maintenance(self) -> list[answers.EventAnswer]:
        return [answers.EventAnswer(**each) for each in self._call("GET", "/v1/maintenance")["marks"]]

    def withdraw_maintenance(self, id: int) -> None:
        self._call("DELETE", f"/v1/maintenance/{id:d}")

    def reload(self, *, dry_run: bool = False) -> answers.ReloadAnswer:
        """Have the service read its config again. With `dry_run`, only ask what that would change."""
        return answers.ReloadAnswer(**self._call("POST", "/v1/config/reload", dry_run=dry_run))

    def rewind(self, to: When | None = None) -> answers.RewindAnswer:
        """Take back the readings after a time; by default, those from the clock's last leap on."""
        return answers.RewindAnswer(**self._call("POST", "/v1/clock/rewind", {"to": _text(to)}))

    def audit(
        self,
        start: When | None = None,
        end: When | None = None,
        *,
        action: str | None = None,
        subject: str | None = None,
        by_people: bool = False,
        limit: int = 100,
    ) -> list[answers.AuditAnswer]:
        found = self._call(
            "GET",
            "/v1/audit",
            start=start,
            end=end,
            action=action,
            subject=subject,
            by_people=by_people,
            limit=limit,
        )
        return [answers.AuditAnswer(**each) for each in found["entries"]]

    def _call(
        self, method: str, path: str, body: object = None, **query: When | int | None
    ) -> dict[str, Any]:
        content = None if body is None else orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        given = {key: _text(value) for key, value in query.items() if value is not None}
        headers = {"Content-Type": "application/json"} if content else None
        with self._reaching():
            return _parse(self._http.request(method, path, content=content, params=given, headers=headers))

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            raise ServiceError(f"no service answers at {self._http.base_url}: {error}") from None


def _parse(response: httpx.Response) -> dict[str, Any]:
    """A 503 that has no `detail` is an answer: a bad forecast, or a service that is not ready."""
    try:
        body: dict[str, Any] = orjson.loads(response.read())
    except orjson.JSONDecodeError:
        raise ServiceError(
            f"{response.url} answers {response.status_code}, and not as softgauge does", response.status_code
        ) from None
    if response.is_success or (response.status_code == 503 and "detail" not in body):
        return body
    raise ServiceError(str(body.get("detail", body)), response.status_code)


def _segment(name: str) -> str:
    return quote(name, safe="").replace(".", "%2E")


def _of(sensor: str, rest: str = "") -> str:
    return f"/v1/sensors/{_segment(sensor)}{rest}"


def _text(value: When | int | None) -> str | int | None:
    return require_aware(value).isoformat() if isinstance(value, datetime) else value


def _frame(rows: list[dict[str, Any]], times: Sequence[str], numbers: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(rows, columns=None if rows else [*times, *numbers]).astype(
        dict.fromkeys(numbers, float)
    )
    return frame.assign(**{name: pd.to_datetime(frame[name], utc=True, format="ISO8601") for name in times})
