"""What must hold for each kind, preset and variant of network."""

import pickle
from dataclasses import dataclass
from functools import cache
from typing import get_args

import numpy as np
import pytest
import torch

from softgauge_models.networks.network import Network
from softgauge_models.networks.settings import PRESETS, NetworkSettings, Reconstruction
from softgauge_models.networks.training import train
from tests.models.lagged_plant import history_of, lagged_plant

HORIZON = 8
COUNT = 12
SMALL = {"hidden_units": 4, "epochs": 3, "epoch_windows": 16, "batch_size": 8}


@dataclass(frozen=True)
class NetworkRecipe:
    kind: str
    settings: NetworkSettings

    def teach(self, rows):
        return train(self.kind, self.settings, history_of(rows[:420]), HORIZON, seed=5)

    def reloaded(self, taught):
        return Network.from_bytes(taught.to_bytes())


def network(kind, **settings):
    return NetworkRecipe(kind, NetworkSettings(**SMALL, **settings))


RECIPES = {
    **{f"{kind} {preset}": network(kind, preset=preset) for kind, preset in PRESETS},
    **{
        f"{name}{' per mode' * apart}": network("emd-lstm", reconstruction=name, lstm_per_mode=apart)
        for name in get_args(Reconstruction)
        for apart in (False, True)
    },
    "emd-lstm peephole": network("emd-lstm", peephole=True),
    "emd-lstm by EMD-signal": network("emd-lstm", decomposer="emd-signal"),
    "de-lstm peephole": network("de-lstm", peephole=True),
    "de-lstm without attention": network("de-lstm", attention=False),
    "de-lstm without filters": network("de-lstm", filters=(1,)),
}
pytestmark = pytest.mark.parametrize("recipe", RECIPES.values(), ids=list(RECIPES))


def readings(length, seed):
    """Rounded as a meter rounds, so that there are ties, and with a gap in the target and in an input."""
    rows = lagged_plant(length, seed).rows.round(2)
    rows[-40:-36, 0] = rows[-30:-25, 1] = np.nan
    return rows


PAST, LIVE = readings(1500, 1), readings(330, 2)


@cache
def taught(recipe):
    return recipe.teach(PAST)


@cache
def usual_paths(recipe):
    paths = taught(recipe).forecast(LIVE, COUNT)
    assert paths.shape == (COUNT, HORIZON)
    assert np.isfinite(paths).all()
    assert np.ptp(paths[:, -1]) > 0
    return paths


def test_later_rows_do_not_change_a_forecast(recipe):
    changed = LIVE.copy()
    changed[-5:] += [3.0, -2.0, 4.0]
    paths = taught(recipe).forecast(changed, COUNT)
    np.testing.assert_array_equal(paths[:-5], usual_paths(recipe)[:-5])
    assert not np.allclose(paths[-1], usual_paths(recipe)[-1])


def test_one_origin_and_its_lookback_give_what_a_block_gives(recipe):
    member = taught(recipe)
    for back in (0, 7):
        rows = LIVE[: len(LIVE) - back][-member.lookback :]
        np.testing.assert_allclose(member.forecast(rows, 1)[0], usual_paths(recipe)[-1 - back], atol=1e-6)


def test_forecasting_changes_neither_the_member_nor_the_rows(recipe):
    member, before, rows = taught(recipe), usual_paths(recipe), PAST.copy()
    member.forecast(rows, 2)
    np.testing.assert_array_equal(rows, PAST)
    np.testing.assert_array_equal(member.forecast(LIVE, COUNT), before)


def test_saving_and_loading_changes_nothing(recipe):
    np.testing.assert_array_equal(recipe.reloaded(taught(recipe)).forecast(LIVE, COUNT), usual_paths(recipe))


def test_a_trip_to_a_worker_changes_nothing(recipe):
    member = pickle.loads(pickle.dumps(taught(recipe)))
    np.testing.assert_array_equal(member.forecast(LIVE, COUNT), usual_paths(recipe))


def test_a_seed_repeats_its_result_whatever_the_global_generator_holds(recipe):
    first = usual_paths(recipe)
    torch.rand(3)
    np.testing.assert_array_equal(recipe.teach(PAST).forecast(LIVE, COUNT), first)


def test_a_change_of_unit_only_rescales_the_forecast(recipe):
    factor, offset = np.array([0.01, 1000.0, 1.8]), np.array([0.5, 0.0, 32.0])
    paths = recipe.teach(PAST * factor + offset).forecast(LIVE * factor + offset, COUNT)
    np.testing.assert_allclose((paths - offset[0]) / factor[0], usual_paths(recipe), atol=1e-5)


def test_rows_before_the_first_count_as_blank(recipe):
    member = taught(recipe)
    padded = np.r_[np.full((member.lookback, 3), np.nan), LIVE[:6]]
    np.testing.assert_allclose(member.forecast(LIVE[:6], 6), member.forecast(padded, 6), atol=1e-6)


def test_with_no_target_in_sight_a_member_sits_out(recipe):
    rows = LIVE.copy()
    rows[:, 0] = np.nan
    assert np.isnan(taught(recipe).forecast(rows, 2)).all()
