"""The underflow paper's nine comparisons, on DE-LSTM's own features, target, loss and budget."""

from typing import Literal

from torch import nn

from softgauge_models.comparisons.dense import Dense, pretrain
from softgauge_models.comparisons.recurrent import DualAttention, Recurrent
from softgauge_models.comparisons.regressors import boosted_trees, support_vectors
from softgauge_models.history import History, Predictor
from softgauge_models.networks.fitting import fit
from softgauge_models.networks.layers import initialise
from softgauge_models.networks.network import Network
from softgauge_models.networks.settings import Design, NetworkSettings
from softgauge_models.networks.training import prepare

Baseline = Literal[
    "SVR", "SVR, linear", "SVR, Gaussian", "Dense", "DBN", "RNN", "XGBoost", "LSTM", "BiLSTM", "GRU", "DA-RNN"
]
KERNELS = {"SVR": "poly", "SVR, linear": "linear", "SVR, Gaussian": "rbf"}
"""The paper found the polynomial kernel best."""


def train_baseline(
    baseline: Baseline,
    settings: NetworkSettings,
    history: History,
    horizon: int,
    *,
    seed: int,
    device: str = "cpu",
) -> Predictor:
    prepared = prepare("de-lstm", settings, history, horizon, seed)
    examples = prepared.examples
    if baseline in KERNELS:
        return Network(prepared.framing, support_vectors(examples, KERNELS[baseline]))
    if baseline == "XGBoost":
        return Network(prepared.framing, boosted_trees(examples, seed))
    module = _layers(baseline, prepared.framing.design, examples.steps.shape[2], horizon)
    initialise(module, seed)
    if baseline == "DBN" and isinstance(module, Dense):
        pretrain(module, examples.steps, seed)
    module = fit(module, examples, prepared.schedule, seed=seed, held_out=prepared.held_out, device=device)
    return Network(prepared.framing, module)


def _layers(baseline: Baseline, design: Design, width: int, horizon: int) -> nn.Module:
    units = design.hidden_units
    if baseline in ("Dense", "DBN"):
        return Dense(
            design.window * width, 2 * units, horizon, nn.Sigmoid() if baseline == "DBN" else nn.ReLU()
        )
    if baseline == "DA-RNN":
        return DualAttention(design.window, width, units, horizon)
    cell = {"RNN": nn.RNN, "GRU": nn.GRU}.get(baseline, nn.LSTM)
    return Recurrent(
        cell(width, units, design.layers, batch_first=True, bidirectional=baseline == "BiLSTM"), horizon
    )
