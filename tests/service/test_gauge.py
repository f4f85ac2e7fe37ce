"""Gauges in a real service."""

import os
import shutil
import time

import pytest

from softgauge.store import Store
from softgauge_connectors.times import iso
from tests.service.harness import MINUTE, START, Served, write_config
from tests.service.thz_lab import laboratory, unmarked
from tests.support import wait_for

pytestmark = pytest.mark.full

GAUGES = """
[gauges.gangue]
calibration = "real.cal"
reference = "scans/air.txt"
watch = "scans"
settle = "100ms"
repeat_mark = "_s"
valid_for = "10min"

[gauges.trial]
calibration = "simulated.cal"
reference = "scans/air.txt"
"""


@pytest.fixture
def lab(tmp_path_factory, tmp_path):
    lab = laboratory(tmp_path_factory.getbasetemp())
    (tmp_path / "scans").mkdir()
    shutil.copy(lab / "air.txt", tmp_path / "scans")
    for name in ("real.cal", "simulated.cal"):
        shutil.copy(lab / name, tmp_path)
    return lab


def scan(lab, gangue, number=1):
    return unmarked(lab / "scans" / f"g{gangue:03}_p1_s{number}.txt")


def result(served):
    return served.http.get("/v1/gauges/gangue/result").json()


def stored(folder, tag):
    with Store(folder / "state", write=False) as store:
        return store.readings.series(tag)


def test_an_uploaded_scan_becomes_a_reading_that_is_good_only_if_it_can_be_trusted(lab, tmp_path):
    config = write_config(tmp_path, more=GAUGES)
    config.write_text(config.read_text().replace('"density", "raw_ash"', '"gangue", "trial"'))
    with Served(config) as served:

        def upload(content, gauge="gangue", **options):
            return served.http.post(f"/v1/gauges/{gauge}/scans", content=content, **options)

        def inputs_at(minute):
            values = {"clean_ash": 10 + minute / 100, "feed_rate": 500}
            readings = [
                {"tag": tag, "time": iso(START + minute * MINUTE), "value": values[tag]} for tag in values
            ]
            assert served.http.post("/v1/readings", json={"readings": readings}).is_success
            return served.forecast()["inputs"]

        assert served.http.get("/v1/gauges/gangue/result").status_code == 503
        assert "clock has not started" in upload(scan(lab, 15)).text
        inputs_at(0)

        good, trial = upload(scan(lab, 15)).json(), upload(scan(lab, 15), "trial").json()
        assert good["quality"] == "good" and good["lower"] < 15 < good["upper"]
        assert (trial["quality"], trial["reasons"]) == ("uncertain", ["simulated_calibration"])
        assert inputs_at(1) == {"gangue": good["value"], "trial": None, "feed_rate": 500}

        assert upload(scan(lab, 15), headers={"Authorization": ""}).status_code == 401
        assert upload(scan(lab, 15), "gangu").status_code == 404
        assert "truncated" in upload(scan(lab, 15)[:20_000]).json()["detail"]
        assert "unit is mm" in upload(scan(lab, 15), params={"thickness_mm": 1100}).json()["detail"]
        assert served.http.post("/v1/gauges/gangue/scans", files={"file": scan(lab, 15)}).status_code == 415
        assert result(served) == good

        assert inputs_at(12)["gangue"] is None
        assert (result(served)["reasons"], result(served)["value"]) == (["expired"], None)

        upload(scan(lab, 15))
        assert upload(scan(lab, 100)).json()["reasons"] == ["unlike_calibration"]
        assert inputs_at(14)["gangue"] is None

        sent = [
            (1, {"file": "a_s1.txt"}),
            (2, {"file": "a_s2.txt"}),
            (2, {"pellet": "a.txt"}),
            (2, {"pellet": "b"}),
        ]
        one, two, again, other = (
            upload(scan(lab, 15, number), params=query).json() for number, query in sent
        )
        assert [each["scans"] for each in (one, two, again, other)] == [1, 2, 2, 1]
        assert two["upper"] - two["lower"] < one["upper"] - one["lower"]
        assert upload(scan(lab, 0), params={"pellet": "b"}).json()["reasons"] == ["repeats_differ"]
    assert stored(tmp_path, "gangue").good.tolist() == [True, True, False, *[True] * 4, False]


def test_each_watched_file_is_measured_once_when_whole_and_fresh(lab, tmp_path):
    folder, config = tmp_path / "scans", write_config(tmp_path, clock="wall", more=GAUGES)

    def save(name, content, age=0):
        (folder / name).write_bytes(content)
        os.utime(folder / name, (time.time() - age,) * 2)

    save("yesterday.txt", scan(lab, 0), age=86_400)
    with Served(config) as served:
        save("first.txt", scan(lab, 15)[:25_000])
        wait_for(lambda: result(served)["reasons"] == ["scan_refused"])
        assert "truncated" in result(served)["detail"]
        save("first.txt", scan(lab, 15))
        wait_for(lambda: result(served)["quality"] == "good")
        first = result(served)
        save("broken.txt", b"no scan")
        wait_for(lambda: "broken.txt" in served.log.read_text())
        assert result(served) == first

    save("copy of first.txt", scan(lab, 15))
    save("while down.txt", scan(lab, 20), age=120)
    with Served(config) as served:
        wait_for(lambda: len(stored(tmp_path, "gangue")) == 2)
        assert result(served) == first
        save("air.txt", b"# half written")
        save("last.txt", scan(lab, 15, 2))
        wait_for(lambda: "tried again" in served.log.read_text())
        shutil.copy(lab / "air.txt", folder)
        wait_for(lambda: result(served)["scan"] == "last.txt")
    assert stored(tmp_path, "gangue").value[1] == first["value"]
    assert len(stored(tmp_path, "gangue")) == 3
