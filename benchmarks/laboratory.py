"""Inferential sensors and the meter's check.

python -m benchmarks.laboratory sets|loop|meter|cost

`sets` needs the laboratory data sets. Times are CPU time.
"""

import logging
import re
import sys
import tempfile
import time
import tomllib

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import softgauge
from softgauge.config import Config
from softgauge.engine.lab.results import LabResult
from softgauge.engine.sensor import Sensor
from softgauge.engine.training.trainer import in_process
from softgauge.simulator import as_series
from softgauge_models.laboratory.meter_check import check_meter
from tests.sampled import steered, trimmed
from tests.service.harness import HOUR, MINUTE, START
from tests.support import DATA

SLIPS = 0.02


def table(headings, rows):
    print(f"| {' | '.join(headings)} |\n|{' --- |' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def at_samples(config, history, lab, start):
    """Give each result's estimate and interval, and the seconds that the backtest and its report took."""
    began, result = time.process_time(), softgauge.run_backtest(config, history, start, lab=lab)
    with tempfile.TemporaryDirectory() as folder:
        result.write(folder)
    seconds, (sensor,) = time.process_time() - began, config.sensors.values()
    issued = result.forecasts.query("step == 0").set_index("issued_at")[["value", "lower", "upper"]]
    period = pd.Timedelta(sensor.period, "ms")
    last = lab["sampled_until"].fillna(lab["sampled_at"]).dt.ceil(period)
    first = (lab["sampled_at"].dt.floor(period) + period).clip(upper=last)
    return pd.DataFrame([issued[a:b].mean() for a, b in zip(first, last, strict=True)]), seconds


def one_set(folder):
    """A sample with no estimate is scored as the last result. Slips meet no range that would refuse them."""
    text = re.sub(r"range = \[.*?\]", "", (folder / "plant.toml").read_text())
    config, lab = Config.model_validate(tomllib.loads(text)), pd.read_csv(folder / "lab.csv")
    lab = lab.assign(**{name: pd.to_datetime(lab[name], utc=True) for name in lab.columns[:3]})
    start = pd.Timestamp(re.search(r"Score from: (\S+)", (folder / "SOURCE.md").read_text())[1], tz="UTC")
    history, scored = softgauge.read_history(folder / "history.csv", config), lab["sampled_at"] >= start
    last = lab["value"].to_numpy()[lab["reported_at"].searchsorted(lab["sampled_at"], "right") - 1]
    random = np.random.default_rng(0)
    slipped = np.isin(lab.index, random.choice(len(lab), round(SLIPS * len(lab)), replace=False))
    spoiled = lab.assign(value=lab["value"] * np.where(slipped, random.choice([0.1, 10], len(lab)), 1))
    (ours, seconds), (worse, _) = (at_samples(config, history, each, start) for each in (lab, spoiled))
    errors, others = ((each["value"].fillna(pd.Series(last)) - lab["value"]).abs() for each in (ours, worse))
    peers, answered = pd.read_csv(folder / "peers.csv", index_col="peer")["mae"], ours["value"].notna()
    truth = pd.read_csv(path).iloc[:, -1] if (path := folder / "truth.csv").exists() else np.nan
    return [
        *(
            errors[scored].mean() / peers[peer]
            for peer in ("hold last", "PLS + tuned bias", "Kalman + hold last")
        ),
        answered[scored].mean(),
        lab["value"].between(ours["lower"], ours["upper"])[scored & answered].mean(),
        others[scored & ~slipped].mean() / errors[scored & ~slipped].mean(),
        (ours["value"] - truth).abs()[scored].mean(),
        seconds,
    ]


def sets():
    logging.disable()
    folders = sorted(path.parent for path in (DATA / "labs").glob("*/plant.toml"))
    one_set(folders[0])  # so that no set pays for compiling
    found = pd.DataFrame([one_set(folder) for folder in folders], [folder.name for folder in folders])
    found.loc["geometric mean"] = np.exp(np.log(found.iloc[:, :6]).mean())
    digits = (2, 2, 3, 3, 2, 2, 3, 1)
    table(
        [
            "set",
            "over last result",
            "over PLS",
            "over Kalman",
            "answered",
            "coverage",
            "with slips",
            "from truth",
            "seconds",
        ],
        (
            [name, *("" if np.isnan(x) else f"{x:.{n}f}" for x, n in zip(row, digits, strict=True))]
            for name, row in found.iterrows()
        ),
    )


def loop():
    """Four days under an operator, and then ten that are scored."""
    seeds, days, skip = range(10, 15), 14, 4
    trims = np.array([[trimmed(seed, days, bold, skip) for seed in seeds] for bold in (0.2, 0.4, 0.6, 0.8)])
    operator = trims[trims.mean(axis=1).argmin()]

    def row(name, found):
        ratios = np.array(found) / operator
        return (
            name,
            f"{np.mean(found):.3f}",
            f"{ratios.mean():.2f} ({ratios.min():.2f} to {ratios.max():.2f})",
        )

    cases = {
        "advice, with gain, dead time and lag given": ('gain = 28\ndead_time = "16min"\nlag = "1min"', False),
        "advice, with the gain given": ("gain = 28", False),
        "advice, with nothing given, after a step test": ("", True),
        "advice, with nothing given and no step test": ("", False),
    }
    runs = (
        row(name, [steered(seed, days, text, skip, test)[0] for seed in seeds])
        for name, (text, test) in cases.items()
    )
    table(
        ["who steers", "RMS deviation, % ash", "over the operator's"], [row("an operator", operator), *runs]
    )


def meter():
    """Two-hourly results with noise of 0.2, on a meter that reads 11. Each comes an hour after its sample."""
    random, since = np.random.default_rng(0), (np.arange(400) - 199).clip(0)

    def checked(fault, count=400, gain=None):
        return check_meter(random.normal(fault, 0.2, count), np.full(count, 1.1), gain, None)

    def flagged_after(fault):
        return np.median([since[200 + checked(fault).drifted[200:].argmax()] for _ in range(500)])

    years, fixed = [checked(0, 4380) for _ in range(100)], checked(0, 43_800, 0.3)
    biases = np.array([each.bias for each in years])
    rows = {
        "Hours to flag a step of 0.5, median": f"{2 * flagged_after(0.5 * (since > 0)):.0f}",
        "Size at which a drift of 0.1 a day is flagged, median": f"{flagged_after(since / 120) / 120:.2f}",
        "False alarms a year": f"{np.mean([(np.diff(each.drifted * 1) > 0).sum() for each in years]):.2f}",
        "RMS that the bias adds to a sound meter": f"{np.sqrt(np.mean(biases**2)):.3f}",
        "The same with `lab.gain = 0.3`": f"{np.sqrt(np.mean(fixed.bias**2)):.3f}",
    }
    table(["", "measured"], rows.items())


def cost():
    """From a result's arrival to the next estimate, less what a row costs without one. Rows are minutes."""
    rows, random, results = [], np.random.default_rng(0), 300
    for inputs in (2, 2, 6, 16, 32):
        tags = [f"x{number}" for number in range(inputs)]
        sensor = {"model": "inferential", "target": "y", "inputs": tags}
        tables = {
            "plant": {"timezone": "UTC"},
            "tags": {tag: {} for tag in ("y", *tags)},
            "sensors": {"y": sensor},
        }
        config, minutes = Config.model_validate(tables), 60 * results + 60
        moves = lfilter([0.3], [1, -0.95], random.normal(size=(inputs, minutes)))
        values = random.normal(20 + np.roll(moves[0], 16) - np.roll(moves[1], 5), 0.3)
        engine, spent = Sensor(config, "y", in_process(config)), []
        readings = as_series(dict(zip(tags, moves, strict=True)), START + (minutes - 1) * MINUTE)

        def step(events, until, engine=engine, readings=readings):
            engine.add_series(
                {tag: each.between(engine.closed_at or 0, until) for tag, each in readings.items()}
            )
            began = time.process_time()
            engine.add_lab_results(events)
            list(engine.advance(until))
            return 1000 * (time.process_time() - began)

        for hour in range(1, results):
            taken = START + hour * HOUR
            step([], now := taken + 30 * MINUTE)
            result = LabResult(taken, taken, now + 2 * MINUTE, values[60 * hour])
            spent.append((step([], now + MINUTE), step([result], now + 2 * MINUTE)))
        corrected = step([LabResult(START + HOUR, START + HOUR, now + 3 * MINUTE, 20.0)], now + 3 * MINUTE)
        row, both = np.mean(spent[20:], axis=0)
        rows.append((str(inputs), f"{row:.2f}", f"{both - row:.1f}", f"{corrected:,.0f}"))
    table(["inputs", "a row, ms", "a result, ms", f"correcting the first of {results}, ms"], rows[1:])


if __name__ == "__main__":
    {"sets": sets, "loop": loop, "meter": meter, "cost": cost}[sys.argv[1]]()
