import asyncio
import errno
import subprocess
from dataclasses import replace

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from softgauge.api.app import build_app
from softgauge.api.exposition import HELP, exposition, labels
from softgauge.api.tokens import Tokens
from softgauge.config import load_config
from softgauge.engine.training.trainer import in_process
from softgauge.live.recorder import StorageFault
from softgauge.live.service import Service
from softgauge.store import Store
from softgauge.thz.result import Result
from softgauge_connectors.reading import Reading
from tests.service.harness import MINUTE, rows, write_config
from tests.support import ROOT, program


class Scraped:
    """A service in this process, on the data clock."""

    def __init__(self, service, run):
        self.service, self.run = service, run
        self._app = build_app(service, Tokens(service.config))

    def push(self, readings, **values):
        listed = [
            Reading(tag, time, values.get(tag, value), True)
            for tag, series in readings.items()
            for time, value in zip(series.time.tolist(), series.value.tolist(), strict=True)
        ]
        self.run(self.service.push(listed))

    def get(self, token="reader"):
        client = httpx.AsyncClient(transport=httpx.ASGITransport(self._app), base_url="http://test")
        return self.run(client.get("/metrics", headers={"Authorization": f"Bearer {token}"}))

    def values(self, name, label="sensor"):
        samples = (
            each for family in text_string_to_metric_families(self.get().text) for each in family.samples
        )
        return {each.labels.get(label): each.value for each in samples if each.name == f"softgauge_{name}"}


@pytest.fixture
def scraped(trained, readings, monkeypatch):
    monkeypatch.setenv("SOFTGAUGE_READ_TOKEN", "reader")
    config = load_config(write_config(trained, more="spec = [10.5, 11.3]"))
    with Store(config.service.state_dir) as store, asyncio.Runner() as runner:
        service = Service(config, store, in_process(config))
        runner.run(service.start())
        scraped = Scraped(service, runner.run)
        scraped.push(rows(readings, 1440, 1443))
        yield scraped
        runner.run(service.stop())


def test_the_metrics_say_what_the_forecast_says(scraped):
    forecast = scraped.service.forecasts["ash"]
    for column, name in enumerate(("forecast", "forecast_lower", "forecast_upper")):
        expected = {str(step): forecast.path[step - 1, column] for step in (1, 4, 8, 12, 16)}
        assert scraped.values(name, "step") == expected
    assert scraped.values("quality", "quality") == {"good": 1, "uncertain": 0, "bad": 0}
    assert scraped.values("measured") == {"ash": forecast.measured}
    assert scraped.values("input", "tag") == forecast.inputs
    assert scraped.values("sensor_info", "horizon") == {"16m": 1}
    assert scraped.values("spec_high") == {"ash": 11.3}
    assert sum(scraped.values("member_weight_ratio", "member").values()) == pytest.approx(1, abs=1e-4)
    assert 0.5 < scraped.values("coverage_ratio")["ash"] <= 1
    assert scraped.values("within_tolerance_ratio") == {}


def test_a_stop_takes_the_forecast_away_and_leaves_the_measurement(scraped, readings):
    scraped.push(rows(readings, 1443, 1453), feed_rate=0.0, clean_ash=12.0)
    assert scraped.values("forecast") == scraped.values("forecast_upper") == {}
    assert scraped.values("stopped") == {"ash": 1}
    assert scraped.values("reason", "tag") == {"feed_rate": 1}
    assert scraped.values("measured") == {"ash": 12}


@pytest.mark.parametrize("feed_rate", [600.0, 0.0])
def test_a_stuck_engine_leaves_no_value_and_no_excuse(scraped, readings, monkeypatch, feed_rate):
    scraped.push(rows(readings, 1443, 1453), feed_rate=feed_rate)
    later = scraped.service.now() + 10 * MINUTE
    monkeypatch.setattr(scraped.service.plant.clock, "_time", later)
    assert scraped.values("forecast") == scraped.values("measured") == scraped.values("input") == {}
    assert scraped.values("quality", "quality")["bad"] == 1
    assert scraped.values("stopped") == {"ash": 0}
    assert scraped.values("data_age_seconds")["ash"] >= 600


def test_training_and_storage_faults_show(scraped):
    assert scraped.values("storage_fault") == {None: 0}
    scraped.service.plant.runners["ash"].outcomes["failed"] += 1
    with pytest.raises(StorageFault), scraped.service.plant.recorder.writing():
        raise OSError(errno.ENOSPC, "No space left on device")
    assert scraped.values("training_jobs_total", "outcome")["failed"] == 1
    assert scraped.values("storage_fault") == {None: 1}


def test_a_gauge_has_its_result_until_that_expires(scraped):
    result = Result(scraped.service.now(), "good", (), value=12.5, lower=11.0, upper=14.0)
    scraped.service.publisher.publish(record := result.record("belt", MINUTE, 1))
    assert scraped.values("gangue_percent", "gauge") == {"belt": 12.5}
    scraped.service.publisher.publish(replace(record, expires_at=record.issued_at))
    assert scraped.values("gangue_percent") == {}
    assert scraped.values("gangue_quality", "quality")["bad"] == 1


def test_a_scrape_needs_the_read_token(scraped):
    assert scraped.get("wrong").status_code == 401
    assert "reader" not in scraped.get().text


@given(st.text(st.sampled_from('a"\\\n{},= 灰#n')), st.floats(allow_nan=False, allow_infinity=False))
def test_any_label_and_number_is_read_back_by_the_client_library(tag, value):
    (family,) = text_string_to_metric_families(exposition([("input", labels(tag=tag), value)]).decode())
    assert [(sample.labels, sample.value) for sample in family.samples] == [({"tag": tag}, value)]


def test_every_metric_is_in_the_manual():
    manual = (ROOT / "docs" / "monitoring.md").read_text(encoding="utf-8")
    assert [name for name in HELP if f"`{name}`" not in manual] == []


@pytest.mark.full
def test_promtool_finds_no_fault_in_any_name():
    every = exposition((name, "", 1) for name in HELP)
    subprocess.run([program("promtool"), "check", "metrics"], input=every, check=True)
