from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch

from softgauge_models.comparisons.baselines import Baseline, train_baseline
from softgauge_models.comparisons.dense import Dense, pretrain
from softgauge_models.comparisons.leaking import filtered, reconstruct
from softgauge_models.history import History
from softgauge_models.networks.layers import initialise
from softgauge_models.networks.settings import PRESETS, NetworkSettings

HORIZON = 4
SETTINGS = NetworkSettings(window=6, reach=6, hidden_units=8, layers=1, epochs=20, learning_rate=0.03)


@pytest.fixture(scope="module")
def rows():
    """A target that follows its input four rows later."""
    drive = np.convolve(np.random.default_rng(0).normal(size=1010), np.ones(6) / 6, "valid")
    return np.column_stack([50 + drive[:1000], drive[4:1004]])


@pytest.mark.parametrize("rival", get_args(Baseline))
def test_each_comparison_learns_and_sees_no_later_row(rival, rows):
    past = History(rows[:800], np.ones(800, bool), np.arange(800))
    member = train_baseline(rival, SETTINGS, past, HORIZON, seed=0)
    paths, truth, last = member.forecast(rows[:-HORIZON], 150), rows[-150:, 0], rows[-154:-HORIZON, 0]
    assert np.abs(paths[:, -1] - truth).mean() < 0.8 * np.abs(last - truth).mean()
    np.testing.assert_allclose(member.forecast(rows[: -HORIZON - 50], 100), paths[:100], atol=1e-4)


def test_pretraining_finds_the_direction_in_which_the_windows_vary():
    pattern = torch.tensor([1.0, -1.0] * 6) / 12**0.5
    steps = 3 * torch.randn(500, 1, generator=torch.Generator().manual_seed(0)) * pattern
    network = Dense(12, 8, HORIZON, torch.nn.Sigmoid())
    initialise(network, 0)

    def alignment():
        return ((network.first.weight @ pattern) ** 2).sum() / (network.first.weight**2).sum()

    assert alignment() < 0.25
    pretrain(network, steps[..., None], seed=0)
    assert alignment() > 0.6


def test_only_the_ash_papers_protocol_changes_with_the_held_out_points(rows):
    design = replace(PRESETS["emd-lstm", "published"], hidden_units=3, epochs=4, batch_size=8)
    series = rows[:220, 0]
    other = np.concatenate([series[:-16], series[-16:] + 2])
    (leaking, causal), (leaking_other, causal_other) = (
        reconstruct(each, 16, design, 0) for each in (series, other)
    )
    assert len(leaking) == 6
    assert all(np.array_equal(causal[name], causal_other[name]) for name in causal)
    assert np.abs(leaking["emd-imf1-lstm"] - leaking_other["emd-imf1-lstm"]).max() > 0.01
    np.testing.assert_allclose(
        causal["emd-imf1+2-lstm"], causal["emd-imf1-lstm"] + causal["emd-imf2-lstm"] - causal["emd-lstm"]
    )


def test_a_trailing_filter_reads_back_and_a_centred_one_reads_ahead_too():
    ramp = np.arange(8.0)[:, None].repeat(2, axis=1)
    ramp[6, 0] = np.nan
    trailing, centred = (filtered(ramp, (3, 4), centred=each) for each in (False, True))
    np.testing.assert_equal(trailing[:, 0], [0, 0.5, 1, 2, 3, 4, np.nan, 6])
    np.testing.assert_equal(trailing[:, 1], [0, 0.5, 1, 1.5, 2.5, 3.5, 4.5, 5.5])
    np.testing.assert_equal(centred[:, 0], [0.5, 1, 2, 3, 4, 4.5, np.nan, 7])
