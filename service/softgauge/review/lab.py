"""The laboratory's results in a period, beside the meter or, where there is none, the served estimate."""

from dataclasses import dataclass

import numpy as np

from softgauge.backtest.evidence import Gain, gain, mean
from softgauge.backtest.samples import SAMPLE_BLOCK
from softgauge.engine.lab.conditions import stamps_of
from softgauge.review.served import Served
from softgauge_connectors.times import iso


@dataclass(frozen=True)
class Sample:
    sampled_at: str
    value: float
    beside: float
    """The mean of the meter, or of the estimate, during the sample."""


@dataclass(frozen=True)
class LabScores:
    """Over the samples that have something beside them, those that the sensor held aside included."""

    beside: str
    """The word `meter` or `estimate`."""
    paired: int
    offset: float
    """The mean of the laboratory less that."""
    spread: float
    mae: float
    last_result_mae: float
    over_last_result: Gain
    samples: list[Sample]


def lab_scores(served: Served) -> LabScores | None:
    results = [each for each in served.lab if served.start <= each.sampled_until < served.end]
    if not results:
        return None
    period, inferential = served.settings.period, served.settings.inferential
    stamps, values = served.rows.stamps, served.rows.table[:, 0]
    if inferential:
        stamps, values = served.forecasts["issued_at"].to_numpy() // period, served.column("estimate")
    spans = (stamps_of(each.span, period) for each in results)
    beside = np.array([mean(values[slice(*stamps.searchsorted((first, last + 1)))]) for first, last in spans])
    truth, known_at = np.array([each.value for each in results]), np.array([r.known_at for r in served.lab])
    earlier = (np.flatnonzero(known_at < each.sampled_at) for each in results)
    last = np.array([served.lab[known[-1]].value if len(known) else np.nan for known in earlier])
    above = truth - beside
    return LabScores(
        beside="estimate" if inferential else "meter",
        paired=int(np.isfinite(above).sum()),
        offset=mean(above),
        spread=mean((above - mean(above)) ** 2) ** 0.5,
        mae=mean(abs(above)),
        last_result_mae=mean(abs(last - truth)[np.isfinite(above)]),
        over_last_result=gain(above, last - truth, SAMPLE_BLOCK),
        samples=[
            Sample(iso(each.sampled_at), *pair)
            for each, pair in zip(results, zip(truth.tolist(), beside.tolist(), strict=True), strict=True)
        ],
    )
