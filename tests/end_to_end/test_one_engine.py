"""The commands as a user runs them, and the promise that a backtest is what the service would have said."""

import numpy as np
import pandas as pd
import pytest

from softgauge.config import load_config
from softgauge.engine.replay import replay, trained_before
from softgauge.store import Store
from softgauge_connectors.reading import Series
from softgauge_connectors.times import iso
from tests.service.harness import MINUTE, START, Served, rows, softgauge, timed, washery, write_config


def write_csv(path, readings):
    times = [iso(time) for time in readings["clean_ash"].time.tolist()]
    pd.DataFrame({"time": times} | {tag: series.value for tag, series in readings.items()}).to_csv(
        path, index=False
    )
    return path


def succeeds(*arguments):
    done = softgauge(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_backtest_is_what_the_service_says_of_the_same_history(tmp_path):
    values = {tag: array.round(4) for tag, array in washery(2880).items()}
    values["feed_rate"][1500:1530] = values["clean_ash"][1500:1540] = values["raw_ash"][1700:1710] = 0
    values["clean_ash"][1650] += 3
    readings, path = rows(timed(values), 0, 1900), write_config(tmp_path)
    whole, before = (
        write_csv(tmp_path / "all.csv", readings),
        write_csv(tmp_path / "old.csv", rows(readings, 0, 1440)),
    )

    succeeds("backtest", path, whole, "--from", iso(START + 1440 * MINUTE), "--out", tmp_path / "out")
    succeeds("import", path, before)
    assert "ash: version 1" in succeeds("train", path)
    with Served(path) as served:
        for first, last in [
            *((minute, minute + 1) for minute in range(1440, 1660)),
            (1660, 1667),
            (1667, 1900),
        ]:
            assert served.push(rows(readings, first, last)).status_code == 200
    with Store(tmp_path / "state", write=False) as store:
        live = list(store.forecasts.between("ash", START + 1439 * MINUTE))

    table = pd.read_csv(tmp_path / "out/forecasts.csv")
    assert list(table)[:8] == [
        "sensor",
        "issued_at",
        "step",
        "value",
        "lower",
        "upper",
        "quality",
        "emd-lstm",
    ]
    origins = table[table.step == 16][["issued_at", "quality", "model_version"]].to_numpy().tolist()
    assert origins == [[iso(each.issued_at), each.quality, each.model_version] for each in live]
    assert {quality for _, quality, _ in origins} == {"good", "uncertain", "bad"}
    assert origins[-1][2] > 1
    paths = np.concatenate([each.path for each in live])
    np.testing.assert_allclose(table[["value", "lower", "upper"]].dropna(), paths, atol=5e-5, rtol=0)
    assert (tmp_path / "out/report.html").exists()


def test_a_wrong_config_is_one_line_and_no_traceback(tmp_path):
    path = write_config(tmp_path, more="horizn = 3")
    done = softgauge("serve", path)
    assert done.returncode == 1
    assert done.stderr == f"softgauge: {path}: sensors.ash: unknown key 'horizn'; did you mean 'horizon'?\n"


@pytest.mark.full
def test_a_chattering_pump_gives_no_wild_good_forecast(data):
    frame = pd.read_csv(data / "thickener/history.csv", index_col=0, parse_dates=True)[:"2019-05-02 06:00"]
    times = frame.index.as_unit("ms").asi8
    readings = {tag: Series(times, frame[tag].to_numpy(), np.ones(len(times), bool)) for tag in frame}
    start = pd.Timestamp("2019-05-01 22:00").value // 10**6
    sensor = trained_before(load_config(data / "thickener/plant.toml"), "underflow", readings, start)
    good = [each for issued in replay(sensor, readings) for each in issued if each.quality == "good"]
    assert len(good) > 100
    for each in good:
        now = frame.loc[pd.Timestamp(each.issued_at, unit="ms")]
        assert now.underflow_flow > 5
        assert np.abs(each.path[:, 0] - now.underflow_conc).max() < 6
