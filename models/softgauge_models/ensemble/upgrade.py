"""An ensemble's state from before it read cycles, in today's shape."""

import numpy as np

from softgauge_models.state import State

CYCLE_FEATURES, BENT_FEATURES, RECORD, VARIANCE = 20, 15, 8192, 0.05
"""As state format 2 has them. A later change to the members must not change these."""
NEWCOMER = -3.0
"""The trees' first log weight. They must earn a share, so that an upgrade does not jolt a running loop."""


def with_cycles(state: State, prefix: str) -> State:
    """Widen the linear members to the new features, as if these had so far shown no effect.

    So each goes on with the forecast that it gave, and learns the new features from then on.
    """
    if f"{prefix}matters" not in state:
        return state
    own = {key.removeprefix(prefix): array for key, array in state.items() if key.startswith(prefix)}
    horizon, more = len(own["ledger/truth"]), CYCLE_FEATURES + BENT_FEATURES
    new: State = {
        "ledger/measured": np.ones(horizon, np.bool_),
        "cycles/record": np.full(RECORD, np.nan),
        "cycles/newest": np.zeros(1, np.int64),
        "cycles/length": np.zeros(1, np.int64),
        "cycles/limit": np.zeros(1),
        "weights/trees/log_weight": np.full(horizon, NEWCOMER),
        "weights/trees/lag": np.zeros(1),
        "weights/trees/waiting": np.full((horizon, horizon), np.nan),
        "weights/trees/error": np.zeros(horizon),
        "weights/trees/count": np.zeros(horizon),
    }
    end = len(own["members/linear-slow/gram"])
    for key in ("pending/waiting", "pending/matured"):
        new[key] = np.insert(own[key], [end] * CYCLE_FEATURES, 0.0, axis=1)
    for key, array in own.items():
        member, _, name = key.rpartition("/")
        if member.startswith("members/") and name in ("moments", "coefficients") and array.ndim == 2:
            new[key] = np.pad(array, ((0, more), (0, 0)))
        elif name == "gram" and array.ndim == 2:
            sizes = np.full(more, array.diagonal()[:8].mean())
            sizes[CYCLE_FEATURES - 4 : CYCLE_FEATURES] = own[f"{member}/origins"]  # the time of day
            new[key] = np.pad(array, (0, more)) + np.diag(np.pad(sizes, (len(array), 0)))
            new[f"{member}/variances"] = np.full(len(array) + more, VARIANCE)
            new[f"{member}/known_share"] = np.ones(horizon)
    return state | {prefix + key: array for key, array in new.items()}
