import json
import subprocess
import sys

import numpy as np
import pytest

from softgauge.commissioning.leads import find_leads
from softgauge.simulator import Washery, operate
from softgauge_connectors.errors import InputError
from tests.service.exports import run, save_export
from tests.service.harness import MINUTE, timed


@pytest.fixture
def export(tmp_path):
    """Ten minutes at zero, 40 at the top, a gap, a fault, and a ramp."""
    flow = [0] * 10 + [80] * 40 + [None] * 20 + ["Bad"] + list(range(11, 61))
    return save_export(tmp_path / "export.csv", {"[b]flow": flow, "dead": "I/O Timeout", "empty": None})


def test_json_gives_each_tags_figures(export):
    tags = json.loads(run("inspect", export, "--json").stdout)["tags"]
    assert tags["[b]flow"] == {
        "good": 100,
        "bad": 1,
        "first": "2026-03-01T00:00:00",
        "last": "2026-03-01T02:00:00",
        "mean": 49.75,
        "min": 0,
        "max": 80,
        "period": 60,
        "gaps": 1,
        "longest_gap": 21 * 60,
        "flat_stretches": 1,
        "longest_flat": 40 * 60,
        "at_zero": 0.1,
        "at_full_scale": 0.4,
    }
    assert (tags["dead"]["good"], tags["dead"]["bad"], tags["dead"]["mean"]) == (0, 121, None)
    assert (tags["empty"]["good"], tags["empty"]["first"]) == (0, None)


def test_times_carry_an_offset_when_the_zone_or_the_file_gives_one(export):
    def first(*options):
        return json.loads(run("inspect", export, "--json", *options).stdout)["tags"]["dead"]["first"]

    assert first("--timezone", "Asia/Shanghai") == "2026-03-01T00:00:00+08:00"
    export.write_text(export.read_text().replace(":00,", ":00-05:00,"))
    assert first() == "2026-03-01T00:00:00-05:00"


def test_the_table_keeps_names_and_numbers_whole(export):
    lines = [" ".join(line.split()) for line in run("inspect", export).stdout.splitlines()]
    assert "[b]flow 100 1 1min 1 21min 1 40min 0 49.75 80 10.0% 40.0%" in lines


def test_an_unknown_target_gets_the_nearest_name(export):
    with pytest.raises(InputError, match="did you mean 'dead'"):
        run("inspect", export, "--target", "daed")


def test_inspect_imports_neither_torch_nor_numba(export):
    command = [sys.executable, "-X", "importtime", "-m", "softgauge", "inspect", export, "--target", "dead"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert imported & {"pyarrow", "torch", "numba"} == {"pyarrow"}


@pytest.mark.parametrize("dead_time", [7, 40])
def test_density_is_found_to_lead_ash_by_the_dead_time(dead_time):
    series = timed(operate(Washery(3, dead_time=dead_time), 7200))
    leads = {lead.tag: lead for lead in find_leads(series, "clean_ash")}
    assert abs(leads["density"].by / MINUTE - dead_time) <= 1
    assert leads["density"].correlation > 0
    assert "feed_rate" not in leads


def test_a_follower_is_told_from_a_leader():
    walk = 100 + np.random.default_rng(0).normal(size=3000).cumsum() / 10
    (lead,) = find_leads(timed({"target": walk[9:], "later": 300 - walk[:-9]}), "target")
    assert (lead.by, lead.correlation) == (-9 * MINUTE, -1)


@pytest.mark.parametrize("memory", [1, 40])
def test_unrelated_tags_that_drift_are_seldom_listed(memory):
    noise = np.random.default_rng(0).normal(size=(41, 2000))
    walks = {
        str(n): 1000 + np.convolve(row, np.ones(memory) / memory).cumsum() for n, row in enumerate(noise)
    }
    assert len(find_leads(timed(walks), "0")) <= 2
