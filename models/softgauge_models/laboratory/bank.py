"""A bank of models of the result: delayed inputs times slopes, plus a disturbance.

There is a model for each guess at the disturbance, on the result's own scale and on its logarithm, under
each prior for the slopes. They are averaged by how well each has lately foretold the next result, so nothing
is tuned. Times are in rows.
"""

from collections import deque
from dataclasses import dataclass
from statistics import median

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.laboratory.delays import Delays
from softgauge_models.laboratory.disturbance import CHANGE, Disturbance
from softgauge_models.laboratory.identification import Found, Identifier
from softgauge_models.laboratory.record import Record
from softgauge_models.laboratory.regression import PRIORS, STRENGTHS, add_products, improve

FEWEST = 3
"""Results before there is an estimate."""
_SLOPE_MEMORY, _SCORE_MEMORY, _ERROR_MEMORY, _INPUT_MEMORY = 0.998, 0.99, 0.97, 300
_TEMPER = 0.75
"""No model is right, so each result counts for less than a whole piece of evidence."""
_FAMILIAR = 5
"""Standard deviations from an input's mean beyond which it is clipped."""
_CONTENDS, _RESTS = 16, 8
"""Models whose score trails by more than the first are refitted only once in so many results."""
_TINY = 1e-30
_OUTLIER = 2.5
"""Mean errors beyond which a result counts for less in the slopes (Huber's weight)."""


@dataclass(frozen=True)
class Control:
    """A control input: its column, and its response or the means to find that."""

    column: int
    found: Found
    identifier: Identifier | None = None


class Bank:
    """Arrays of models are (guesses, scales, priors). A known response is part of every model."""

    def __init__(
        self, delays: Delays, control: Control | None, time: float, features: Floats, value: float
    ) -> None:
        self.count, self.record, self.found = 1, Record(), control.found if control else Found()
        self._delays, self._control = delays, control
        self._time, self._value, self._gaps = time, value, deque[float](maxlen=30)
        self._shift, self._positive = abs(value) / 10 + _TINY, value > 0
        self._largest = abs(value) + _TINY
        inputs, size = features.shape[1], features.size
        self._mean, self._variance, self._seen = np.zeros(inputs), np.zeros(inputs), np.zeros(inputs)
        self._note(features)
        self._disturbance = Disturbance(self._columns(np.nan_to_num(features), value))
        models = (len(CHANGE), 2, PRIORS)
        self._sums, self._weight = np.zeros((len(CHANGE), size + 2, size + 2)), 0.0
        self._slopes, self._known = np.zeros((*models, size)), self._known_slopes(features.shape)
        self._scores, self._errors, self._error_weight = np.zeros(models), np.zeros(models), 0.0
        self._weigh()

    def learn(self, time: float, features: Floats, value: float) -> None:
        """Take the next sample: score each model on it, and then refit them all."""
        age, self._positive = max(time - self._time, 0) / self._interval, self._positive and value >= 0
        self._largest = max(self._largest, abs(value))
        self._note(features)
        low, high, usual = self._bounds
        features = np.where(np.isnan(features), usual, np.clip(features, low, high))
        if self.count >= FEWEST:
            self._record(age, features.ravel(), value)
        variance = self._disturbance.variance(np.array(age))
        surprises = self._disturbance.update(age, self._columns(features, value))
        misses = surprises[:, -2:] - (surprises[:, :-2] @ self._known)[:, None]
        misses = np.abs(misses[..., None] - np.einsum("gspf,gf->gsp", self._slopes, surprises[:, :-2]))
        weights = self._score(misses, np.sqrt(variance), value)
        add_products(self._sums, surprises * np.sqrt(weights)[:, None], _SLOPE_MEMORY)
        self._weight = _SLOPE_MEMORY * self._weight + 1
        self._gaps.append(time - self._time)
        self.count, self._time, self._value = self.count + 1, time, value
        self._fit(features.shape)
        self._weigh()

    def estimate(self, held: Floats, times: Floats, steps: int) -> tuple[Floats, Floats]:
        """Give estimates at the last rows, whose `times` these are, and `steps` ahead, with half-widths."""
        slopes = self._mean_slopes.reshape(2, len(self._delays.windows), -1)
        effects = self._delays.apply(held, len(times), steps, slopes, self._bounds)
        if self._control and (response := self.found.response):
            moved = np.ascontiguousarray(held[:, self._control.column])
            effects[0] += response.effect(moved, len(times), steps, 0.0)
        ages = (times[:, None] + np.arange(1 + steps) - self._time).clip(0) / self._interval
        value, spread = self._combine(effects, ages)
        return value, self.record.reach * spread

    @property
    def _bounds(self) -> Floats:
        """Each input's least and greatest value that is not clipped, and its mean."""
        reach = np.where((self._seen > 10) & self._varies, _FAMILIAR * np.sqrt(self._variance), np.inf)
        if self._control and self.found.response:
            reach[self._control.column] = np.inf
        return np.array([self._mean - reach, self._mean + reach, self._mean])

    def effects(self) -> tuple[Floats, Floats]:
        """Give each input's gain, and its delay in rows."""
        slopes = self._linear_slopes
        gains = slopes.sum(axis=0)
        reached = (slopes * np.sign(gains)).clip(0).cumsum(axis=0)
        return gains, self._delays.centres[(reached >= reached[-1] / 2).argmax(axis=0)].astype(np.float64)

    def swings(self) -> Floats:
        """Give how far each input's usual swing moves the estimate."""
        return np.asarray(np.abs(self._linear_slopes).sum(axis=0) * np.sqrt(self._variance))

    def familiar(self, error: float) -> Floats:
        """Give the range of each input within which clipping costs the estimate under `error`."""
        margin = error / (np.abs(self._linear_slopes).sum(axis=0) + _TINY)
        return np.asarray(self._bounds[:2] + np.array([[-1], [1]]) * margin)

    @property
    def _linear_slopes(self) -> Floats:
        slopes = self._mean_slopes[0] + self._mean_slopes[1] * (self._value + self._shift) + self._known
        return np.asarray(slopes.reshape(len(self._delays.windows), -1))

    @property
    def _interval(self) -> float:
        return max(median(self._gaps), 1) if self._gaps else np.inf

    @property
    def _standing(self) -> Floats:
        """The scores. A response adds on the result's own scale, and so rules the logarithm out."""
        logarithm = self._positive and not self.found.response
        return np.asarray(self._scores + np.array([[0], [0 if logarithm else -np.inf]]))

    @property
    def _varies(self) -> Bools:
        return np.asarray(self._variance > 1e-14 * self._mean**2)

    def _columns(self, features: Floats, value: float) -> Floats:
        return np.append(features, (value, np.log(max(value, 0) + self._shift)))

    def _note(self, features: Floats) -> None:
        """Follow each input's mean and variance. One that is read for the first time has always been so."""
        read, (low, high, _) = np.isfinite(features[0]), self._bounds
        if self.count > 1 or self._seen.any():
            first = np.flatnonzero(np.tile(read & (self._seen == 0), len(features)))
            self._disturbance.level[:, first] = features.ravel()[first]
        self._seen += read
        share = read / self._seen.clip(1, _INPUT_MEMORY)
        features = np.nan_to_num(np.clip(features, low, high))
        move = features.mean(axis=0) - self._mean
        self._mean = self._mean + share * move
        self._variance = (1 - share) * (self._variance + share * move**2) + share * features.var(axis=0)

    def _record(self, age: float, features: Floats, value: float) -> None:
        effects = self._mean_slopes @ features + (self._known @ features, 0)
        estimate, spread = self._combine(effects, np.array(age))
        alone = (
            self._disturbance.level
            + self._disturbance.kept(np.array(age))[:, None] * self._disturbance.offset
        )
        alone = alone[:, -2] + (features - alone[:, :-2]) @ self._known
        weights = np.exp(_TEMPER * (self._scores[:, 0, 0] - self._scores[:, 0, 0].max()))
        without_inputs = value - float(weights @ alone / weights.sum())
        self.record.add(value - float(estimate), float(spread), without_inputs, value - self._value)

    def _score(self, misses: Floats, deviations: Floats, value: float) -> Floats:
        """Add each model's Laplace likelihood to its score, and give the sample's weight for each guess."""
        weights = np.ones(len(misses))
        if self._error_weight > 1.5:
            usual = self._usual_errors()
            stretch = np.array([[1], [max(value, 0) + self._shift]])
            self._scores = _SCORE_MEMORY * self._scores - np.log(usual * deviations[:, None, None] * stretch)
            self._scores -= 2.5 * np.log1p((misses / usual) ** 2 / 4)
            if self.count > 10:
                weights = np.minimum(_OUTLIER * (usual / (misses + 1e-300))[:, 0, -2], 1)
            misses = np.minimum(misses, 6 * usual + 1e-3 * self._sizes)
        self._errors = _ERROR_MEMORY * self._errors + misses
        self._error_weight = _ERROR_MEMORY * self._error_weight + 1
        return weights

    @property
    def _sizes(self) -> Floats:
        """On each scale, what an error is small beside. Results that repeat must leave room for a change."""
        return np.array([[self._largest], [1]])

    def _usual_errors(self) -> Floats:
        return self._errors / max(self._error_weight, 1) + 1e-6 * self._sizes

    def _fit(self, shape: tuple[int, ...]) -> None:
        variances, control = np.where(self._varies, self._variance, np.inf), self._control
        if control and control.identifier:
            guess = int(self._scores[:, 0].max(axis=1).argmax())
            penalty = variances * np.prod(shape) / (STRENGTHS[-1] * CHANGE[guess])
            self.found = control.identifier.identify(
                self._sums[guess, :-1, :-1], self._weight, penalty, self.found
            )
            self._known = self._known_slopes(shape)
        if control and self.found.response:
            variances[control.column] = np.inf
        if len(variances) and self.count >= FEWEST:
            best = self._standing.max(axis=2)
            turn = (self.count + np.arange(len(best)))[:, None] % _RESTS == 0
            due = (best > best.max() - _CONTENDS) | (turn & np.isfinite(best))
            improve(self._sums, self._weight, variances, CHANGE, self._known, due, self._slopes)

    def _known_slopes(self, shape: tuple[int, ...]) -> Floats:
        known = np.zeros(shape)
        if self._control and self.found.response:
            known[:, self._control.column] = self._delays.slopes(self.found.response)
        return known.ravel()

    def _weigh(self) -> None:
        """Collapse the bank into two sets of slopes and a few numbers for each guess."""
        weights = np.exp(_TEMPER * ((scores := self._standing) - scores.max()))
        weights /= weights.sum()
        slopes, shares = np.einsum("gsp,gspf->gsf", weights, self._slopes), weights.sum(axis=2)
        self._mean_slopes, self._shares = slopes.sum(axis=0), shares.sum(axis=0)
        slopes[:, 0] += shares[:, :1] * self._known
        self._level, self._offset = (
            shares * part[:, -2:] - np.einsum("gsf,gf->gs", slopes, part[:, :-2])
            for part in (self._disturbance.level, self._disturbance.offset)
        )
        self._spread = (weights * self._usual_errors()).sum(axis=2)

    def _combine(self, effects: Floats, ages: Floats) -> tuple[Floats, Floats]:
        """Give the estimate and its mean error, from the inputs' weighted effects on each scale."""
        kept, deviations = self._disturbance.kept(ages), np.sqrt(self._disturbance.variance(ages))
        plain, logged = (
            effects[scale] + (self._level[:, scale] + kept * self._offset[:, scale]).sum(axis=-1)
            for scale in (0, 1)
        )
        share = self._shares[1]
        size = np.exp(np.minimum(logged / share, np.log(self._shift) + 30)) if share > 1e-12 else 0 * plain
        spread = (deviations * (self._spread[:, 0] + size[..., None] * self._spread[:, 1])).sum(axis=-1)
        return plain + share * (size - self._shift), spread
