"""A block of forecasts as arrays, and each of them as a `Forecast`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.control import loop
from softgauge.engine.intake.intake import CheckedRows, disbelieved
from softgauge.engine.quality import Qualities
from softgauge.forecast import Advice, Forecast, LastTrusted
from softgauge_connectors.record import Trend
from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.ensemble import EnsembleForecast

_TRENDS: tuple[Trend, ...] = ("steady", "rising", "falling")


@dataclass(frozen=True)
class Estimates:
    """What the inputs and the laboratory give. It stands for the forecast in the rows that are `used`."""

    used: Bools
    paths: Floats
    """Value, lower and upper from step 0 on: (rows, 1 + steps, 3)."""
    skill: float

    @cached_property
    def trend(self) -> Ints:
        """1 or -1 where the path moves by over a quarter of its interval."""
        move, width = self.paths[:, -1, 0] - self.paths[:, 0, 0], self.paths[:, -1, 2] - self.paths[:, -1, 1]
        return (4 * move > width).astype(np.int64) - (-4 * move > width)


@dataclass(frozen=True)
class ForecastBatch:
    sensor: str
    settings: SensorSettings
    block: CheckedRows
    qualities: Qualities
    model_version: int
    predicted: EnsembleForecast | None = None
    """Its rows mean nothing where the verdict is bad. None in a long stop or gap."""
    members: tuple[str, ...] = ()
    advice: loop.AdviceBatch | None = None
    bias: Floats | None = None
    last_trusted: Sequence[LastTrusted | None] = ()
    estimates: Estimates | None = None

    def __len__(self) -> int:
        return len(self.block)

    def __iter__(self) -> Iterator[Forecast]:
        return map(self.forecast, range(len(self)))

    def within(self, low: float, high: float) -> "ForecastBatch":
        """Keep values and intervals inside the target's range. One that lay outside has been judged."""
        predicted, estimates = self.predicted, self.estimates
        if predicted:
            paths = (predicted.value, predicted.lower, predicted.upper)
            value, lower, upper = (np.minimum(np.maximum(each, low), high) for each in paths)
            predicted = replace(predicted, value=value, lower=lower, upper=upper)
        if estimates:
            estimates = replace(estimates, paths=estimates.paths.clip(low, high))
        return replace(self, predicted=predicted, estimates=estimates)

    def forecast(self, row: int) -> Forecast:
        settings, (quality, reasons) = self.settings, self.qualities[row]
        inputs = map(_tidy, self.block.table[row, 1:].tolist())
        predicted = None if quality == "bad" else self.predicted
        path, members = np.empty((0, 3)), {}
        value = lower = upper = estimate = trend = skill = corrected = None
        if (estimates := self.estimates) and estimates.used[row]:
            whole = estimates.paths[row].round(decimals(estimates.paths[row, -1, 0]))
            path, estimate, (value, lower, upper) = whole[1:], float(whole[0, 0]), whole[-1].tolist()
            trend, skill = _TRENDS[estimates.trend[row]] if settings.steps else None, _tidy(estimates.skill)
            corrected = None if settings.inferential else value
        elif predicted:
            trend, skill = _TRENDS[predicted.trend[row]], _tidy(float(predicted.skill[row]))
            path = np.array((predicted.value[row], predicted.lower[row], predicted.upper[row])).T
            path = path.round(decimals(path[-1, 0]))
            value, lower, upper = path[-1].tolist()
            corrected = None if self.bias is None else _tidy(value + float(self.bias[row]))
            shares = zip(
                self.members,
                predicted.members[row, :, -1].tolist(),
                predicted.weights[row].tolist(),
                strict=True,
            )
            members = {name: {"value": _tidy(said), "weight": _tidy(share)} for name, said, share in shares}
        low, high = settings.limits(self.block.table[row, None])[0].tolist()
        advice = None
        if settings.control and self.advice and not math.isnan(self.advice.value[row]):
            advice = Advice(
                settings.control.input, float(self.advice.value[row]), bool(self.advice.limited[row])
            )
        return Forecast(
            sensor=self.sensor,
            issued_at=int(self.block.stamps[row]) * settings.period,
            period=settings.period,
            steps=settings.steps,
            quality=quality,
            reasons=reasons,
            model_version=self.model_version,
            value=value,
            lower=lower,
            upper=upper,
            trend=trend,
            path=path,
            members=members,
            advice=advice,
            advice_withheld=self.advice.withheld[row] or None if self.advice else None,
            lab_corrected=corrected,
            estimate=estimate,
            skill=skill,
            measured=None
            if disbelieved(self.block.faults[row, 0])
            else _tidy(float(self.block.measured[row])),
            inputs=dict(zip(settings.tags[1:], inputs, strict=False)),
            spec=settings.spec and (_tidy(low), _tidy(high)),
            last_trusted=self.last_trusted[row] if self.last_trusted else None,
            data_age=_tidy(float(self.block.age[row])),
        )


def decimals(number: float) -> int:
    """Keep seven significant digits, and at least five decimals."""
    return 5 if abs(number) >= 10 else 6 - math.floor(math.log10(abs(number) + 1e-15))


def _tidy(number: float) -> float | None:
    return round(number, decimals(number)) if math.isfinite(number) else None
