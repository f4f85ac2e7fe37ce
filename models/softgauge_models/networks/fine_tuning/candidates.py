"""A fine-tuned copy of the serving network."""

from dataclasses import replace

import numpy as np

from softgauge_models.history import History
from softgauge_models.networks.fitting import Optimisation
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import mostly_recent, origins_within
from softgauge_models.networks.training import teach

DRAWN = 2400
"""Origins are drawn from the whole history, and the recent ones most often."""
FADE = 500
STEPS = 32
PACE = 0.6
"""A fine-tune's learning rate, as a share of the one that the network was trained with."""
SHARE = 0.5
"""The copy lies this share of the way to what one draw teaches. So the weights are a mean over some three
draws, and are as steady as if they had been taught by that many origins."""


def fine_tuned(serving: Network, history: History, seed: int, device: str) -> Network:
    """Give a copy that has learned from the recent origins and from older ones, replayed at random."""
    random, framing = np.random.default_rng(seed), serving.framing.with_new_inputs(history)
    origins = origins_within(history, serving.horizon)
    chosen = mostly_recent(origins, (np.arange(DRAWN) + random.random(DRAWN)) / DRAWN, FADE)
    schedule = Optimisation.of(framing.design, STEPS, len(origins), serving.horizon)
    schedule = replace(schedule, learning_rate=PACE * schedule.learning_rate)
    examples = framing.examples(history, chosen, random)
    worth = min(len(origins), len(chosen) * (2 / SHARE - 1))
    module = teach(serving.module, examples, schedule, origins=worth, seed=seed, device=device)
    for taught, known in zip(module.state_dict().values(), serving.module.state_dict().values(), strict=True):
        taught.lerp_(known, 1 - SHARE)
    return Network(framing, module)
