"""The page, against a trained sensor on the data clock, with tokens on."""

import itertools
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.end_to_end.browser import agree, chromium, opened, points, sign_in
from tests.end_to_end.page_plant import MARKUP, PagePlant
from tests.service.harness import DAY, MINUTE, START, TOKEN, Served, rows, write_config
from tests.support import wait_for

pytestmark = pytest.mark.full

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def plant(tmp_path_factory, readings):
    with PagePlant(tmp_path_factory.mktemp("page"), readings) as plant:
        yield plant


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, plant):
    """The sensor's own view, once its forecast is good."""
    plant.settle()
    with plant.page(browser) as page:
        expect(page.locator(".badge")).to_have_text("Quality good")
        yield page


def signed_in(page, token):
    sign_in(page, token)
    expect(page.locator("#sign-in")).to_be_hidden()


def press(place, name):
    """Every button is worked by the keyboard."""
    place.get_by_role("button", name=name, exact=True).first.press("Enter")


def save_result(page, at, value, until=""):
    form = page.locator("#lab form")
    form.locator("[name=sampled_at]").fill(at)
    form.locator("[name=sampled_until]").fill(until)
    form.locator("[name=value]").fill(str(value))
    page.keyboard.press("Enter")
    return expect(page.locator("#lab output"))


# What it shows


def test_nothing_of_the_plant_shows_before_a_valid_token(browser, plant):
    with opened(browser, plant.url) as page:
        expect(page.locator("#sign-in")).to_be_visible()
        for wrong in ("wrong", "令牌"):
            sign_in(page, wrong)
            expect(page.locator("#sign-in output")).to_contain_text("did not accept")
        expect(page.locator(".card")).to_have_count(0)
        sign_in(page, "reader")
        expect(page.locator(".card")).to_have_count(1)
        page.reload()
        press(page, "Sign out")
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
    expect(page.locator("#explanation tbody tr")).to_have_count(4)
    expect(page.locator("#explanation")).to_contain_text("The recent course of 精煤灰分 itself")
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


def test_a_path_that_leaves_the_limits_and_comes_back_is_warned_of(page, plant):
    plant.advance(3, density=lambda old: old + 0.02)
    path = [point["value"] for point in plant.advance(6)["path"]]
    limit = round((max(path) + max(path[0], path[-1])) / 2, 2)
    outside = np.flatnonzero([point["value"] > limit for point in plant.advance(1, high=limit)["path"]])
    assert 0 < outside[0] <= outside[-1] < 15
    start, end = plant.clock(-1 - outside[0]), plant.clock(-2 - outside[-1])
    expect(page.locator(".breach").first).to_have_text(
        f"▲ Forecast above {limit:g} % from {start}, back at {end}"
    )
    expect(page.locator(".direction")).not_to_contain_text("Steady")
    assert (
        f'out_of_spec_in_seconds{{sensor="ash"}} {60 * (outside[0] + 1)}' in plant.http.get("/metrics").text
    )


def test_a_frozen_or_silent_meter_is_not_measured_now(page, plant):
    level = plant.forecast()["measured"]
    plant.advance(3, clean_ash=None)
    expect(page.locator(".now dt")).to_have_text("Measured 3 min ago")
    plant.advance(10, clean_ash=level + 0.1, high=level)
    expect(page.locator(".reasons")).to_contain_text("精煤灰分 has stopped changing")
    expect(page.locator(".measured")).to_have_text("—")
    expect(page.locator(".now .note")).to_have_text("The last good reading was 9 min ago")
    expect(page.locator(".reasons")).not_to_contain_text("Measured above")


def test_a_meter_or_an_input_that_is_back_is_said_to_be(page, plant):
    plant.advance(12, density=None)
    expect(page.locator(".reasons")).to_contain_text("No fresh reading from density")
    plant.advance(1)
    expect(page.locator(".reasons")).to_have_text("density is reading again; the forecast is still settling")
    plant.settle()
    plant.advance(20, clean_ash=np.nan)
    plant.advance(2)
    expect(page.locator(".reasons")).to_have_text("精煤灰分 is reading again; the forecast is still settling")


def test_what_if_says_when_the_path_leaves_the_limits_and_warns_of_doubt(page, plant):
    now, said = plant.advance(1, high=11.6), expect(page.locator("#what-if output"))
    page.locator("#what-if summary").press("Enter")
    leaves = []
    for setting in (round(now["inputs"]["density"] + more, 3) for more in (0.035, 0.06)):
        plan = {"input": "density", "values": [setting]}
        path = plant.http.post("/v1/sensors/ash/what-if", json=plan).json()["path"]
        page.locator("#what-if [name=value]").fill(str(setting))
        press(page, "Show")
        leaves.append(next(step for step, point in enumerate(path, 1) if point["value"] > 11.6))
        said.to_contain_text(f"ends at {path[-1]['value']:.2f} %")
        said.to_contain_text(f"▲ Forecast above 11.6 % from {plant.clock(-leaves[-1])} on")
    assert leaves[0] > leaves[1]
    assert points(page.locator("path.plan")) == len(path)
    plant.advance(1, clean_ash=np.nan)
    said.to_contain_text("The forecast is uncertain, and so is this: 精煤灰分 reports a bad status")
    plant.advance(5, **{MARKUP: 0.0})
    said.to_contain_text("no forecast")
    assert points(page.locator("path.plan")) == 0


# The trend


def test_a_spell_is_where_it_happened_and_pointing_at_it_says_why(page, plant):
    plant.advance(10, clean_ash=np.nan)
    plant.advance(5)
    spell = f"2 Mar {plant.clock(14)} to {plant.clock(5)}"
    press(page, "1 d")
    row = page.locator("#happened tbody tr", has_text=spell)
    expect(row).to_contain_text("Uncertain: 精煤灰分 reports a bad status")
    for _ in range(8):
        page.locator(".card .trend").press("ArrowLeft")
    readout = expect(page.locator(".readout"))
    readout.to_contain_text(f"{plant.clock(7)} · Uncertain: 精煤灰分 reports a bad status ({spell})")
    readout.to_contain_text(re.compile(r"Measured — · Forecast \d.*density 1\.\d+ · raw_ash \d.*Advice —"))
    expect(page.locator("path.input")).to_have_count(2)
    assert points(page.locator("path.advised")) > 10


def test_the_trend_zooms_and_goes_to_a_date(page):
    def hours():
        return points(page.locator("path.reading")) / 60

    page.locator("#day").fill("2026-02-20")
    expect(page.locator(".key.back")).to_be_visible()
    wait_for(lambda: hours() == 24)
    expect(page.locator("text.time").first).to_have_text("20 Feb")
    page.locator(".card .trend").press("+")
    wait_for(lambda: hours() == 12)
    box = page.locator(".card .trend").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 3 / 4, box["y"] + 50)
    page.mouse.up()
    wait_for(lambda: 3 <= hours() < 3.5)
    press(page, "Now")
    expect(page.locator(".key.back")).to_be_hidden()
    assert points(page.locator("path.ahead")) == 16


def test_a_month_keeps_every_spell_and_extreme_in_a_bounded_number_of_points(page, plant):
    for _ in range(5):
        plant.advance(1, clean_ash=np.nan)
        plant.advance(2)
    plant.advance(1, clean_ash=17.25)
    plant.advance(2)
    press(page, "30 d")
    expect(page.locator(".readout")).to_have_text("The least and the most of every 29 min")
    assert 2800 < points(page.locator("path.reading")) <= 3002
    expect(page.locator("text.time").first).to_have_text(re.compile(r"\d+ Feb"))
    spells = plant.http.get(
        "/v1/sensors/ash/trend", params={"start": "2026-03-01T00:00", "bins": 5000}
    ).json()["spells"]
    doubted = [spell for spell in spells if spell["quality"] == "uncertain"]
    count = sum(not spell["reasons"][0].startswith("stopped") for spell in doubted)
    assert count >= 6
    wait_for(lambda: page.locator("path.spell.uncertain").get_attribute("d").count("M") == count, timeout=20)
    page.locator(".card .trend").press("ArrowLeft")
    if "17.25" not in page.locator(".readout").text_content():  # a bin may have ended since
        page.locator(".card .trend").press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("to 17.25 %")


# The laboratory and the engineers


def test_a_token_is_shown_only_what_it_may_do_and_lasts_for_the_tab(page):
    forms = page.locator("#detail form:visible")
    expect(forms).to_have_count(0)
    signed_in(page, "chemist")
    page.reload()
    expect(forms).to_have_count(1)
    press(page, "Sign in")
    page.locator("[name=keep]").check()
    signed_in(page, TOKEN)
    expect(forms).to_have_count(4)
    assert page.evaluate("localStorage.length") == 0


def test_a_wrong_result_is_corrected_or_withdrawn(page, plant):
    signed_in(page, "chemist")
    lab, listed = page.locator("#lab"), page.locator("#lab tbody tr")
    save_result(page, "2026-03-02T00:30", 11.1).to_contain_text("Added")
    save_result(page, "2026-03-01T20:00", 12.1, "2026-03-01T22:00").to_contain_text(re.compile("Added|Held"))
    plant.advance(1)
    composite = listed.filter(has_text="1 Mar 20:00 to 22:00")
    press(composite, "Correct")
    page.keyboard.type("11.2\n")
    assert agree(page) == "Replace 12.1 with 11.2 for the sample of 1 Mar 20:00 to 22:00?"
    expect(lab.locator("output")).to_contain_text("Corrected")
    expect(listed.first).to_contain_text(
        re.compile("1 Mar 20:00 to 22:00.*11.20.*Counts")
    )  # the later to come
    results = plant.http.get("/v1/sensors/ash/lab").json()["results"]
    assert [(each["sampled_at"][11:16], each["value"]) for each in results] == [
        ("19:00", 11.2),
        ("23:30", 11.1),
    ]
    for left in (1, 0):
        press(lab, "Withdraw")
        agree(page)
        expect(listed).to_have_count(left)
    actions = [
        entry["action"] for entry in plant.http.get("/v1/audit?by_people=true&limit=3").json()["entries"]
    ]
    assert actions == ["lab withdrawn", "lab withdrawn", "lab corrected"]


def test_a_forecast_that_is_outside_on_the_labs_scale_is_warned_of(page, plant):
    sample = {"sampled_at": plant.local(10)}
    plant.http.post("/v1/sensors/ash/lab", json=sample | {"value": 12, "confirmed": True}).raise_for_status()
    forecast = plant.advance(1)
    forecast = plant.advance(1, high=(forecast["value"] + forecast["lab_corrected"]) / 2)
    plant.http.delete("/v1/sensors/ash/lab", params=sample).raise_for_status()
    expect(page.locator(".reasons")).to_contain_text("On the lab’s scale, forecast above")  # noqa: RUF001
    expect(page.locator("p.lab .outside")).to_have_text(f"{forecast['lab_corrected']:.2f}")
    expect(page.locator("#tally")).to_contain_text("1 out of specification")


def test_a_refusal_is_in_the_plants_time_and_keeps_what_was_typed(page):
    signed_in(page, "chemist")
    save_result(page, "2026-03-02T00:30", 112).to_contain_text("outside the range")
    save_result(page, "2026-03-09T08:30", 11.2).to_contain_text("9 Mar 08:30 is in the future")
    expect(page.locator("#lab [name=value]")).to_have_value("11.2")
    page.locator("#lab [name=sampled_at]").fill("2025-10-26T02:30")
    for label, sent in (("The first 02:30, UTC+02:00", "00:30"), ("The second 02:30, UTC+01:00", "01:30")):
        page.locator("#lab select:visible").select_option(label=label)
        with page.expect_request(lambda request: request.method == "POST") as request:
            press(page, "Save the result")
        assert request.value.post_data_json["sampled_at"] == f"2025-10-26T{sent}:00.000Z"
        expect(page.locator("#lab output")).to_contain_text("around 26 Oct 02:30")


def test_a_change_that_gets_no_answer_says_so_and_is_sent_once(page):
    signed_in(page, "chemist")
    held = []
    page.route("**/lab", lambda route: held.append(route))
    save_result(page, "2026-03-02T00:10", 11.2).to_have_text("Sending…")
    page.keyboard.press("Enter")
    press(page, "Save the result")
    held[0].abort()
    expect(page.locator("#lab output")).to_contain_text("may or may not have been made")
    expect(page.locator("#lab [name=value]")).to_have_value("11.2")
    assert len(held) == 1


def test_a_meter_goes_out_of_service_and_back_and_is_not_drawn_meanwhile(page, plant):
    signed_in(page, TOKEN)
    press(page, "Take out of service")
    page.keyboard.press("Escape")
    press(page, "Take out of service")
    assert agree(page).startswith("Take 精煤灰分 out of service?")
    expect(page.locator("#outage output")).to_have_text("精煤灰分 is out of service.")
    plant.advance(8, clean_ash=lambda old: old + 5)
    expect(page.locator(".reasons")).to_contain_text("精煤灰分 is out of service")
    page.locator(".card .trend").focus()
    expect(page.locator("text.now")).to_have_text(plant.clock())
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text(
        re.compile(r"Out of service: 精煤灰分 \(since.*Measured —")
    )
    assert plant.http.get("/v1/sensors/ash/history").json()["rows"][-1]["reading"] is None
    press(page, "Put back in service")
    agree(page)
    expect(page.locator("#audit tbody td:nth-child(3)").first).to_have_text("Back in service")
    assert len(plant.http.get("/v1/audit?action=maintenance").json()["entries"]) == 2


def test_a_recalibration_and_an_exclusion_are_marked_and_withdrawn(page, plant):
    signed_in(page, TOKEN)
    marks, exclusion = page.locator("#upkeep tbody tr"), page.locator("#exclusion")
    press(page, "Mark a recalibration")
    agree(page)
    expect(marks.first).to_contain_text("Recalibrated: 精煤灰分")
    exclusion.locator("[name=rebuild]").uncheck()
    for first, last, said in ((50, 60, "is before the start"), (60, 50, "Excluded.")):
        exclusion.locator("[name=start]").fill(plant.local(first))
        exclusion.locator("[name=end]").fill(plant.local(last))
        press(page, "Exclude the period")
        agree(page)
        expect(exclusion.locator("output")).to_contain_text(said)
    expect(page.locator("#happened")).to_contain_text("Excluded from learning")
    assert page.locator("path.events").get_attribute("d")
    for kind in ("Excluded from learning", "Recalibrated"):
        press(marks.filter(has_text=kind), "Withdraw")
        agree(page)
        expect(page.locator("#audit")).to_contain_text(f"Withdrawn: {kind}")
        expect(marks.filter(has_text=kind)).to_have_count(0)


def test_a_model_is_rolled_back_and_pinned_and_each_leaves_a_row(browser, trained, readings):
    with Served(write_config(trained)) as served, opened(browser, f"{served.url}/#ash") as page:
        signed_in(page, TOKEN)
        models, minutes = page.locator("#models"), itertools.count(1440, 10)
        press(models, "Rebuild")
        agree(page)
        expect(models).to_contain_text("A model is being trained")

        def rebuilt():
            served.push(rows(readings, first := next(minutes), first + 10))
            return served.forecast()["model_version"] == 2

        wait_for(rebuilt)
        page.reload()
        for action, row in (
            ("Pin", "Pinned2"),
            ("Unpin", "Unpinned2"),
            ("Roll back", "Rolled back by hand1"),
        ):
            press(models, action)
            agree(page)
            expect(models.locator(".jobs tbody tr").first).to_contain_text(f"{row}By SOFTGAUGE_TOKEN")
        assert served.http.get("/v1/sensors/ash/models").json()["serving"] == 1


# Screens, tabs and languages


def test_a_wall_display_is_filled_by_the_sensor(browser, plant):
    with plant.page(browser, viewport={"width": 1920, "height": 1080}) as page:
        box = page.locator(".card").bounding_box()
        assert box["height"] > 0.85 * 1080
        assert box["y"] + box["height"] <= 1080
        expect(page.locator("form:visible")).to_have_count(0)


def test_a_phone_keeps_its_readout_and_needs_no_sideways_scrolling(browser, plant):
    with plant.page(browser, TOKEN, **PHONE) as page:
        expect(page.locator("path.input")).to_have_count(2)
        page.locator(".card .trend").tap()
        expect(page.locator(".readout")).to_contain_text("Measured")
        overflow = """Math.max(...[...document.querySelectorAll("body, .scroll")]
            .map((node) => node.scrollWidth - node.clientWidth))"""
        for width in (390, 768, 1024):
            page.set_viewport_size({"width": width, "height": 900})
            wait_for(lambda: page.evaluate(overflow) == 0, timeout=20)


def test_eight_tabs_share_one_stream(browser, plant):
    with opened(browser, plant.url) as first:
        first.locator("[name=keep]").check()
        signed_in(first, "reader")
        tabs = [first, *(first.context.new_page() for _ in range(7))]
        for tab in tabs[1:]:
            tab.goto(plant.url)
            expect(tab.locator(".badge")).not_to_be_empty()
        wait_for(lambda: re.search(r"subscribers 1(\.0)?\n", plant.http.get("/metrics").text))
        tabs.pop(0).close()
        plant.advance(1)
        for tab in tabs:
            expect(tab.locator("#clock")).to_have_text(f"{plant.clock()}:00")


def test_a_browser_without_shared_workers_has_a_stream_of_its_own(page, plant):
    page.add_init_script("delete window.SharedWorker")
    page.reload()
    expect(page.locator(".badge")).not_to_be_empty()
    forecast = plant.advance(1)
    expect(page.locator(".value")).to_have_text(f"{forecast['value']:.2f}")
    assert len(page.workers) == 1


def test_a_reload_of_the_config_shows_a_new_label(page, plant):
    plant.config.write_bytes(plant.config.read_bytes().replace(b"Washery 1", b"Washery one"))
    plant.http.post("/v1/config/reload").raise_for_status()
    expect(page.locator(".name")).to_have_text("Washery one")
    expect(page.locator(".badge")).to_have_text("Quality good")


def test_the_page_and_its_reasons_come_in_chinese(browser, plant):
    plant.advance(1, clean_ash=np.nan)
    with plant.page(browser, "chemist", locale="zh-CN") as page:
        expect(page.locator(".reasons")).to_contain_text("精煤灰分的状态为坏值")
        expect(page.locator("#translated")).to_contain_text("语言模型")
        save_result(page, "2026-03-09T08:30", 11.2).to_contain_text("3月9日 08:30 尚未到来")
        press(page, "English")
        expect(page.locator(".name")).to_contain_text("Washery")
        expect(page.locator(".reasons")).to_contain_text("reports a bad status")


def test_the_ticks_find_midnight_on_both_sides_of_a_clock_change(browser, plant):
    span = [START + 27 * DAY - 90 * MINUTE, START + 30 * DAY]  # Berlin's clocks go forward on 29 March
    with plant.page(browser) as page:
        ticks = page.evaluate("async ([a, b]) => (await import('./static/axes.js')).timeTicks(a, b, 4)", span)
    assert [label for _, label in ticks] == ["28 Mar", "29 Mar", "30 Mar", "31 Mar"]
    assert (np.diff([time for time, _ in ticks]) / DAY * 24).tolist() == [24, 23, 24]


def test_the_api_browser_shows_an_answers_fields_and_tries_a_call(browser, plant):
    paths = plant.http.get("/openapi.json").json()["paths"]
    with plant.page(browser) as page:
        page.get_by_role("link", name="API").press("Enter")
        expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
        press(page, "Authorize")
        page.locator(".auth-container input").fill("reader")
        page.keyboard.press("Enter")
        press(page, "Close")
        call = page.locator(".opblock", has=page.locator("[data-path='/v1/plant']"))
        call.locator(".opblock-summary-control").press("Enter")
        expect(call).to_contain_text("storage_fault")
        press(call, "Try it out")
        press(call, "Execute")
        expect(call.locator(".live-responses-table")).to_contain_text("Europe/Berlin")
    assert "default-src 'none'" in plant.http.get("/").headers["content-security-policy"]
    assert plant.http.get("/static/..%2Fpage.py").status_code == 404


# This one leaves the sensor at another level, and so comes last.
def test_a_doubted_level_is_accepted(page, plant):
    signed_in(page, TOKEN)
    expect(page.locator("#accept button")).to_be_hidden()
    shifted = {"clean_ash": lambda old: old + 1.5}
    wait_for(lambda: "inconsistent:clean_ash" in plant.advance(10, **shifted)["reasons"])
    press(page, "Accept this level")
    agree(page)
    expect(page.locator("#accept output")).to_contain_text("Accepted")
    assert "inconsistent:clean_ash" not in plant.advance(1, **shifted)["reasons"]
    expect(page.locator("#accept button")).to_be_hidden()
