"""Every member is served through the protocol, keeps its promises, and can fail without harm."""

import numpy as np
import pytest

from softgauge_models import member_checks
from softgauge_models.ensemble import Ensemble
from softgauge_models.errors import DataError
from softgauge_models.member_checks import CHECKS
from softgauge_models.members.catalogue import built_in
from softgauge_models.state import nest, part
from tests.member_package.drift_member import Drift
from tests.models.ensemble_runs import HORIZON, Run
from tests.models.lagged_plant import lagged_plant

BUILT_IN = [name for name in built_in(HORIZON, 2) if name != "trees"]
"""Those that learn by themselves. test_trees.py has the one that a worker grows."""
ROWS = lagged_plant(900).rows


class Among:
    """One built-in member, with the others learning beside it, since one may lean on another."""

    def __init__(self, name, horizon, inputs):
        self.all = built_in(horizon, inputs)
        self.forecast, self.lookback = self.all[name].forecast, self.all[name].lookback

    def learn(self, matured):
        for member in self.all.values():
            member.learn(matured)

    def state(self):
        return nest({name: member.state() for name, member in self.all.items()})

    def restore(self, state):
        for name, member in self.all.items():
            member.restore(part(state, name))


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_member_passes(name, check):
    check(lambda horizon, inputs: Among(name, horizon, inputs))


class Peeking(Drift):
    def forecast(self, origins):
        return super().forecast(origins) + np.nan_to_num(origins.rows[-1, 0] - origins.last_value)


class Forgetful(Drift):
    def restore(self, state):
        pass


class InItsOwnUnit(Drift):
    def forecast(self, origins):
        return super().forecast(origins) + 0.001


class Silent(Drift):
    def forecast(self, origins):
        return super().forecast(origins) * np.nan


class Stubborn(Drift):
    def forecast(self, origins):
        return np.nan_to_num(super().forecast(origins), nan=7.0)


@pytest.mark.parametrize(
    ("member", "check"),
    [
        (Peeking, member_checks.sees_no_later_row),
        (Peeking, member_checks.gives_the_same_in_any_block_size),
        (Forgetful, member_checks.carries_on_from_its_saved_state),
        (InItsOwnUnit, member_checks.only_rescales_with_the_units),
        (Silent, member_checks.answers_once_it_has_learned),
        (Stubborn, member_checks.survives_a_flat_and_then_absent_target),
    ],
)
def test_each_check_catches_its_fault(member, check):
    check(Drift)
    with pytest.raises(AssertionError):
        check(member)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_member_that_raises_sits_out_until_it_works_again(name):
    run = Run(2)
    run.feed(ROWS[:800])
    member, place = run.ensemble.roster.members[name], run.ensemble.names.index(name)
    member.forecast = lambda origins: 1 / 0
    without = run.feed(ROWS[800:850])
    assert np.isnan(without.members[:, place]).all()
    assert np.isfinite(without.value).all()
    assert "ZeroDivisionError" in run.ensemble.roster.faults[name]
    del member.forecast
    assert np.isfinite(run.feed(ROWS[850:]).members[:, place]).all()
    assert not run.ensemble.roster.faults


def scribble(origins):
    origins.rows[:] = 0


@pytest.mark.parametrize(
    ("call", "does", "said"),
    [
        ("forecast", lambda origins: None, "AttributeError"),
        ("forecast", lambda origins: origins.last_value[:, :1], "the shape is"),
        ("forecast", lambda origins: np.full(origins.last_value.shape, "high"), "ValueError"),
        ("forecast", lambda origins: origins.last_value * np.inf, "absurd"),
        ("forecast", lambda origins: origins.last_value * 1e30, "absurd"),
        ("forecast", scribble, "read-only"),
        ("learn", lambda matured: 1 / 0, "learn failed"),
    ],
)
def test_a_member_that_gives_nonsense_changes_no_forecast_and_is_reported(call, does, said):
    run, plain = Run(2, extra={"odd": Silent}), Run(2)
    for each in (run, plain):
        each.feed(ROWS[:600])
    setattr(run.ensemble.roster.members["odd"], call, does)
    np.testing.assert_array_equal(run.feed(ROWS[600:]).value, plain.feed(ROWS[600:]).value)
    assert said in run.ensemble.roster.faults["odd"]


def test_a_member_that_cannot_start_or_be_saved_is_reported_and_the_rest_is_saved():
    class Unsaveable(Drift):
        def state(self):
            return {"model": object()}

    ensemble = Ensemble(HORIZON, 2, "network", extra={"absent": lambda *_: 1 / 0, "odd": Unsaveable})
    assert not any(key.startswith("members/odd") for key in ensemble.state())
    assert [why.split()[0] for why in ensemble.roster.faults.values()] == ["start", "state"]


def test_an_extra_member_cannot_take_a_built_in_name():
    with pytest.raises(DataError, match="'smoother' has the name of a built-in"):
        Ensemble(HORIZON, 2, "network", extra={"smoother": Drift})


def test_state_follows_names_so_a_new_member_starts_level_and_one_that_is_gone_is_dropped():
    old = Run(2, extra={"gone": Drift, "kept": Drift})
    old.feed(ROWS)
    new = Ensemble(HORIZON, 2, "network", extra={"kept": Drift, "new": Drift})
    new.restore(before := old.ensemble.state())
    after = new.state()
    for key in before.keys() & after.keys():
        np.testing.assert_array_equal(after[key], before[key], err_msg=key)
    assert before["weights/kept/log_weight"].any()
    assert not after["weights/new/log_weight"].any()
    assert {key.split("/")[1] for key in before.keys() ^ after.keys()} == {"gone", "new"}
