"""The page, against a gauge and many sensors on the wall clock, as the service freezes, dies and returns."""

import re
import threading
from contextlib import suppress

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from softgauge_connectors.times import iso, wall_clock
from tests.end_to_end.browser import chromium, opened
from tests.service.harness import Served, write_config
from tests.service.thz_lab import laboratory, unmarked

pytestmark = pytest.mark.full

SENSORS = 40
NUMBER = re.compile(r"\d")


@pytest.fixture
def lab(tmp_path_factory):
    return laboratory(tmp_path_factory.getbasetemp())


@pytest.fixture
def config(tmp_path, lab):
    other = '[sensors.line-{}]\nmodel = "de-lstm"\ntarget = "raw_ash"\nperiod = "2s"\nhorizon = "10s"\n'
    more = "".join(map(other.format, range(1, SENSORS)))
    more += f"[gauges.belt]\ncalibration = '{lab / 'real.cal'}'\nreference = '{lab / 'air.txt'}'\n"
    return write_config(tmp_path, clock="wall", period=2000, more=more)


def feed(served, stop):
    """Keep `ash` fed. The other sensors get nothing."""
    while not stop.wait(0.5):
        values = {"clean_ash": 11 + wall_clock() % 97 / 1000, "density": 1.45, "feed_rate": 600}
        readings = [{"tag": tag, "time": iso(wall_clock()), "value": value} for tag, value in values.items()]
        with suppress(httpx.TransportError):
            served.http.post("/v1/readings", json={"readings": readings})


def test_a_value_never_outlives_its_service(config, lab):
    with chromium() as browser, Served(config) as served, opened(browser, served.url) as page:
        stop, process = threading.Event(), psutil.Process(served.process.pid)
        feeder = threading.Thread(target=feed, args=(served, stop))
        feeder.start()
        ash, lost = page.locator("[data-name=ash]"), page.locator("#lost")
        try:
            belt, scan = page.locator("[data-name=belt]"), unmarked(lab / "scans" / "g015_p1_s1.txt")
            expect(belt.locator(".reasons")).to_have_text("No scan has been measured yet")
            result = served.http.post("/v1/gauges/belt/scans", content=scan).json()
            expect(belt.locator(".value")).to_have_text(f"{result['value']:.2f}")
            expect(ash.locator(".value")).to_have_text(NUMBER)
            process.suspend()
            expect(ash.locator(".reasons")).to_have_text("No new result has been issued in time")
            expect(ash.locator(".value, .measured")).to_have_text(["—", "—"])
            expect(lost).to_contain_text("No connection to softgauge since")
            process.resume()
            expect(ash.locator(".value")).to_have_text(NUMBER)
            expect(lost).to_be_hidden()
        finally:
            process.resume()
            stop.set()
            feeder.join()
        process.kill()
        expect(lost).to_be_visible()
        expect(ash.locator(".badge")).to_have_text("Not current")
        expect(ash.locator(".value")).to_have_text("—")

        config.write_text(config.read_text().replace("line-1]", "renamed]"))
        with Served(config):
            expect(page.locator("[data-name=renamed] .badge")).to_have_text("✕ Bad")
            expect(page.locator(".card")).to_have_count(SENSORS + 1)
            assert 0 < page.locator(".trend svg").count() < SENSORS / 2  # only those on the screen
            find_ones_way(page)
        expect(lost).to_be_visible()
        expect(page.locator(".card:visible")).to_have_count(
            SENSORS + 1
        )  # though only abnormal ones are wanted


def find_ones_way(page):
    cards, notice = page.locator(".card:visible"), page.locator("#notice")
    link = page.get_by_role("link", name="line-33")
    link.scroll_into_view_if_needed()
    page.wait_for_function("() => document.querySelector('[data-name=line-33] svg')")
    top = link.bounding_box()["y"]
    link.press("Enter")
    expect(cards).to_have_count(1)
    expect(page.locator("#what-if")).to_be_hidden()
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") > 1000
    assert link.bounding_box()["y"] == pytest.approx(top, abs=40)

    page.locator("#search").fill("LINE-3")
    expect(cards).to_have_count(11)
    page.locator("#search").fill("kiln")
    expect(notice).to_have_text("No sensor matches “kiln”.")
    page.locator("#search").fill("")
    page.locator("#abnormal").press("Space")
    page.reload()
    expect(page.locator("#abnormal")).to_be_checked()
    page.goto(f"{page.url}#kiln")
    expect(notice).to_have_text("There is no sensor “kiln”.")
