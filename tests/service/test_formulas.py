"""Tags that a formula computes, and limits that follow tags."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge.config import load_config
from softgauge.config.formula import parse_formula
from softgauge.engine.intake.intake import Intake
from softgauge.engine.intake.whole import check_whole
from softgauge.reasons import Reason
from softgauge.store.succession import trained_for
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading
from tests.service.exports import run, save_export
from tests.service.harness import MINUTE, START, TAGS, Served, rows, timed, washery, write_config
from tests.service.live_plant import edit, running

PLANT = """
[plant]
timezone = "UTC"

[tags]
flow = {}
"conc 1" = { max_age = "10min" }
other = {}
solids = { formula = "flow * 'conc 1' / 100" }
ratio = { formula = "solids / other", range = [0, 500] }

[sensors.ratio]
model = "de-lstm"
target = "ratio"
inputs = ["solids"]
horizon = "5min"
"""


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "plant.toml").write_text(PLANT)
    return path


@pytest.fixture
def values():
    random = np.random.default_rng(0)
    return {
        tag: mean + random.normal(size=600) for tag, mean in (("flow", 300), ("conc 1", 40), ("other", 20))
    }


def checked(path, readings):
    return check_whole(load_config(path), "ratio", readings, START + 599 * MINUTE)


ARITHMETIC = st.recursive(
    st.sampled_from(["a", "b", "2.0", "0.5", "0.0"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner),
        st.builds("{} - {}".format, inner, inner),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner),
        st.builds("-abs({})".format, inner),
    ),
    max_leaves=8,
)


@given(ARITHMETIC)
def test_a_formula_gives_what_python_would_and_nan_after_a_division_by_zero(text):
    try:
        expected = eval(text := f"a + {text}", {"a": 3.0, "b": -7.0})
    except ZeroDivisionError:
        expected = np.nan
    worked_out = parse_formula(text).evaluate({"a": np.array([3.0]), "b": np.array([-7.0])})
    assert worked_out[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("flwo * 2", "tags.ratio.formula: 'flwo' is not defined"),
        ("ratio + 1", "cycle, ratio -> ratio"),
        ("flow.real", "may hold only"),
        ("flow ^ 2", "may hold only"),
        ("[flow][0]", "may hold only"),
        ("print(flow)", "no function 'print'"),
        ("sqrt(flow, 2)", "takes one value"),
        ("(flow", "is not arithmetic"),
        ("9 ** 9 ** 9", "names no tag"),
        ("flow + " * 100 + "1", "over 500 characters"),
    ],
)
def test_a_bad_formula_gets_one_line(path, formula, message):
    with pytest.raises(InputError, match=message) as raised:
        edit(path, "solids / other", formula)
    assert "\n" not in str(raised.value)


def test_a_computed_tag_has_its_value_or_its_ingredients_fault(path, values):
    expected = values["flow"] * values["conc 1"] / 100 / values["other"]
    values["other"][[200, 210]], values["flow"][220], values["conc 1"][400:] = (0, 1e-3), np.nan, 40
    block = checked(path, timed(values))
    assert block.table[:200, 0] == pytest.approx(expected[:200])
    faults = [Reason.BAD_STATUS, Reason.OUT_OF_RANGE, Reason.BAD_STATUS, Reason.FROZEN]
    assert block.faults[[200, 210, 220, 599], 0].tolist() == faults
    assert np.isnan(block.table[[200, 210, 220, 599], 0]).all()
    assert not block.fresh[[200, 210, 220, 599]].any()


def test_a_computed_target_is_measured_as_seldom_as_its_slowest_meter_in_any_block_size(path, values):
    readings = timed(values) | timed({"conc 1": values["conc 1"][::5]}, period=5 * MINUTE)
    whole, intake = checked(path, readings), Intake(load_config(path), "ratio", 512)
    assert np.flatnonzero(whole.fresh).tolist() == list(range(0, 600, 5))
    for tag, series in readings.items():
        intake.grid.add_series(intake.columns.index(tag), series)
    parts = [intake.close(START + minute * MINUTE) for minute in (0, 1, 7, 8, 599)]
    for field in ("table", "fresh", "age"):
        np.testing.assert_array_equal(
            np.concatenate([getattr(p, field) for p in parts]), getattr(whole, field)
        )


def test_a_model_outlives_a_respelled_formula_but_not_another_one(path):
    before = trained_for(load_config(path), "ratio", {})
    assert trained_for(edit(path, "/ 100", "/100.0"), "ratio", {}) == before
    assert trained_for(edit(path, "/100.0", "/ 10"), "ratio", {}) != before


def test_a_limit_follows_its_tag_and_keeps_the_model_and_forecasts_stay_in_range(trained):
    more = 'spec = [10, "top"]\n[tags.grade]\n[tags.top]\nformula = "grade + 0.5"'
    path, forecasts = write_config(trained, more=more), []
    edit(path, "[4, 20]", f"[4, {(highest := washery(2880)['clean_ash'][1440:1444].max())}]")
    with running(path) as plant:
        for minute, grade in enumerate((11.0, 11.0, 12.0, np.nan), 1440):
            given = {tag: washery(2880)[tag][minute] for tag in TAGS} | {"grade": grade}
            plant.push([Reading(tag, START + minute * MINUTE, value) for tag, value in given.items()])
            forecasts += plant.cycle()[-1:]
        stored = list(plant.store.forecasts.between("ash", START + 1439 * MINUTE))
    assert [each.spec for each in stored] == [(10, 11.5), (10, 11.5), (10, 12.5), (10, None)]
    assert forecasts[-1].model_version == 1
    assert max(each.path.max() for each in forecasts) == pytest.approx(highest, abs=1e-5)


@pytest.mark.full
def test_a_computed_target_is_backtested_against_another_config_and_served(tmp_path, readings):
    more = 'spec = [0, "top"]\n[tags.top]\nformula = "raw_ash * 1.5"\n[tags.twice]\nformula = "2 * clean_ash"'
    path, other = write_config(tmp_path, more=f'fine_tune_every = "1d"\n{more}'), tmp_path / "other.toml"
    edit(path, 'target = "clean_ash"', 'target = "twice"')
    other.write_text(path.read_text().replace('["density", "raw_ash"]', "[]"))
    export, out = save_export(tmp_path / "export.csv", washery(2880)), tmp_path / "out"
    said = run(
        "backtest", path, export, "--from", "2026-03-02T04:00", "--out", out, "--against", other
    ).stdout
    assert "ash: Yes" in said
    assert "other.toml: this config is better" in (out / "report.html").read_text("utf-8")
    with Served(path) as served:
        served.push(rows(readings, 0, 30))
        assert "has a formula" in served.push({"twice": readings["density"]}).json()["detail"]
        history, forecast = served.http.get("/v1/sensors/ash/history").json()["rows"], served.forecast()
        assert (
            f'softgauge_spec_high{{sensor="ash"}} {forecast["spec"][1]}' in served.http.get("/metrics").text
        )
    assert history[-1]["reading"] == pytest.approx(2 * washery(2880)["clean_ash"][29]) == forecast["measured"]
    assert forecast["spec"][1] == pytest.approx(1.5 * washery(2880)["raw_ash"][29])
