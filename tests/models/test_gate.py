"""Hourly fine-tuning: what is promoted, what is refused, and what is rolled back."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from softgauge_models.networks.fine_tuning import candidates, gate
from softgauge_models.networks.samples import Framing, in_validation_set
from softgauge_models.networks.settings import NetworkSettings
from softgauge_models.networks.shortcut import DAMPING
from softgauge_models.networks.training import train
from tests.models.hours import GARBAGE, hourly, spoil
from tests.models.lagged_plant import DEAD_TIME, history_of, lagged_plant, mean_error

TRAINED = 2880
LENGTH = TRAINED + 600
SLOW = pytest.mark.full


@cache
def learned(kind="emd-lstm", rows=TRAINED):
    return train(kind, NetworkSettings(epochs=8), lagged_plant(TRAINED, 1)[:rows], DEAD_TIME, seed=0)


def once(serving, history, previous=None, promoted_at=None, seed=0):
    return gate.fine_tune(serving, history, previous=previous, promoted_at=promoted_at, seed=seed)


def after(serving, history, hours):
    *_, (_, _, serving) = hourly(serving, history[: TRAINED + 60 * hours], TRAINED)
    return serving


def biased(network, by):
    module = copy.deepcopy(network.module)
    with torch.no_grad():
        module.lstm.head.bias += by / network.framing.scales[0] / module.errors / DAMPING
    return replace(network, module=module)


def test_a_network_from_a_short_history_is_improved_by_a_job_that_repeats_and_changes_nothing():
    weak, history, unseen = learned(rows=300), lagged_plant(LENGTH, 1), lagged_plant(1300, 9)
    before = weak.to_bytes()
    verdict = once(weak, history)
    assert verdict.outcome == "promoted"
    assert mean_error(verdict.network, unseen) < 0.97 * mean_error(weak, unseen)
    assert weak.to_bytes() == before
    assert once(weak, history).network.to_bytes() == verdict.network.to_bytes()


def test_a_copy_learns_from_neither_the_validation_set_nor_the_hold_out(monkeypatch):
    history, serving = lagged_plant(LENGTH, 1), learned()
    examples, lessons = Framing.examples, []

    def watched(framing, shown, origins, teaching=None):
        if teaching:
            lessons.append(np.union1d(origins, np.flatnonzero(shown.truths)))
        return examples(framing, shown, origins, teaching)

    monkeypatch.setattr(Framing, "examples", watched)
    for rolled in (history[:-100], history[77:]):
        once(serving, rolled)
        assert not in_validation_set(rolled.stamps, DEAD_TIME)[lessons[-1]].any()
        assert lessons[-1].max() < len(rolled) - DEAD_TIME - 60
    assert len(lessons) == 2


@pytest.mark.parametrize(("shift", "lost_on"), [(0.0, "newest forecasts"), (0.03, "validation set")])
def test_a_biased_copy_is_refused_even_when_the_last_hour_favours_it(monkeypatch, shift, lost_on):
    history, serving = lagged_plant(LENGTH, 1), learned()
    history.rows[-80:, 0] += shift * np.arange(80)
    monkeypatch.setattr(candidates, "fine_tuned", lambda *_: biased(serving, 0.2))
    verdict = once(serving, history)
    assert (verdict.outcome, verdict.network) == ("refused", None)
    assert f"lost on the {lost_on}" in verdict.why


def test_a_network_that_loses_to_the_one_before_is_rolled_back():
    history, good = lagged_plant(LENGTH, 1), learned()
    bad, hour_ago = biased(good, 0.1), int(history.stamps[-60])
    assert once(bad, history, good, hour_ago).outcome == "rolled_back"
    assert once(good, history, bad, hour_ago).outcome != "rolled_back"
    assert once(bad, history, good, int(history.stamps[-10])).outcome != "rolled_back"


@pytest.mark.parametrize("length", [0, 50, 300])
def test_too_little_history_is_skipped(length):
    assert once(learned(), lagged_plant(LENGTH, 1)[:length]).outcome == "skipped"


@SLOW
def test_an_input_that_was_dead_in_training_is_taken_up_once_it_moves():
    history, unseen = lagged_plant(LENGTH, 1), lagged_plant(1300, 9)
    blind = train(
        "emd-lstm", NetworkSettings(epochs=5), history_of(history.rows[:1440] * [1, np.nan, 1]), 16, seed=0
    )
    serving = after(blind, history, 5)
    assert mean_error(serving, unseen) < 0.9 * mean_error(blind, unseen)


def test_a_successor_takes_over_only_if_it_passes_the_gate():
    history, serving, shown = lagged_plant(LENGTH, 1), learned(rows=300), []

    def offered(network):
        def successor(sound):
            shown.append(np.flatnonzero(sound.learnable).max())
            return network

        return gate.fine_tune(serving, history, previous=None, promoted_at=None, seed=0, successor=successor)

    assert offered(biased(learned(), 0.2)).outcome == "refused"
    assert offered(learned()).network is learned()
    assert max(shown) < LENGTH - DEAD_TIME - 60


@pytest.mark.parametrize(
    ("kind", "how", "start"),
    [
        ("emd-lstm", GARBAGE[0], 20),
        *(pytest.param("emd-lstm", how, start, marks=SLOW) for how in GARBAGE for start in (0, 35)),
        *(pytest.param("de-lstm", how, 20, marks=SLOW) for how in GARBAGE),
    ],
)
def test_an_hour_of_plausible_garbage_gets_no_worse_network_promoted(kind, how, start):
    history, unseen, serving = lagged_plant(LENGTH, 1), lagged_plant(2300, 9), learned(kind)
    spoil(history.rows[TRAINED + start :][:60], how, np.random.default_rng(start))
    before = mean_error(serving, unseen, 2000)
    for _, verdict, network in hourly(serving, history[: TRAINED + 360], TRAINED):
        assert verdict.outcome != "skipped"
        if verdict.network:  # on clean data, too, fine-tunes differ by about a hundredth
            assert mean_error(network, unseen, 2000) < 1.01 * before, verdict.why
