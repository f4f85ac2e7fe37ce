"""Time a sensor's trend in Chromium, from the click on a span until the frame that shows it.

python -m benchmarks.page [TRIES]

The state holds a simulated month of minute readings of four tags. Its stored forecasts are made up from
those readings, with 150 short spells that are not good, since only their number matters here.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from benchmarks.markdown import table
from softgauge.config import load_config
from softgauge.forecast import Advice, Forecast
from softgauge.store import Store
from tests.end_to_end.browser import chromium, opened
from tests.service.harness import KNOWN_LOOP, MINUTE, Served, store_history, timed, washery, write_config

MINUTES, SPELLS = 30 * 1440, 150
DRAW = """async (button) => {
    const start = performance.now(), frame = () => new Promise(requestAnimationFrame);
    button.click();
    while (!document.querySelector("path.reading").getAttribute("d")) await frame();
    await frame();
    await frame();
    const call = performance.getEntriesByType("resource").findLast((each) => each.name.includes("/trend?"));
    return [performance.now() - start, call.duration, call.encodedBodySize];
}"""


def store_month(config):
    readings = timed(washery(MINUTES))
    store_history(config, readings)
    doubted = np.arange(MINUTES) % (MINUTES // SPELLS) // 3 == 1
    ash, forecasts = readings["clean_ash"], []
    for time, value, doubt in zip(ash.time.tolist(), ash.value.tolist(), doubted, strict=True):
        verdict = ("uncertain", ("stale:density",)) if doubt else ("good", ())
        advice = None if doubt else Advice("density", 1.45 + (11 - value) / 100, False)
        forecasts.append(
            Forecast("ash", time, MINUTE, 16, *verdict, 0, value, value - 0.2, value + 0.2, advice=advice)
        )
    with Store(load_config(config).service.state_dir) as store:
        store.forecasts.add(forecasts)


def main(tries=5):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(Path(folder), more=f'train_after = "90d"\n{KNOWN_LOOP}')
        store_month(config)
        wall = {"viewport": {"width": 1920, "height": 1080}}
        with (
            Served(config) as served,
            chromium() as browser,
            opened(browser, f"{served.url}/#ash", **wall) as page,
        ):
            expect(page.locator("path.input")).to_have_count(2)
            for span in ("2 h", "1 d", "7 d", "30 d"):
                button = page.get_by_role("button", name=span, exact=True)
                drawn, call, size = zip(*(button.evaluate(DRAW) for _ in range(tries)), strict=True)
                spells = page.locator("path.spell.uncertain").get_attribute("d").count("M")
                times = (statistics.median(drawn), max(drawn), statistics.median(call))
                rows.append(
                    [span, *(f"{each:.0f} ms" for each in times), f"{size[0] / 1000:.0f} kB", str(spells)]
                )
    table(["span", "drawn in", "slowest", "of which the call", "answer", "spells drawn"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
