import doctest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.emd import SIZE, agrees, random_windows, real_windows
from softgauge_models.emd import decompose, sifting, split
from softgauge_models.emd.bands import band, frequency
from softgauge_models.emd.library import library_modes
from softgauge_models.errors import DataError


def agreement(windows):
    return np.mean([agrees(decompose(window), library_modes(window)) for window in windows])


@pytest.mark.parametrize("kind", ["noise", "walk", "quantised"])
def test_random_windows_agree_with_emd_signal(kind):
    assert agreement(random_windows(25)[kind]) >= 0.99


def test_real_windows_agree_with_emd_signal(data):
    assert agreement(real_windows(100)["thickener"]) >= 0.99


def test_short_windows_full_of_ties_agree_with_emd_signal():
    random = np.random.default_rng(1)
    assert agreement([random.integers(0, 4, random.integers(1, 14)) for _ in range(400)]) >= 0.99


@given(st.lists(st.floats(-1e12, 1e12) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=80))
def test_the_modes_sum_to_the_signal(signal):
    modes = decompose(signal)
    np.testing.assert_allclose(modes.sum(axis=0), signal, rtol=0, atol=1e-12 * np.abs(modes).max())


@pytest.mark.parametrize("signal", [[4.0], [1, 2], [7.5] * SIZE, [0] * 50 + [1] * 50, range(30), [0, 1, 0]])
def test_a_signal_without_oscillation_is_all_residue(signal):
    assert decompose(signal).tolist() == [list(signal)]


def test_two_tones_come_apart_fastest_first():
    time = np.arange(600)
    fast, slow = np.sin(2 * np.pi * time / 12), 2 * np.sin(2 * np.pi * time / 100)
    modes = decompose(fast + slow + 5)
    assert np.abs(modes[0] - fast)[50:-50].max() < 0.05
    assert np.abs(modes[1:].sum(axis=0) - slow - 5)[50:-50].max() < 0.05


@pytest.mark.parametrize("decomposer", ["softgauge", "emd-signal"])
@pytest.mark.parametrize("wanted", [0, 1, 3, 12])
def test_a_split_gives_the_first_modes_and_the_sum_of_the_rest(wanted, decomposer):
    windows = random_windows(3)["walk"]
    for window, channels in zip(windows, split(windows, wanted, decomposer), strict=True):
        whole = decompose(window)
        count = min(wanted, len(whole) - 1)
        expected = np.vstack([whole[:count], np.zeros((wanted - count, SIZE)), whole[count:].sum(axis=0)])
        np.testing.assert_allclose(channels, expected, atol=1e-9)


@pytest.mark.parametrize("function", [decompose, library_modes])
@pytest.mark.parametrize(
    ("signal", "message"),
    [
        ([1, 2, np.nan], "nan at index 2"),
        ([np.inf, 1], "inf at index 0"),
        ([], "at least one"),
        ([[1]], "row"),
    ],
)
def test_what_cannot_be_sifted_is_refused(function, signal, message):
    with pytest.raises(DataError, match=message):
        function(signal)


@pytest.mark.full
@pytest.mark.parametrize("method", ["eemd", "ceemdan"])
def test_the_noise_assisted_methods_sum_back_and_take_a_flat_signal(method):
    signal = np.sin(np.arange(24)) + np.arange(24) / 5
    modes = library_modes(signal, method)
    assert len(modes) > 1
    np.testing.assert_allclose(modes.sum(axis=0), signal, atol=1e-12)
    assert library_modes(np.ones(20), method).tolist() == [[1.0] * 20]


def test_the_worked_example_holds():
    assert doctest.testmod(sifting) == (0, 1)


@pytest.mark.parametrize("length", [220, 880])
@pytest.mark.parametrize(("period", "expected"), [(5, "high"), (11, "middle"), (44, "low")])
def test_a_band_depends_on_the_period_and_not_on_the_length(length, period, expected):
    cycles = frequency(np.sin(2 * np.pi * np.arange(length) / period + 1))
    assert cycles == pytest.approx(220 / period, abs=0.5)
    assert band(cycles) == expected
