"""The networks: what they read, what they learn, and how they are stored."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from softgauge_models.errors import DataError
from softgauge_models.networks import modes
from softgauge_models.networks.features import cut_windows, extract, step_widths
from softgauge_models.networks.layers import PeepholeLstm, build
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import Framing, in_validation_set, measure_scales, origins_within
from softgauge_models.networks.settings import NetworkSettings, design, lookback
from softgauge_models.networks.training import train
from tests.models.lagged_plant import DEAD_TIME, history_of, lagged_plant, mean_error

KINDS = ("emd-lstm", "de-lstm")
LIVE = lagged_plant(1300, seed=9)


@cache
def learned(kind):
    return train(kind, NetworkSettings(epochs=12), lagged_plant(2880), DEAD_TIME, seed=0)


def quick(history, kind="de-lstm", horizon=DEAD_TIME, seed=0, device="cpu", progress=None, **settings):
    small = NetworkSettings(**{"epochs": 4, "epoch_windows": 64, "batch_size": 32} | settings)
    return train(kind, small, history, horizon, seed=seed, device=device, progress=progress)


def plan(kind, **settings):
    return design(kind, NetworkSettings(**settings))


@given(st.integers(2, 120), st.integers(1, 720))
def test_steps_cover_the_reach_exactly(window, reach):
    widths = step_widths(window, reach)
    assert (len(widths), widths.sum()) == (window, max(window, reach))
    assert widths.min() >= 1


def test_each_published_filter_is_a_trailing_mean_of_its_own_signal():
    published, rows = plan("de-lstm", preset="published"), np.random.default_rng(0).normal(size=(80, 6))
    steps = extract(cut_windows(rows, np.array([79]), published.lookback), published, np.ones(6)).steps[0]
    for signal, length in enumerate([20, 20, 40, 20, 10, 10]):
        means = np.convolve(rows[:, signal], np.ones(length) / length, "valid")[-10:]
        np.testing.assert_allclose(np.diff(steps[:, signal]), np.diff(means), atol=1e-6)


@pytest.mark.parametrize(
    ("reconstruction", "kept"),
    [("emd-lstm", (1, 1)), ("emd-imf1-lstm", (0, 1)), ("emd-imf2-lstm", (1, 0)), ("emd-imf1+2-lstm", (0, 0))],
)
@pytest.mark.parametrize("apart", [False, True])
def test_a_reconstruction_leaves_out_the_modes_that_it_names(reconstruction, kept, apart):
    time = np.arange(220)
    tones = np.sin(2 * np.pi * time / [[5], [23]])
    chosen = plan("emd-lstm", reconstruction=reconstruction, lstm_per_mode=apart)
    parts = modes.split((10 + tones.sum(axis=0))[None], chosen, 1.0)[0]
    assert np.abs(parts.sum(axis=0) - (10 + kept @ tones))[30:-30].mean() < 0.08


def test_the_truths_of_all_modes_sum_to_the_reading():
    framing = Framing(plan("emd-lstm", preset="published", reconstruction="emd-lstm"), 16, np.ones(3))
    truth = framing.examples(LIVE, np.array([500]), np.random.default_rng(1)).truth
    assert truth.shape == (1, 7, 16)
    np.testing.assert_allclose(np.diff(truth[0].sum(dim=0)), np.diff(LIVE.rows[501:517, 0]), atol=1e-5)


def test_both_decomposers_give_the_same_features():
    windows = cut_windows(LIVE.rows, np.array([40, 500, 900]), 220)
    ours, theirs = (
        extract(windows, plan("emd-lstm", decomposer=name), np.ones(3)).steps
        for name in ("softgauge", "emd-signal")
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_the_published_presets_have_the_papers_sizes():
    underflow = build(plan("de-lstm", preset="published"), 5, 60)
    assert sum(each.numel() for each in underflow.parameters()) == pytest.approx(3.7e6, rel=0.01)
    ash = build(plan("emd-lstm", preset="published"), 1, 16)
    assert [mode.encoder.hidden_size for mode in ash.modes] == [92] * 6


def test_the_peephole_cell_is_torchs_lstm_but_for_its_peepholes():
    torch.manual_seed(0)
    theirs, ours = torch.nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True), PeepholeLstm(3, 4, 2, 2)
    weights, steps = theirs.state_dict(), torch.randn(2, 6, 3)
    layers = {f"l{n}": ours.onward[n] for n in (0, 1)} | {f"l{n}_reverse": ours.backward[n] for n in (0, 1)}
    with torch.no_grad():
        for name, layer in layers.items():
            layer.from_input.weight.copy_(weights[f"weight_ih_{name}"])
            layer.from_input.bias.copy_(weights[f"bias_ih_{name}"] + weights[f"bias_hh_{name}"])
            layer.from_state.weight.copy_(weights[f"weight_hh_{name}"])
            layer.peeps.weight.zero_()
            layer.output_peep.weight.zero_()
        torch.testing.assert_close(ours(steps)[0], theirs(steps)[0])
        for peeps in (ours.onward[1].peeps, ours.onward[1].output_peep):
            before = ours(steps)[0]
            peeps.weight.fill_(1)
            assert not torch.allclose(ours(steps)[0], before, atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_network_learns_the_lag_of_an_input(kind):
    last_value = np.abs(LIVE.rows[-1000:, 0] - LIVE.rows[-1000 - DEAD_TIME : -DEAD_TIME, 0]).mean()
    assert mean_error(learned(kind), LIVE) < 0.62 * last_value


@pytest.mark.parametrize("kind", KINDS)
def test_with_the_meter_out_it_carries_on_from_the_inputs(kind):
    missed, held = [], []
    for origin in range(250, 1280, 5):
        rows, truth = LIVE.rows[: origin + 1].copy(), LIVE.rows[origin + DEAD_TIME, 0]
        rows[-20:, 0] = np.nan
        missed.append(abs(learned(kind).forecast(rows, 1)[0, -1] - truth))
        held.append(abs(rows[-25:-20, 0].mean() - truth))
    assert np.mean(missed) < 0.75 * np.mean(held)


@pytest.mark.parametrize("kind", KINDS)
def test_with_its_input_lost_it_errs_up_to_a_tenth_more_than_a_moving_mean(kind):
    rows = LIVE.rows.copy()
    rows[:, 1] = np.nan
    means = np.convolve(rows[:-DEAD_TIME, 0], np.ones(5) / 5, "valid")[-1000:]
    assert mean_error(learned(kind), history_of(rows)) < 1.1 * np.abs(means - rows[-1000:, 0]).mean()


@pytest.mark.parametrize("kind", KINDS)
def test_it_forecasts_from_the_first_reading(kind):
    assert np.abs(learned(kind).forecast(LIVE.rows[:1], 1) - LIVE.rows[0, 0]).max() < 0.1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("code", [-9999, 1e30, np.inf])
def test_an_absurd_input_counts_as_missing(kind, code):
    coded, blank = LIVE.rows.copy(), LIVE.rows.copy()
    coded[-30:-25, 1], blank[-30:-25, 1] = code, np.nan
    np.testing.assert_array_equal(learned(kind).forecast(coded, 40), learned(kind).forecast(blank, 40))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("inputs", "horizon"), [(0, 1), (0, 300), (12, 5)])
def test_any_number_of_inputs_and_any_horizon_work(kind, inputs, horizon):
    rows = np.c_[LIVE.rows[:, 0], np.random.default_rng(0).normal(size=(len(LIVE), inputs))]
    paths = quick(history_of(rows), kind, horizon).forecast(rows, 3)
    assert paths.shape == (3, horizon)
    assert np.abs(paths - rows[-5:, 0].mean()).max() < 0.3


@pytest.mark.parametrize("idle", [7.0, np.nan])
def test_an_input_that_never_moved_in_training_is_not_read(idle):
    rows = LIVE.rows.copy()
    rows[:, 2] = idle
    network = quick(history_of(rows))
    np.testing.assert_array_equal(network.forecast(LIVE.rows, 5), network.forecast(rows, 5))


def test_a_few_wild_readings_do_not_set_a_scale():
    rows = LIVE.rows.copy()
    rows[::200, 2] = 1e20
    wild, clean = (measure_scales(each, LIVE.learnable, 16) for each in (rows, LIVE.rows))
    np.testing.assert_allclose(wild, clean, rtol=0.1)


def test_a_held_value_is_an_origin_and_never_a_truth():
    slow = replace(LIVE, measured=np.arange(len(LIVE)) % 5 == 0)
    origins = origins_within(slow, DEAD_TIME)
    assert len(origins) > len(LIVE) - 10
    truth = Framing.of(plan("de-lstm"), DEAD_TIME, slow).examples(slow, origins[:500]).truth[:, 0]
    np.testing.assert_array_equal(truth.isfinite(), (origins[:500, None] + np.arange(1, 17)) % 5 == 0)


def test_rows_that_are_not_learnable_are_never_a_truth():
    learnable = np.arange(len(LIVE)) < 1000
    spoiled = LIVE.rows + 50 * ~learnable[:, None]
    clean, other = (quick(replace(LIVE, rows=rows, learnable=learnable)) for rows in (LIVE.rows, spoiled))
    assert clean.to_bytes() == other.to_bytes()


@pytest.mark.parametrize("horizon", [1, 16, 60, 240])
def test_the_validation_set_is_a_seventh_and_moves_round_the_clock(horizon):
    by_day = in_validation_set(np.arange(70 * 1440), horizon).reshape(70, 1440)
    np.testing.assert_allclose(by_day.mean(axis=0), 1 / 7, atol=0.02)


def test_another_seed_gives_another_network_and_progress_reaches_the_end():
    shares = []
    assert quick(LIVE, seed=1, progress=shares.append).to_bytes() != quick(LIVE).to_bytes()
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] == 1


@pytest.mark.parametrize(
    ("history", "more", "message"),
    [
        (LIVE[:100], {}, "at least 120 periods"),
        (history_of(np.full((500, 2), np.nan)), {}, "gives 0"),
        (history_of(np.ones((500, 2))), {}, "never changes"),
        (LIVE, {"learning_rate": 1, "weight_decay": 10}, "diverged"),
        (LIVE, {"device": "cuda:99"}, "cannot train on the device 'cuda:99'"),
        (LIVE, {"device": "abacus"}, "cannot train on the device 'abacus'"),
    ],
)
def test_training_that_cannot_succeed_says_why(history, more, message):
    with pytest.raises(DataError, match=message):
        quick(history, **more)


@given(st.data())
def test_any_changed_or_missing_byte_is_noticed(data):
    stored = bytearray(learned("de-lstm").to_bytes())
    at = data.draw(st.integers(0, 3000) | st.integers(0, len(stored) - 1))
    with pytest.raises(DataError, match="damaged"):
        Network.from_bytes(bytes(stored[:at]))
    stored[at] ^= 0x40
    with pytest.raises(DataError, match="damaged"):
        Network.from_bytes(bytes(stored))


def test_a_file_from_a_newer_release_is_named_as_such():
    with pytest.raises(DataError, match="newer release"):
        Network.from_bytes(learned("de-lstm").to_bytes().replace(b'"network":"2 ', b'"network":"3 '))


def test_settings_override_their_preset_and_are_checked():
    assert lookback("de-lstm", NetworkSettings(preset="published", window=30)) == 30 + 40 - 1
    with pytest.raises(ValueError, match="attention is a setting of de-lstm"):
        plan("emd-lstm", attention=True)
    with pytest.raises(ValidationError, match="hidden_units"):
        NetworkSettings(hidden_units=100_000)
