"""The simulated plant under the service, scraped by a real Prometheus and watched in a browser."""

import json
import re
import subprocess
import sys
import time

import httpx
import pytest
from playwright.sync_api import expect

from tests.end_to_end import stack
from tests.end_to_end.browser import chromium, opened, points, sign_in
from tests.end_to_end.stack import DEPLOY, SECRETS
from tests.service.harness import write_config
from tests.support import program, wait_for

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]

READER = {"Authorization": f"Bearer {SECRETS['SOFTGAUGE_READ_TOKEN']}"}
ONLY_IN_DOUBT = "softgauge_last_trusted_input"
DASHBOARDS = {path.stem: json.loads(path.read_bytes()) for path in DEPLOY.glob("grafana/dashboards/*.json")}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with stack.stack(tmp_path_factory.mktemp("stack")) as site:
        yield site


def ask(site, call, **parameters):
    answer = httpx.get(f"{site.prometheus}/api/v1/{call}", params=parameters).json()
    assert answer["status"] == "success", (parameters, answer)
    return answer["data"]


def variables(site, dashboard):
    """Resolve each variable in turn to its first value, as Grafana does when it opens a dashboard."""
    values = {"__rate_interval": "20s"}
    for variable in dashboard["templating"]["list"]:
        selector, label = re.fullmatch(
            r"label_values\((.+), (\w+)\)", filled(variable["query"], values)
        ).groups()
        values[variable["name"]] = wait_for(
            lambda label=label, selector=selector: ask(site, f"label/{label}/values", **{"match[]": selector})
        )[0]
    return values


def filled(text, values):
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], text)


def series(site, target, values):
    query, now = filled(target["expr"], values), time.time()
    if target["instant"]:
        return ask(site, "query", query=query)["result"]
    return ask(site, "query_range", query=query, start=now - 120, end=now + 600, step=1)["result"]


@pytest.mark.parametrize("name", ["operators", "engineers"])
def test_every_panels_query_finds_data(site, name):
    values = variables(site, DASHBOARDS[name])
    targets = [target for panel in DASHBOARDS[name]["panels"] for target in panel.get("targets", ())]
    assert len(targets) > 15
    for target in targets:
        if ONLY_IN_DOUBT in target["expr"]:
            assert not series(site, target, values)
            continue
        found = wait_for(lambda target=target: series(site, target, values))
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) - {"tag"} <= found[0]["metric"].keys()


def test_the_forecast_is_drawn_a_horizon_ahead_and_no_line_runs_on(site):
    dashboard = DASHBOARDS["operators"]
    values, lines = variables(site, dashboard), dashboard["panels"][-1]["targets"]
    assert values["underflow_horizon"] == "30s"

    def lead(legend):
        found = series(site, next(line for line in lines if line["legendFormat"] == legend), values)
        return found[0]["values"][-1][0] - time.time() if found else -1

    assert wait_for(lambda: (ahead := lead("Forecast")) > 30 and ahead) <= 30 + 21
    assert 0 < wait_for(lambda: (ahead := lead("Measured")) > 0 and ahead) <= 21


def test_promtool_accepts_a_scrape_and_every_rule_evaluates(site):
    scraped = httpx.get(f"{site.url}/metrics", headers=READER).content
    subprocess.run([program("promtool"), "check", "metrics"], input=scraped, check=True)
    wait_for(lambda: ask(site, "query", query="count(softgauge_sensor_info) == 2")["result"])
    wait_for(
        lambda: {r["health"] for group in ask(site, "rules")["groups"] for r in group["rules"]} == {"ok"}
    )


def test_the_images_health_check_tells_a_service_from_none(site, tmp_path):
    check = [sys.executable, DEPLOY / "image" / "healthcheck.py"]
    assert subprocess.run([*check, site.folder / "plant.toml"], check=False).returncode == 0
    assert subprocess.run([*check, write_config(tmp_path)], check=False).returncode == 1


def test_the_page_follows_both_sensors(site):
    with chromium() as browser, opened(browser, site.url) as page:
        expect(page.locator("#sign-in")).to_be_visible()
        sign_in(page, SECRETS["SOFTGAUGE_READ_TOKEN"])
        expect(page.locator(".card .value")).to_have_text([re.compile(r"^\d\d?\.\d\d$")] * 2)
        caption = page.locator(".caption").first
        expect(caption).not_to_have_text(caption.text_content())
        wait_for(lambda: [points(path) for path in page.locator("path.ahead").all()] == [16, 30])
        expect(page.locator("#faults")).to_be_hidden()
