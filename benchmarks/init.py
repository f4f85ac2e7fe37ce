"""`softgauge init` on each shared plant with ten decoy tags added, against the config that comes with it.

python -m benchmarks.init [PLANT... | speed]

Both configs are backtested from the time that `init` prints, at the given config's horizon, and scored on the
same origins against the raw readings. Both fine-tune once in 1,000 periods.
`speed` times 50 tags for a month.
"""

import contextlib
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import softgauge
from benchmarks.markdown import table
from softgauge.simulator import Washery, operate
from softgauge_connectors.times import format_duration
from tests.service.exports import run, save_export
from tests.support import DATA


def with_decoys(frame, target, inputs):
    """Add four kinds of noise, three copies of inputs, and three signals that follow the target."""
    random, count, meter = np.random.default_rng(0), len(frame), frame[target]
    white = pd.DataFrame(random.normal(size=(count, 10)), frame.index)
    decoys = [white[0], white[1].cumsum(), white[2].ewm(alpha=0.02).mean(), (white[3] > 2.5).cumsum() % 7]
    for k, noise in enumerate((0, 0.02, 0.3)):
        signal = frame[inputs[k % len(inputs)]]
        decoys.append(3 * signal + 1 + 3 * noise * signal.std() * white[4 + k])
    followers = (meter.shift(3), meter.shift(20).ewm(alpha=0.2).mean(), meter.shift(90))
    decoys += [each + 0.05 * meter.std() * white[7 + k] for k, each in enumerate(followers)]
    return frame.assign(**{f"decoy{k}": each for k, each in enumerate(decoys)})


def forecasts(config, export, start):
    """Give the forecast at the full horizon by its time of issue."""
    ((name, sensor),) = config.sensors.items()
    rarely = sensor.model_copy(update={"fine_tune_every": 1000 * sensor.period})
    config = config.model_copy(update={"sensors": {name: rarely}})
    issued = softgauge.run_backtest(config, softgauge.read_history(export, config), start).forecasts
    return issued[issued["step"] == sensor.steps].set_index("issued_at")["value"].tz_localize(None)


def compare(folder, scratch):
    given = softgauge.load_config(folder / "plant.toml")
    (sensor,) = given.sensors.values()
    frame = pd.read_csv(folder / "history.csv", index_col=0, parse_dates=True)
    export, path = scratch / f"{folder.name}.csv", scratch / f"{folder.name}.toml"
    with_decoys(frame, sensor.target, sensor.inputs).to_csv(export)
    options = ["--target", sensor.target, "--horizon", format_duration(sensor.horizon), "--timezone", "UTC"]
    said = run("init", export, *options, "--out", path).stdout
    print(said, file=sys.stderr)
    start, proposed = re.search(r"--from (\S+)", said)[1], softgauge.load_config(path)
    ours, theirs = (forecasts(config, export, start) for config in (proposed, given))
    meter = frame[sensor.target].where(frame[sensor.target].between(*given.tags[sensor.target].bounds))
    origins = theirs.dropna().index.intersection(ours.index)
    truth = meter.reindex(origins + pd.Timedelta(milliseconds=sensor.horizon)).to_numpy()
    # Where the proposed sensor is silent, it is given the last reading.
    ours = ours[origins].fillna(meter.ffill().reindex(origins))
    errors = [np.nanmean(abs(each.to_numpy() - truth)) for each in (ours, theirs[origins])]
    (chosen,) = proposed.sensors.values()
    decoys = sum(tag.startswith("decoy") for tag in chosen.inputs)
    row = [folder.name, format_duration(chosen.period), f"{len(chosen.inputs)} / {len(sensor.inputs)}"]
    return [*row, str(decoys), f"{errors[0] / errors[1]:.3f}"]


def speed(scratch):
    values, random = operate(Washery(3), 43_200), np.random.default_rng(0)
    values |= {f"other{k}": random.normal(size=43_200).cumsum().round(3) for k in range(50 - len(values))}
    export, started = save_export(scratch / "month.csv", values), time.process_time()
    print(run("init", export, "--timezone", "UTC", "--out", scratch / "plant.toml").stdout, file=sys.stderr)
    print(f"50 tags for a month of minutes: {time.process_time() - started:.0f} s of one core")


def main(names):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        if names == ["speed"]:
            return speed(Path(scratch))
        folders = [DATA / "plants" / name for name in names] or sorted((DATA / "plants").glob("*/"))
        titles = ["plant", "period", "inputs chosen / given", "decoys taken", "MAE over the given config's"]
        return table(titles, (compare(folder, Path(scratch)) for folder in folders))


if __name__ == "__main__":
    main(sys.argv[1:])
