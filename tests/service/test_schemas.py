"""The bytes that the service sends agree with the schemas that it declares, field for field."""

import jsonschema_rs
import orjson
import pytest

from softgauge import Client
from softgauge.thz.result import Result
from softgauge_connectors.times import iso
from tests.service.harness import KNOWN_LOOP, MINUTE, START, TOKEN, Served, rows, write_config

SAMPLE = {"sampled_at": iso(START + 1400 * MINUTE), "value": 11}
SPAN = {"start": iso(START + 100 * MINUTE), "end": iso(START + 110 * MINUTE), "rebuild": False}
CHANGES = [
    ("post", "/v1/readings", {"readings": []}),
    ("post", "/v1/sensors/{name}/what-if", {"input": "density", "values": [1.5]}),
    ("post", "/v1/sensors/{name}/lab", SAMPLE),
    ("put", "/v1/sensors/{name}/lab", SAMPLE),
    ("post", "/v1/sensors/{name}/models/{action}", {}),
    ("post", "/v1/sensors/{name}/exclusions", SPAN),
    ("post", "/v1/tags/{tag}/maintenance", {"out_of_service": False}),
    ("post", "/v1/tags/{tag}/recalibration", {"at": SPAN["start"]}),
    ("post", "/v1/config/reload", None),
]
UNDOING = [("delete", "/v1/sensors/{name}/lab", None), ("delete", "/v1/maintenance/{number}", None)]


def conforms(api, path, method, status, body):
    """A field that is sent and not declared is a fault too."""
    responses = api["paths"][path][method]["responses"]
    schema = (responses.get(str(status)) or responses["4XX"])["content"]["application/json"]["schema"]
    closed = {
        name: {"additionalProperties": False} | each for name, each in api["components"]["schemas"].items()
    }
    jsonschema_rs.validate(schema | {"components": {"schemas": closed}}, body, validate_formats=True)


@pytest.mark.full
def test_every_answer_is_as_declared(trained, readings):
    with Served(write_config(trained, more=KNOWN_LOOP)) as served:
        api = served.http.get("/openapi.json").json()

        def check(method, path, body=None):
            address = path.format(name="ash", tag="clean_ash", action="pin", number=1)
            query = {"at": served.forecast()["issued_at"], "sampled_at": SAMPLE["sampled_at"]}
            response = served.http.request(method, address, json=body, params=query)
            conforms(api, path, method, response.status_code, response.json())
            return response.status_code

        for path, calls in api["paths"].items():
            for call in calls.values():
                (content,) = call["responses"]["200"]["content"].values()
                assert content["schema"], path
        others = ("/v1/stream", "/metrics", "/v1/gauges/{name}/result")
        reads = [
            ("get", path) for path, calls in api["paths"].items() if "get" in calls and path not in others
        ]
        served.push(rows(readings, 1440, 1480))
        assert [call for call in (*CHANGES, *reads, *UNDOING) if check(*call) != 200] == []
        assert (check("post", "/v1/sensors/{name}/accept"), check("post", "/v1/readings", {})) == (409, 422)
        for start, end in (
            ("2030-01-01", "2030-01-02"),
            ("1980-01-01", "1980-01-02"),
            ("2026-03-01", "2026-03-01T00:00:01"),
        ):
            for path in ("/v1/sensors/{name}/trend", "/v1/sensors/{name}/history"):
                empty = served.http.get(
                    path.format(name="ash"), params={"start": start, "end": end, "bins": 1}
                )
                conforms(api, path, "get", 200, empty.json())
        with Client(served.url, TOKEN) as client:
            assert "pin" in {event.kind for event in client.trend("ash").events}
            assert "lab" in client.rights().scopes
            assert "softgauge" not in {entry.who for entry in client.audit(by_people=True)}
        served.push({"feed_rate": rows(readings, 1520, 1521)["feed_rate"]})
        assert check("get", "/v1/sensors/{name}/forecast") == check(*CHANGES[1]) == 503
        assert {check(*call) for call in reads} == {200, 503}

    scan = Result(START, "good", (), "a.txt", 2.0, 2.01, 12.5, 11.0, 14.0, pellet="a", scans=1)
    body = scan.record("belt", MINUTE, 1).body
    conforms(api, "/v1/gauges/{name}/result", "get", 200, orjson.loads(body))
