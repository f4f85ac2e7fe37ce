"""The underflow paper's nine comparisons, on DE-LSTM's own features, target, loss and budget."""

from typing import Literal

from torch import nn

from softgauge_models.comparisons.dense import Dense, pretrain
from softgauge_models.comparisons.recurrent import DualAttention, Recurrent
from softgauge_models.comparisons.regressors import boosted_trees, support_vectors
from softgauge_models.history import History, Member
from softgauge_models.networks.fitting import fit
from softgauge_models.networks.layers import initialise
from softgauge_models.networks.network import Network
from softgauge_models.networks.settings import Design, NetworkSettings
from softgauge_models.networks.training import prepare

Rival = Literal["SVR", "Dense", "DBN", "RNN", "XGBoost", "LSTM", "BiLSTM", "GRU", "DA-RNN"]


def train_rival(
    rival: Rival, settings: NetworkSettings, history: History, horizon: int, *, seed: int, device: str = "cpu"
) -> Member:
    lesson = prepare("de-lstm", settings, history, horizon, seed)
    examples = lesson.examples
    if rival == "SVR":
        return Network(lesson.framing, support_vectors(examples))
    if rival == "XGBoost":
        return Network(lesson.framing, boosted_trees(examples, seed))
    module = _layers(rival, lesson.framing.design, examples.steps.shape[2], horizon)
    initialise(module, seed)
    if rival == "DBN" and isinstance(module, Dense):
        pretrain(module, examples.steps, seed)
    module = fit(module, examples, lesson.schedule, seed=seed, held_out=lesson.held_out, device=device)
    return Network(lesson.framing, module)


def _layers(rival: Rival, design: Design, width: int, horizon: int) -> nn.Module:
    units = design.hidden_units
    if rival in ("Dense", "DBN"):
        return Dense(design.window * width, 2 * units, horizon, nn.Sigmoid() if rival == "DBN" else nn.ReLU())
    if rival == "DA-RNN":
        return DualAttention(design.window, width, units, horizon)
    cell = {"RNN": nn.RNN, "GRU": nn.GRU}.get(rival, nn.LSTM)
    return Recurrent(
        cell(width, units, design.layers, batch_first=True, bidirectional=rival == "BiLSTM"), horizon
    )
