"""The HTTP API, against one real service on the data clock. Its time only moves forward."""

import itertools
import json
import shutil

import httpx
import pytest

from softgauge_connectors.times import iso
from tests.service.harness import HOUR, MINUTE, START, Served, rows, softgauge, write_config

MORE = """
[tokens.laboratory]
secret = { env = "LAB_TOKEN" }
scopes = ["lab"]
"""
LAB = {"Authorization": "Bearer a-lab-token"}
NOBODY = {"Authorization": ""}


@pytest.fixture(scope="module")
def served(tmp_path_factory, trained_state):
    folder = tmp_path_factory.mktemp("api")
    shutil.copytree(trained_state, folder / "state")
    with Served(write_config(folder, more=MORE), env={"LAB_TOKEN": "a-lab-token"}) as served:
        yield served


@pytest.fixture(scope="module")
def step(served, readings):
    """Push the next minutes, and give the time of the last."""
    minutes = itertools.count(1440)

    def step(count=1):
        pushed = list(itertools.islice(minutes, count))
        assert served.push(rows(readings, pushed[0], pushed[-1] + 1)).status_code == 200
        return START + pushed[-1] * MINUTE

    return step


def push(served, **reading):
    body = json.dumps({"readings": [{"tag": "clean_ash", "time": iso(START), "value": 1} | reading]})
    return served.http.post("/v1/readings", content=body, headers={"Content-Type": "application/json"})


def test_a_push_is_answered_once_its_forecast_is_out(served, step):
    now = step()
    forecast = served.http.get("/v1/sensors/ash/forecast", headers=NOBODY).json()
    assert (forecast["sensor"], forecast["unit"], forecast["quality"]) == ("ash", "%", "good")
    times = [forecast[key] for key in ("issued_at", "target_time", "expires_at")]
    assert times == [iso(now), iso(now + 16 * MINUTE), iso(now + 2 * MINUTE)]
    assert [point["time"] for point in forecast["path"]] == [iso(now + k * MINUTE) for k in range(1, 17)]
    assert forecast["lower"] < forecast["value"] == forecast["path"][-1]["value"] < forecast["upper"]
    assert sum(member["weight"] for member in forecast["members"].values()) == pytest.approx(1, abs=1e-4)
    assert forecast["members"]["emd-lstm"]["weight"] > 0
    assert served.http.get("/readyz").status_code == 200


def test_the_list_has_live_scores(served, step):
    step()
    (sensor,) = served.http.get("/v1/sensors").json()["sensors"]
    assert (sensor["name"], sensor["steps"]) == ("ash", 16)
    assert sensor["scores"]["skill"] > 0


def test_history_sets_each_reading_beside_its_forecast(served, step, readings):
    issued_at = step()
    forecast = served.forecast()
    step(16)
    last = served.http.get("/v1/sensors/ash/history").json()["rows"][-1]
    assert (last["time"], last["forecast"]) == (forecast["target_time"], forecast["value"])
    assert last["reading"] == readings["clean_ash"].value[(issued_at - START) // MINUTE + 16]
    span = {"start": iso(START), "end": iso(START + HOUR), "stride": 10}
    assert len(served.http.get("/v1/sensors/ash/history", params=span).json()["rows"]) == 6
    assert served.http.get("/v1/sensors/ash/history?start=2001-01-01T00:00Z").status_code == 422


def test_the_stream_has_each_minute_once(served, step, readings):
    with served.http.stream("GET", "/v1/stream") as response:
        lines = response.iter_lines()
        next(lines)
        first = step(3) - 2 * MINUTE
        before = served.forecast()
        assert served.push(rows(readings, 1400, 1410)).json() == {"stored": 40, "late": 40}
        assert served.forecast() == before
        step()
        events = (json.loads(line[6:]) for line in lines if line.startswith("data: "))
        times = [event["issued_at"] for event in itertools.islice(events, 4)]
    assert times == [iso(first + k * MINUTE) for k in range(4)]


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({"tag": "clean-ash"}, "did you mean 'clean_ash'"),
        ({"time": "yesterday"}, "readings.0.time"),
        ({"time": "2062-03-01T00:00Z"}, 'with "leap": true'),
        ({"time": "2025-10-26T02:30"}, "clock change"),
        ({"value": "high"}, "readings.0.value"),
        ({"quality": "bad"}, "readings.0.quality"),
    ],
)
def test_a_wrong_reading_is_refused_with_its_cause(served, reading, message):
    response = push(served, **reading)
    assert (response.status_code, message in response.json()["detail"]) == (422, True)


def test_json_sent_as_a_form_is_told_so(served):
    response = served.http.post("/v1/readings", data={"readings": "[]"})
    assert "Content-Type: application/json" in response.json()["detail"]


def test_nan_never_reaches_a_client(served, step):
    assert push(served, time=iso(step() + 1), value=float("nan")).status_code == 200
    step()
    for path in ("/v1/sensors", "/v1/sensors/ash/forecast", "/v1/sensors/ash/history"):
        json.loads(served.http.get(path).text, parse_constant=pytest.fail)


def test_a_body_past_the_limit_is_refused(served):
    assert served.http.post("/v1/readings", content=b" " * (33 * 2**20)).status_code == 413
    chunks = itertools.repeat(b" " * 2**20, 33)
    assert served.http.post("/v1/readings", content=chunks).status_code == 413


def test_each_change_needs_a_token_with_its_scope(served):
    assert served.http.post("/v1/readings", json={"readings": []}, headers=NOBODY).status_code == 401
    assert served.http.post("/v1/readings", json={"readings": []}, headers=LAB).status_code == 403
    assert served.http.post("/v1/sensors/ash/models/rollback", headers=LAB).status_code == 403
    assert served.http.get("/v1/sensors/nothing/forecast").status_code == 404
    paths = served.http.get("/openapi.json").json()["paths"]
    for path in (path for path, calls in paths.items() if "post" in calls and "what-if" not in path):
        url = path.format(name="ash", tag="density", action="pause")
        assert served.http.post(url, json={}, headers={"Authorization": "Bearer wrong"}).status_code == 401, (
            url
        )


def test_lab_results_give_a_limited_bias_until_a_recalibration(served, step):
    now = step()

    def lab(hours_ago, value, **more):
        body = {"sampled_at": iso(now - hours_ago * HOUR), "value": value} | more
        return served.http.post("/v1/sensors/ash/lab", json=body, headers=LAB)

    spot = lab(5, 12).json()
    assert 0 < spot["bias"] < 0.3 * (12 - spot["meter"])
    for refused, reason in [(lab(5, 11), "repeated"), (lab(-1, 11), "future"), (lab(4, 50), "range"),
                            (lab(900, 11), "too few good readings")]:  # fmt: skip
        assert (refused.is_client_error, reason in refused.json()["detail"]) == (True, True)
    assert "too far from the meter" in lab(4.5, 19).json()["held"]
    step()
    forecast = served.forecast()
    assert forecast["lab_corrected"] - forecast["value"] == pytest.approx(spot["bias"], abs=1e-4)
    assert lab(7, 13).json()["bias"] != spot["bias"]
    assert served.http.delete("/v1/sensors/ash/lab", params={"sampled_at": iso(now - 7 * HOUR)}).is_success
    assert served.http.get("/v1/sensors/ash").json()["lab_bias"] == spot["bias"]
    composites = [
        lab(hours, 13.5, sampled_until=iso(now - (hours - 1) * HOUR)).json() for hours in (4, 3, 2, 1)
    ]
    assert composites[-1]["bias"] == pytest.approx(0.1 * composites[-1]["meter"])
    assert served.http.post("/v1/tags/clean_ash/recalibration", json={}).status_code == 200
    step()
    assert (served.forecast()["lab_corrected"], served.forecast()["reasons"]) == (None, ["settling"])
    assert "recalibrated" in lab(6, 11).json()["detail"]
    assert served.http.get("/v1/audit?action=lab").json()["entries"][0]["who"] == "laboratory"


def test_a_call_takes_a_meter_out_of_service(served, step):
    served.http.post("/v1/tags/clean_ash/maintenance", json={"out_of_service": True})
    step(17)
    response = served.http.get("/v1/sensors/ash/forecast")
    assert (response.status_code, response.json()["reasons"]) == (503, ["maintenance:clean_ash"])
    assert response.json()["value"] is None
    assert served.http.get("/readyz").status_code == 503
    served.http.post("/v1/tags/clean_ash/maintenance", json={"out_of_service": False})
    step(17)
    assert served.forecast()["quality"] == "good"


def test_a_model_is_rebuilt_rolled_back_and_pinned(served, step):
    def command(action, *more):
        done = softgauge(
            "model", action, served.config, "ash", *more, env={"SOFTGAUGE_TOKEN": "a-token-for-tests"}
        )
        return done.stdout + done.stderr

    step()
    old = served.forecast()["model_version"]
    span = {"start": iso(START), "end": iso(START + HOUR)}
    assert served.http.post("/v1/sensors/ash/exclusions", json=span).status_code == 200
    step()
    assert served.forecast()["model_version"] > old
    assert "trained" in command("list").splitlines()[-1]
    assert f"version {old} serves" in command("rollback")
    assert "version 99 is not kept" in command("pin", "--version", 99)
    assert "pinned" in command("pin")
    jobs = served.http.get("/v1/sensors/ash/models").json()["jobs"]
    step(130)
    assert served.forecast()["model_version"] == old
    assert served.http.get("/v1/sensors/ash/models").json()["jobs"] == jobs
    assert served.http.post("/v1/sensors/ash/models/unpin").json()["pinned"] is False


def test_an_exclusion_of_the_wrong_year_can_be_withdrawn(served, step):
    refused = served.http.post(
        "/v1/sensors/ash/exclusions", json={"start": "2016-03-01T00:00Z", "end": iso(step())}
    )
    assert (refused.status_code, "training needs" in refused.json()["detail"]) == (409, True)
    mark = served.http.get("/v1/maintenance").json()["marks"][-1]
    assert [served.http.delete(f"/v1/maintenance/{mark['id']}").status_code for _ in "ab"] == [200, 409]
    assert served.http.post("/v1/sensors/ash/models/rebuild").status_code == 200


def test_a_past_forecast_can_be_accounted_for(served, step):
    then = step()
    forecast = served.forecast()
    step(3)
    why = served.http.get("/v1/sensors/ash/why", params={"at": iso(then + 20_000)}).json()
    assert why["forecast"] == forecast
    assert why["config"]["sensor"]["target"] == "clean_ash"
    assert why["model"]["detail"]["version"] == forecast["model_version"]


def test_reads_need_a_token_once_one_is_set(tmp_path):
    path = write_config(tmp_path)
    with Served(path, env={"SOFTGAUGE_READ_TOKEN": "a-read-token"}) as served:
        url, reader = f"{served.url}/v1/sensors/ash/forecast", {"Authorization": "Bearer a-read-token"}
        assert httpx.get(url).status_code == 401
        assert httpx.get(url, headers=reader).json()["reasons"] == ["warming_up"]
        assert served.http.post("/v1/readings", json={"readings": []}, headers=reader).status_code == 403
    assert served.process.returncode == 0
    assert "a-read-token" not in served.log.read_text()
