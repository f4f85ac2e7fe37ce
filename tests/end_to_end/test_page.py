"""The page, against a trained sensor on the data clock, with tokens on."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.end_to_end.browser import chromium, opened, points
from tests.service.harness import DAY, KNOWN_LOOP, MINUTE, START, Served, rows, store_history, write_config
from tests.support import wait_for

pytestmark = pytest.mark.full

MARKUP = "<img src=x onerror=alert(1)>$&"
TOKENS = {"SOFTGAUGE_READ_TOKEN": "reader", "LAB": "chemist"}
MORE = f"""
spec = [9, 13]
fine_tune_every = "1d"
{KNOWN_LOOP}
[tokens.laboratory]
secret = {{ env = "LAB" }}
scopes = ["lab"]
"""


@pytest.fixture(scope="module")
def plant(tmp_path_factory, readings):
    """A month of readings is stored, and `advance` pushes the next minutes."""
    config = write_config(tmp_path_factory.mktemp("page"), more=MORE)
    text = config.read_text().replace("[plant]", f'[plant]\nname = "{MARKUP}"').replace("g/cm3", MARKUP)
    config.write_text(text.replace("feed_rate =", f'"{MARKUP}" =').replace('"feed_rate"', f'"{MARKUP}"'))
    readings = {MARKUP if tag == "feed_rate" else tag: series for tag, series in readings.items()}
    day = rows(readings, 0, 1440)
    store_history(config, day)
    for days in range(1, 30):
        store_history(
            config, {"clean_ash": replace(day["clean_ash"], time=day["clean_ash"].time - days * DAY)}
        )
    minutes = itertools.count(1440)

    def advance(count, **values):
        taken = list(itertools.islice(minutes, count))
        pushed = rows(readings, taken[0], taken[-1] + 1)
        pushed |= {tag: replace(pushed[tag], value=np.full(count, value)) for tag, value in values.items()}
        served.push(pushed).raise_for_status()
        return served.forecast()

    with Served(config, TOKENS) as served:
        served.advance = advance
        yield served


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def sign_in(page, token):
    page.locator("#sign-in [name=token]").fill(token)
    page.get_by_role("button", name="Open").click()


@pytest.fixture
def page(browser, plant):
    """The sensor's own view, once its forecast is good."""
    wait_for(lambda: plant.advance(20)["advice"])
    with opened(browser, f"{plant.url}/#ash") as page:
        sign_in(page, "reader")
        expect(page.locator(".badge")).to_have_text("Quality good")
        yield page


def test_nothing_of_the_plant_shows_before_a_valid_token(browser, plant):
    with opened(browser, plant.url) as page:
        for wrong in ("wrong", "令牌"):
            sign_in(page, wrong)
            expect(page.locator("#sign-in output")).to_contain_text("did not accept")
        expect(page.locator(".card")).to_have_count(0)
        sign_in(page, "reader")
        expect(page.locator(".card")).to_have_count(1)
        page.reload()
        page.get_by_role("button", name="Forget token").click()
        expect(page.locator("#sign-in")).to_be_visible()


def test_the_figures_follow_the_stream_in_the_plants_time(page, plant):
    forecast = plant.advance(1)
    hour, minute = map(int, forecast["target_time"][11:16].split(":"))
    expect(page.locator(".caption")).to_have_text(
        f"In 16 min, at {hour + 1:02}:{minute:02}"
    )  # Berlin, in winter
    expect(page.locator(".value")).to_have_text(f"{forecast['value']:.2f}")
    expect(page.locator(".measured")).to_have_text(f"{forecast['measured']:.2f}")
    expect(page.locator(".advice strong")).to_have_text(f"{forecast['advice']['value']:.3f}")
    expect(page.locator("#members tbody td:first-child")).to_have_text(list(forecast["members"]))
    expect(page.locator("#models")).to_contain_text("Trained")
    wait_for(lambda: points(page.locator("path.reading")) >= 119)
    assert points(page.locator("path.ahead")) == 16
    assert points(page.locator("path.line.past")) > 0


def test_a_normal_page_has_no_colour(page):
    spread = page.evaluate(
        """() => Math.max(...[...document.querySelectorAll("body *")].filter((node) => node.checkVisibility())
            .flatMap((node) => ["color", "background-color", "border-left-color"].map((name) => {
                const channels = getComputedStyle(node).getPropertyValue(name).match(/\\d+/g).slice(0, 3);
                return Math.max(...channels) - Math.min(...channels);
            })))"""
    )
    assert spread < 20


def test_a_stop_is_told_in_words_and_names_stay_text(page, plant):
    expect(page.locator("#plant")).to_have_text(MARKUP)
    expect(page.locator(".advice dd span")).to_have_text(MARKUP)
    plant.advance(5, **{MARKUP: 0.0, "clean_ash": 14.0})
    expect(page.locator(".badge")).to_have_text("Stopped")
    words = ["▲ Measured above 13 %", f"The plant is stopped, going by {MARKUP}"]
    expect(page.locator(".reasons li")).to_have_text(words)
    expect(page.locator(".value")).to_have_text("—")
    expect(page.locator(".advice strong")).to_have_text("Hold")
    assert points(page.locator("path.ahead")) == 0
    expect(page.locator("img")).to_have_count(0)


def test_what_if_draws_the_services_answer(page, plant):
    end = plant.http.post("/v1/sensors/ash/what-if", json={"input": "density", "values": [1.5]}).json()[
        "path"
    ]
    page.locator("#what-if [name=value]").fill("1.5")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#what-if output")).to_contain_text(f"reaches {end[-1]['value']:.2f} %")
    assert points(page.locator("path.plan")) == len(end)
    plant.advance(5, **{MARKUP: 0.0})
    expect(page.locator("#what-if output")).to_contain_text("no forecast")
    assert points(page.locator("path.plan")) == 0


def test_a_lab_result_needs_its_own_token_and_is_read_in_the_plants_time(page, plant):
    form = page.locator("#lab")

    def add(value, token):
        form.locator("[name=sampled_at]").fill("2026-03-02T00:30")
        form.locator("[name=value]").fill(value)
        form.locator("[name=token]").fill(token)
        form.get_by_role("button").click()
        return expect(form.locator("output"))

    add("11.2", "").to_contain_text("lacks the scope lab")
    add("112", "chemist").to_contain_text("outside the range")
    add("11.2", "chemist").to_contain_text("Added")
    expect(form.locator("[name=token]")).to_be_empty()
    expect(form.locator("tbody")).to_contain_text("2 Mar 00:30")
    (result,) = plant.http.get("/v1/sensors/ash/lab").json()["results"]
    assert (result["sampled_at"], result["value"]) == ("2026-03-01T23:30:00Z", 11.2)


def test_a_month_is_drawn_from_a_bounded_number_of_points(page):
    page.get_by_role("button", name="30 d").click()
    expect(page.locator(".readout")).to_have_text("One point in every 29 min")
    wait_for(lambda: 1400 < points(page.locator("path.reading")) <= 1500)
    expect(page.locator("text.time").first).to_have_text(re.compile(r"\d+ Feb"))


def test_a_tablet_needs_no_sideways_scrolling(page):
    for width in (768, 1024):
        page.set_viewport_size({"width": width, "height": 900})
        wait_for(lambda: page.evaluate("document.documentElement.scrollWidth <= innerWidth"), timeout=20)


def test_the_ticks_find_midnight_on_both_sides_of_a_clock_change(page):
    span = [START + 27 * DAY - 90 * MINUTE, START + 30 * DAY]  # Berlin's clocks go forward on 29 March
    ticks = page.evaluate("async ([a, b]) => (await import('./static/axes.js')).timeTicks(a, b, 4)", span)
    assert [label for _, label in ticks] == ["28 Mar", "29 Mar", "30 Mar", "31 Mar"]
    assert (np.diff([time for time, _ in ticks]) / DAY * 24).tolist() == [24, 23, 24]


def test_the_reference_lists_every_call(browser, plant):
    paths = plant.http.get("/openapi.json").json()["paths"]
    with opened(browser, f"{plant.url}/docs") as page:
        expect(page.locator("h3")).to_have_count(sum(map(len, paths.values())))
        expect(page.locator("main")).to_contain_text("readings[].tag")
    assert "default-src 'none'" in plant.http.get("/").headers["content-security-policy"]
    assert plant.http.get("/static/..%2Fpage.py").status_code == 404
