"""Whether an input explains a jump of the target, which is then no spike.

For each input and delay it keeps the evidence that the input's changes go with the target's. A jump is
explained if an input with clear evidence jumped too, the right way and at its own delay.
"""

import numpy as np

from softgauge_models.arrays import Floats, kernel

CLEAR = 4.5
"""Standard errors of evidence. The best of a few hundred delays and inputs reaches about 3.5 by chance."""
MEMORY = 5000
"""Rows over which the evidence, and each input's mean change, fade."""
JUMP = 4.0
"""An input has jumped if it changed by this many mean changes, and by a third as many as the target did."""
CAP = 8.0
"""Mean changes. One coincidence of two spikes must be no evidence."""

MOVES, SUM, SQUARES = range(3)
LAST, SIZE, COUNT = range(3)


def new_causes(inputs: int, horizon: int) -> tuple[Floats, Floats]:
    """Give each input's record by delay, newest first, and its last value and mean change."""
    return np.zeros((inputs, 3, min(max(2 * horizon, 16), 64))), np.tile([np.nan, 0.0, 0.0], (inputs, 1))


@kernel
def note_inputs(values: Floats, records: Floats, scales: Floats) -> None:
    for j in range(len(records)):
        moves, scale = records[j, MOVES], scales[j]
        for delay in range(len(moves) - 1, 0, -1):
            moves[delay] = moves[delay - 1]
        change, scale[LAST], moves[0] = values[j] - scale[LAST], values[j], 0.0
        if np.isfinite(change):
            scale[COUNT] = min(scale[COUNT] + 1, MEMORY)
            scale[SIZE] += (abs(change) - scale[SIZE]) / scale[COUNT]
            moves[0] = change / scale[SIZE] if scale[SIZE] > 0 else 0.0


@kernel
def note_target(move: float, records: Floats) -> None:
    """Take the target's change, in its mean changes."""
    move, keep = min(max(move, -CAP), CAP), 1 - 1 / MEMORY
    for record in records:
        for delay in range(record.shape[1]):
            product = move * min(max(record[MOVES, delay], -CAP), CAP)
            record[SUM, delay] = keep * record[SUM, delay] + product
            record[SQUARES, delay] = keep * keep * record[SQUARES, delay] + product * product


@kernel
def explains(move: float, records: Floats) -> bool:
    for record in records:
        best, evidence = 0, 0.0
        for delay in range(record.shape[1] - 1):
            score = record[SUM, delay] / np.sqrt(record[SQUARES, delay] + 1e-12)
            if abs(score) > abs(evidence):
                best, evidence = delay, score
        sign = np.sign(evidence * move)
        jump = max(sign * record[MOVES, best], sign * record[MOVES, best + 1])  # a response takes two rows
        if abs(evidence) > CLEAR and jump >= max(JUMP, abs(move) / 3):
            return True
    return False
