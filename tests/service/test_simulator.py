"""The simulated plants behave as their physics says."""

import numpy as np
import pytest

from softgauge.simulator import Thickener, Washery, operate


def truths(plant, minutes, move=0.0):
    plant.setpoint += move
    return np.array([(plant.step(), plant.truth)[1] for _ in range(minutes)])


@pytest.mark.parametrize(("gain", "dead_time"), [(20, 12), (40, 20)])
def test_density_reaches_the_ash_after_the_dead_time_and_with_the_gain(gain, dead_time):
    held, raised = (truths(Washery(1, gain=gain, dead_time=dead_time), 60, move) for move in (0, 0.005))
    assert np.flatnonzero(raised != held)[0] == dead_time
    assert (raised - held)[-1] / 0.005 == pytest.approx(gain, rel=0.1)


def test_the_belt_runs_on_after_a_stop_and_starts_empty():
    readings = operate(Washery(), 1500)
    assert np.array_equal(np.flatnonzero(readings["feed_rate"] == 0), np.arange(1350, 1440))
    assert np.array_equal(np.flatnonzero(readings["clean_ash"] == 0), np.arange(1366, 1456))


def test_a_dirtier_seam_shows_in_the_raw_coal_first():
    usual, dirty = Washery(1), Washery(1)
    dirty.seam = 2
    assert dirty.step()["raw_ash"] > usual.step()["raw_ash"] + 3
    later = truths(dirty, 30) - truths(usual, 30)
    assert later[10] == 0
    assert later[-1] > 0.3


def test_the_thickener_passes_the_solids_that_it_is_fed():
    readings = operate(Thickener(2), 3000)

    def tonnes(flow, percent):
        return np.sum(readings[flow] * readings[percent] / (100 - readings[percent] * (1 - 1 / 2.8)))

    assert tonnes("underflow_flow", "underflow_conc") / tonnes("feed_flow", "feed_conc") == pytest.approx(
        0.99, abs=0.015
    )


def test_pumping_faster_thins_the_underflow_slowly():
    change = truths(Thickener(), 600, 2) - truths(Thickener(), 600)
    assert change[-1] / 2 == pytest.approx(Thickener().gain, rel=0.2)
    assert 0 < change[30] / change[-1] < 0.4


@pytest.mark.parametrize("kind", [Washery, Thickener])
def test_faults_show_as_they_would_in_a_plant(kind):
    plant, start = kind(), kind().setpoint
    plant.meter_failed = plant.valve_stuck = True
    plant.setpoint = plant.limits[1]
    readings = operate(plant, 30)
    assert np.isnan(readings[plant.target]).all()
    assert readings[plant.input].mean() == pytest.approx(start, rel=0.01)
