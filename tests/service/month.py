"""A state folder with as many days of service as wanted. Its forecasts are made up, so that this is quick."""

import numpy as np

from softgauge.config import load_config
from softgauge.engine.lab.results import LabResult
from softgauge.forecast import Advice, Forecast
from softgauge.store import Store
from softgauge.store.audit import Entry
from tests.service.harness import KNOWN_LOOP, MINUTE, START, store_history, timed, write_config

STEPS = 16
DOWN, STALE, STOPPED = range(500, 560), range(700, 720), range(1350, 1440)


def served_for(folder, days):
    """The loop is in automatic on odd days, when the ash scatters by 0.1, against 0.3. Give the config."""
    minutes, random = np.arange(days * 1440), np.random.default_rng(0)
    path = write_config(folder, more=f'spec = [10.3, 11.4]\n{KNOWN_LOOP}mode = "auto"\n[tags.auto]')
    auto, stopped = minutes // 1440 % 2, np.isin(minutes % 1440, STOPPED)
    ash = 10.9 + np.where(auto, 0.1, 0.3) * random.normal(size=len(minutes))
    values = {"clean_ash": ash, "feed_rate": np.where(stopped, 0.0, 600), "auto": auto * 1.0}
    values |= {
        tag: random.normal(usual, usual / 100, len(ash))
        for tag, usual in (("density", 1.45), ("raw_ash", 25))
    }
    store_history(path, timed(values))
    said = np.roll(ash, -STEPS) + 0.05 * random.normal(size=len(ash))

    def forecast(minute):
        head = ("ash", START + minute * MINUTE, MINUTE, STEPS)
        if stopped[minute]:
            return Forecast(*head, "bad", ("stopped:feed_rate",), 1 + minute // 1440)
        quality = ("uncertain", ("stale:raw_ash",)) if minute in STALE else ("good", ())
        row = (said[minute] + np.array([0, -0.08, 0.08])).tolist()
        members = {f"member {k}": {"value": row[0], "weight": 0.125} for k in range(8)}
        more = {
            "path": np.tile(row, (STEPS, 1)),
            "members": members,
            "advice": Advice("density", 1.45, False),
        }
        return Forecast(*head, *quality, 1 + minute // 1440, *row, **more, spec=(10.3, 11.4))

    with Store(load_config(path).service.state_dir) as store, store.transaction():
        store.forecasts.add([forecast(minute) for minute in minutes.tolist() if minute not in DOWN])
        for minute in range(100, len(ash), 480):
            time = START + minute * MINUTE
            store.add_lab_results("clean_ash", [LabResult(time, time, time + 60 * MINUTE, ash[minute] + 0.2)])
            store.audit.add(Entry(time, "softgauge", "training", "ash", {"outcome": "refused", "why": ""}))
        store.audit.add(Entry(START + MINUTE, "<b>shift", "pin", "ash", {"version": 1}))
    return path
