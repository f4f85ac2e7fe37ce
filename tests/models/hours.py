"""Hour after hour of fine-tuning, and hours of garbage to put in its way."""

from softgauge_models.networks.fine_tuning.gate import fine_tune
from tests.models.lagged_plant import DEAD_TIME, lagged_plant

GARBAGE = (
    "wandering input",
    "wandering target",
    "offset target",
    "shuffled target",
    "false link",
    "another plant",
)


def hourly(serving, history, start):
    """Run the job after each 60 rows that bring a truth. Give the row, the verdict and who then serves."""
    previous = since = None
    for end in range(start + 60, len(history) + 1, 60):
        if not history.learnable[end - 60 : end].any():
            continue
        verdict = fine_tune(serving, history[:end], previous=previous, promoted_at=since, seed=end)
        if verdict.outcome == "promoted":
            serving, previous, since = verdict.network, serving, int(history.stamps[end - 1]) + 1
        elif verdict.outcome == "rolled_back":
            serving, previous = previous, None
        yield end, verdict, serving


def spoil(rows, how, random):
    """Replace 60 rows of the lagged plant with readings that look as if a plant had made them."""
    wander = random.normal(0, 0.08, 60).cumsum()
    match how:
        case "wandering input":
            rows[:, 1] += wander
        case "wandering target":
            rows[:, 0] += wander
        case "offset target":
            rows[:, 0] += 1
        case "shuffled target":
            rows[:, 0] = random.permutation(rows[:, 0])
        case "false link":
            rows[:, 2] = wander * 10
            rows[DEAD_TIME:, 0] += wander[:-DEAD_TIME] * 2
        case "another plant":
            rows[:] = lagged_plant(160, int(random.integers(1000)), gain=-3.0).rows[100:]
