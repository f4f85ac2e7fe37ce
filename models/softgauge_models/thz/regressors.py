"""What a fitted model computes. A model is named arrays, so using one needs NumPy alone."""

from collections.abc import Callable

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.state import State
from softgauge_models.thz.features import Scans
from softgauge_models.thz.law import Inverse, MixingLaw
from softgauge_models.thz.mixing import Mixture, permittivity_of
from softgauge_models.thz.network import forward


def predict(model: str, state: State, scans: Scans) -> Floats:
    """Give the gangue content of each row, unbounded."""
    if reads_spectrum(model, state):
        return _corrected(state, MixingLaw.from_state(state).invert(scans))
    return _FORMS[model](state, scans.features)


def reads_spectrum(model: str, state: State) -> bool:
    """The rest read the 20 features, as does the paper's own EMT-PINN."""
    return model == "mixing-law" or (model == "emt-pinn" and "layer0" not in state)


def correction_inputs(inverse: Inverse) -> Floats:
    """Give what the correcting networks read: the law's content, and what it leaves unexplained."""
    residuals = np.nan_to_num(inverse.residuals) / np.sqrt(inverse.residuals.shape[1])
    return np.column_stack([(inverse.gangue - 20) / 10, residuals])


def _corrected(state: State, inverse: Inverse) -> Floats:
    """Add the mean output of the networks, whose layers are stacked. The law alone has none."""
    stacks = [state[key] for key in sorted(state) if key.startswith("correction")]
    inputs = correction_inputs(inverse)
    outputs = [forward(list(layers), inputs, relu=False)[-1][:, 0] for layers in zip(*stacks, strict=True)]
    return np.asarray(inverse.gangue + (np.mean(outputs, axis=0) if outputs else 0))


def standardised(state: State, features: Floats) -> Floats:
    return np.asarray((features - state["centre"]) / state["scale"])


def _layered(state: State, features: Floats, relu: bool = False) -> Floats:
    layers = [state[key] for key in sorted(state) if key.startswith("layer")]
    return forward(layers, standardised(state, features), relu)[-1][:, 0]


def _kernel_sum(state: State, features: Floats) -> Floats:
    apart = (standardised(state, features)[:, None] - state["points"]) / state["lengths"]
    return np.asarray(np.exp(-0.5 * np.sum(apart**2, axis=2)) @ state["weights"] + state["offset"])


def _forest(state: State, features: Floats) -> Floats:
    """Walk all trees at once. A leaf leads to itself."""
    inputs = standardised(state, features).astype(np.float32)
    nodes = np.tile(state["roots"], (len(inputs), 1))
    for _ in range(state["depth"].item()):
        above = np.take_along_axis(inputs, state["feature"][nodes], axis=1) > state["threshold"][nodes]
        nodes = state["children"][nodes, above.astype(np.intp)]
    return np.asarray(state["value"][nodes].mean(axis=1))


def _inversion(state: State, features: Floats) -> Floats:
    coal, contrast = state["real"] + 1j * state["imaginary"]
    return Mixture(coal, contrast, state["volume_ratio"].item()).gangue(permittivity_of(features))


_FORMS: dict[str, Callable[[State, Floats], Floats]] = {
    "rf": _forest,
    "svr": _kernel_sum,
    "gpr": _kernel_sum,
    "ann": lambda state, features: _layered(state, features, relu=True),
    "emt-pinn": _layered,
    "pls": _layered,
    "maxwell-garnett": _inversion,
}
"""The models that read the 20 features. The EMT-PINN here is the paper's own."""
MODELS = (*_FORMS, "mixing-law")
