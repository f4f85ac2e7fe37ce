"""A trained sensor on the data clock, with tokens on, for the page's tests to drive minute by minute."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
from playwright.sync_api import expect

from tests.end_to_end.browser import opened, sign_in
from tests.service.harness import DAY, KNOWN_LOOP, MINUTE, START, Served, rows, store_history, write_config
from tests.support import wait_for

MARKUP = "<img src=x onerror=alert(1)>$&"
"""The plant's name, the unit of density, and the name of the tag that says whether the plant runs."""
TOKENS = {"SOFTGAUGE_READ_TOKEN": "reader", "LAB": "chemist"}
MORE = f"""
label = "Washery 1"
spec = ["low", "high"]
fine_tune_every = "10d"
{KNOWN_LOOP}
[tags.low]
max_age = "1d"
[tags.high]
max_age = "1d"
[tokens.laboratory]
secret = {{ env = "LAB" }}
scopes = ["lab"]
"""


class PagePlant(Served):
    """A month of readings is stored, and `advance` pushes the next minutes."""

    def __init__(self, folder, readings):
        config = write_config(folder, more=MORE)
        text = config.read_text().replace("[plant]", f'[plant]\nname = "{MARKUP}"').replace("g/cm3", MARKUP)
        text = text.replace("clean_ash = {", 'clean_ash = { label = "精煤灰分",')
        text = text.replace("feed_rate =", f'"{MARKUP}" =').replace('"feed_rate"', f'"{MARKUP}"')
        config.write_text(text, encoding="utf-8")
        self._readings = {MARKUP if tag == "feed_rate" else tag: series for tag, series in readings.items()}
        day, self.minute = rows(self._readings, 0, 1440), 1440
        store_history(config, day)
        for days in range(1, 30):
            store_history(
                config, {"clean_ash": replace(day["clean_ash"], time=day["clean_ash"].time - days * DAY)}
            )
        super().__init__(config, TOKENS)

    def advance(self, count, **values):
        """A value stands in for a tag's readings, a function changes them, and None leaves them out."""
        pushed = rows(self._readings, self.minute, self.minute + count)
        self.minute += count
        for tag, new in ({"low": 9, "high": 13} | values).items():
            old = pushed.pop(tag, pushed.get("raw_ash"))
            if new is not None:
                value = new(old.value) if callable(new) else np.full(count, new, float)
                pushed[tag] = replace(old, value=value, good=np.isfinite(value))
        self.push(pushed).raise_for_status()
        return self.forecast()

    def settle(self):
        return wait_for(lambda: (forecast := self.advance(20))["advice"] and forecast)

    def local(self, ago=0):
        """The plant's time of the newest row, or of one some minutes before, as a form takes it."""
        seconds = (START + (self.minute - 1 - ago) * MINUTE) / 1000
        return f"{datetime.fromtimestamp(seconds, ZoneInfo('Europe/Berlin')):%Y-%m-%dT%H:%M}"

    def clock(self, ago=0):
        return self.local(ago)[11:]

    @contextmanager
    def page(self, browser, token="reader", address="#ash", **options):
        with opened(browser, f"{self.url}/{address}", **options) as page:
            expect(page.locator("#sign-in")).to_be_visible()
            sign_in(page, token)
            expect(page.locator(".badge")).not_to_be_empty()
            yield page
