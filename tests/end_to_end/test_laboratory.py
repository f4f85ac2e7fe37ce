"""A line with no meter beside one whose meter has drifted: the commands, HTTP, the metrics and the page."""

import shlex

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from softgauge_connectors.times import iso
from tests.end_to_end.browser import agree, chromium, opened, points, sign_in
from tests.sampled import LOOP, config_text, washery
from tests.service.harness import DAY, HOUR, START, TOKEN, Served, rows, softgauge
from tests.support import free_port, wait_for

pytestmark = pytest.mark.full

MINUTES = 4 * 1440 + 600
METERED = """
gain = 28
[tags.meter_ash]
unit = "%"
[sensors.meter]
model = "emd-lstm"
target = "meter_ash"
inputs = ["density", "raw_ash"]
horizon = "16min"
train_after = "30d"
running = { tag = "feed_rate", above = 100 }
lab = { column = "value" }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (readings, _, results) = tmp_path_factory.mktemp("laboratory"), washery(6)
    past = rows(readings, 0, MINUTES)
    times = past["density"].time
    history = pd.DataFrame({tag: each.value for tag, each in past.items()}, [*map(iso, times.tolist())])
    history["meter_ash"] = history.pop("clean_ash") + np.where(times > START + 3 * DAY, 0.6, 0)
    history.drop(columns="lab_ash").to_csv(folder / "history.csv", index_label="time")
    lines = [
        f"{iso(r.sampled_at)},{iso(r.known_at)},{r.value:.2f}" for r in results if r.known_at <= times[-1]
    ]
    (folder / "lab.csv").write_text("\n".join(["sampled_at,reported_at,value", *lines]))
    listen = f'listen = "127.0.0.1:{free_port()}"'
    (folder / "plant.toml").write_text(config_text(LOOP + METERED, service=listen))
    return folder


def test_init_proposes_a_sensor_whose_backtest_runs(folder, monkeypatch):
    monkeypatch.chdir(folder)
    options = ["--lab", "lab.csv", "--timezone", "UTC", "--input", "density", "--input", "raw_ash"]
    proposed = softgauge("init", "history.csv", *options, "--out", "new.toml")
    assert 'model = "inferential"' in (folder / "new.toml").read_text(), proposed.stderr
    tried = softgauge(*shlex.split(proposed.stdout.splitlines()[-1])[1:])
    assert "than the last result's" in tried.stdout, tried.stderr
    assert set(pd.read_csv(folder / "backtest" / "forecasts.csv")["step"]) == {0}


def test_both_lines_are_served_and_drawn(folder):
    imported = softgauge("import", folder / "plant.toml", folder / "history.csv", "--lab", folder / "lab.csv")
    assert "laboratory results of meter_ash" in imported.stdout, imported.stderr
    with Served(folder / "plant.toml") as served, chromium() as browser:
        forecast, http = served.forecast(), served.http
        assert (forecast["quality"], forecast["path"], forecast["estimate"]) == (
            "good",
            [],
            forecast["value"],
        )
        assert "meter_drift:meter_ash" in served.forecast("meter")["reasons"]
        assert f'step="0"}} {forecast["value"]}' in http.get("/metrics").text
        plan = {"input": "density", "values": [forecast["inputs"]["density"] + 0.01]}
        path = http.post("/v1/sensors/ash/what-if", json=plan).json()["path"]
        assert path[-1]["value"] > path[0]["value"] + 0.1

        sample = {"sampled_at": iso(START + 4 * DAY + 9 * HOUR + HOUR // 2), "value": 109}
        assert "decimal point" in http.post("/v1/sensors/ash/lab", json=sample).json()["held"]
        with opened(browser, f"{served.url}/#ash") as page:
            card, form = page.locator("[data-name=ash]"), page.locator("#lab")
            expect(card.locator(".caption")).to_contain_text("from the inputs and the laboratory")
            expect(form.locator("tbody")).to_contain_text("Held aside")
            wait_for(
                lambda: card.locator("path.samples").count() and points(card.locator("path.samples")) > 4
            )
            expect(page.locator("#inputs")).to_contain_text("raw_ash")
            sign_in(page, TOKEN)
            form.get_by_role("button", name="Correct").first.click()
            page.keyboard.type("10.9\n")
            agree(page)
            expect(form.locator("tbody")).not_to_contain_text("Held aside")
            page.goto(f"{served.url}/#meter")
            expect(page.locator("#meter")).to_be_visible()
            assert points(page.locator("#meter path.drifted")) > 5
