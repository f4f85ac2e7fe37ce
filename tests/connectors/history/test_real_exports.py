import numpy as np
import pytest

from softgauge_connectors.history.options import Options
from softgauge_connectors.history.reader import read_exports
from softgauge_connectors.times import iso


@pytest.fixture
def export(data):
    return lambda name, zone=None: read_exports([data / "exports" / name], Options(timezone=zone)).series


def test_wincc_log(export):
    series = export("wincc-long.csv")
    good = np.concatenate([each.good for each in series.values()])
    assert (len(series), good.sum(), (~good).sum()) == (9, 12_832, 146)
    assert {(iso(int(s.time[0]))[:10], iso(int(s.time[-1]))[:10]) for s in series.values()} == {
        ("2025-11-06", "2025-11-11")
    }
    assert any("°C" in name for name in series)


@pytest.mark.parametrize("zone", ["America/Chicago", None])
def test_pi_datalink(export, zone):
    power = export("pi-datalink.csv", zone)["EL_Solar_BusBarn_Total_KW"]
    assert (len(power), (~power.good).sum()) == (108_326, 2 + 14_063)
    assert not zone or set(np.diff(power.time)) == {3_600_000}


def test_two_date_spellings(export):
    flow = export("dcs-two-date-forms.txt")["MFR"]
    assert len(flow) == 2564
    assert (iso(int(flow.time[0])), iso(int(flow.time[-1]))) == (
        "2018-04-05T19:45:00Z",
        "2018-12-31T23:45:00Z",
    )
    assert flow.value.mean() == pytest.approx(8.1852, abs=5e-5)


def test_numbered_tags(export):
    series = export("thickener-37-tags.csv")
    assert [len(each) for each in series.values()] == [2674] * 37
    assert series["11"].value.mean() == pytest.approx(57.9561, abs=5e-5)
