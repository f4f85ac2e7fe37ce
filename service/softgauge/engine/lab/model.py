"""The model of a target that its laboratory results teach, and what it says of itself."""

import math
from dataclasses import astuple, replace
from functools import cached_property
from typing import Any

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.control.loop import Loop
from softgauge.engine.lab.laboratory import Laboratory
from softgauge.engine.lab.status import InputEffect, LabStatus
from softgauge.maintenance import OPEN
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import format_duration
from softgauge_models.arrays import Floats, Ints
from softgauge_models.control.response import Response
from softgauge_models.ensemble import LiveScores
from softgauge_models.laboratory.bank import FEWEST, Bank, Control
from softgauge_models.laboratory.estimator import Estimator, Sample
from softgauge_models.laboratory.identification import Found, Identifier
from softgauge_models.laboratory.record import Record
from softgauge_models.state import State

READY = 20
"""Results before an estimate can be good."""
_MATTERS = 0.25
"""An input matters if its usual swing moves the estimate by this share of the mean error."""
_LOOK_BACK = 400
"""Rows that show how far the inputs' own moves take the estimate from its path."""


class LabModel:
    """`bank()` brings it up to date with the laboratory. Its attributes are as of the last such call."""

    def __init__(self, settings: SensorSettings, columns: tuple[str, ...], laboratory: Laboratory) -> None:
        self._settings, self._laboratory, self._rows = settings, laboratory, laboratory.rows
        control, steps = settings.control, max(settings.steps, 1)
        self.loop = Loop(control, columns, settings.period, steps, metered=False) if control else None
        self._samples: list[Sample] | None = None
        self._bank: Bank | None = None
        self._start(self.loop.response if self.loop else None)

    def use_response(self, response: Response | None) -> None:
        """Take the control input's effect from a meter, which shows it better than samples can."""
        if response != self._given:
            self._start(response)

    def bank(self) -> Bank | None:
        """Give None until there are enough results. With a meter, it is not made before it can stand in."""
        samples = self._laboratory.samples
        if samples is not self._samples:
            self._samples = samples
            enough = len(samples) >= (FEWEST if self._settings.inferential else READY)
            self._estimator.learn(samples if enough else [])
            self._bank = self._estimator.bank
            self._take_stock()
        return self._bank

    def state(self) -> State:
        """Give all that the results cannot tell again: a response from before the oldest of them."""
        found = self._estimator.control.found if self._estimator.control else Found()
        if not (found.response and len(found.intervals)):
            return {}
        return {"response": np.array(astuple(found.response)), "intervals": found.intervals}

    def restore(self, state: State) -> None:
        if "response" in state and (control := self._estimator.control) and control.identifier:
            gain, dead_time, lag = state["response"].tolist()
            found = Found(Response(gain, int(dead_time), lag), state["intervals"], "")
            self._estimator.control = replace(control, found=found)
        self._tell_loop()

    def _tell_loop(self) -> None:
        found = self._bank.found if self._bank else Found(self._given)
        if self.loop:
            # What the config gives in full is not called identified.
            told = self._settings.inferential and self._given
            self.loop.adopt(None if told else found.response, found.intervals, found.doubt)
        # A loop aims past the dead time, where the inputs that are on their way count too.
        self.steps = max(self._settings.steps, self.loop.aim if self.loop else 0)
        vars(self).pop("_unforeseen", None)

    def paths(self, stamps: Ints) -> Floats:
        """Give value, lower and upper for these consecutive rows, at each step from 0 to `steps`."""
        value, reach = self._estimate(stamps, self.steps)
        reach = np.hypot(reach, self._unforeseen)
        return np.stack([value, value - reach, value + reach], axis=-1)

    def scores(self) -> LiveScores:
        return self._scores

    def require_trained(self, name: str) -> str:
        """Say what has been learned, or what is lacking."""
        count = len(self._laboratory.samples)
        if self.bank() is None:
            raise InputError(
                f"sensor {name}: an estimate needs {FEWEST} laboratory results from times with readings of "
                f"its inputs, and there are {count}; give them with --lab"
            )
        return f"Learned from {count:,} laboratory results. {self._summary()}"

    def response(self) -> dict[str, Any] | None:
        """Describe the control input's effect, with a step test that suits a laboratory."""
        if self.loop is None or self.loop.response:
            return self.loop.description if self.loop else None
        (low, high), name, described = (
            self.loop.settings.limits,
            self.loop.settings.input,
            self.loop.description,
        )
        test = (
            f"A step test would tell: after each of {READY} samples, move {name} up or down in turn by "
            f"{(high - low) / 6:.2g}. Or give gain, dead_time and lag in the config."
        )
        summary = (
            f"No advice: the laboratory cannot tell the effect of {name}, as {described['doubt']}. {test}"
        )
        return described | {"step_test": test, "summary": summary}

    def status(self) -> LabStatus:
        self.bank()
        laboratory = self._laboratory
        return LabStatus(
            results=len(laboratory.samples),
            overdue_at=None if laboratory.overdue_at == OPEN else laboratory.overdue_at,
            meter_drift=laboratory.meter_drift,
            noise=laboratory.noise,
            from_inputs=self._helped if math.isfinite(self._helped) else None,
            inputs_help=self._inputs_help,
            inputs=self._effects,
            summary=self._summary(),
        )

    def _start(self, response: Response | None) -> None:
        control, identifier = self._settings.control, None
        column = self._rows.inputs.index(control.input) if control else 0
        if self.loop and response is None and self._settings.inferential:
            identifier = Identifier(self._rows.delays, column, self.loop.given)
        known = Control(column, Found(response, doubt="") if response else Found(), identifier)
        self._given, self._estimator = response, Estimator(self._rows.delays, known if control else None)
        self._samples = self._bank = None
        self._take_stock()

    def _take_stock(self) -> None:
        bank, inputs = self._bank, self._rows.inputs
        self._record = bank.record if bank else Record()
        self._scores = self._record.scores(self._settings.tolerance)
        self.ready = bank is not None and bank.count >= READY
        (self.skill, doubt), (self._helped, noise) = self._record.over_last_result, self._record.from_inputs
        self.failing = self.skill + max(1.65 * doubt, 0.05) < 0
        self._inputs_help = self._helped > max(1.65 * noise, 0.02)
        # A loop hides what its input does, so without a response nothing says where the product has gone.
        blind = self.loop is not None and self._given is None
        self.can_stand_in = self.ready and self.skill > doubt and not blind
        self.familiar, self.matters = np.full((2, len(inputs)), np.nan), np.ones(len(inputs), np.bool_)
        self._effects: dict[str, InputEffect] = {}
        if bank:
            gains, delays = bank.effects()
            self.matters = bank.swings() > _MATTERS * self._scores.error
            self.familiar = bank.familiar(self._scores.error)
            if self._settings.control:
                self.matters[inputs.index(self._settings.control.input)] |= bank.found.response is not None
            seconds = delays * self._settings.period / 1000
            effects = map(InputEffect, gains.tolist(), seconds.tolist(), self.matters.tolist())
            self._effects = dict(zip(inputs, effects, strict=True))
        self._tell_loop()

    def _estimate(self, stamps: Ints, steps: int) -> tuple[Floats, Floats]:
        assert self._bank
        response = self._bank.found.response
        before = max(self._rows.delays.lookback, response.lookback if response else 0) - 1
        end = int(self._rows.rows.stamps.searchsorted(stamps[-1], "right"))
        return self._bank.estimate(
            self._rows.held(end - len(stamps) - before, end), stamps.astype(np.float64), steps
        )

    @cached_property
    def _unforeseen(self) -> Floats:
        """A path holds the inputs still. Give the 90 % reach of what that missed, before the last sample."""
        assert self._samples
        rows, steps = self._rows.rows, self._settings.steps
        rows = rows[: int(rows.stamps.searchsorted(self._samples[-1].time, "right"))][-_LOOK_BACK - steps :]
        reach = np.zeros(1 + self.steps)
        if steps and (running := ~rows.stopped[:-steps]).any():
            value = self._estimate(rows.stamps, steps)[0]
            came = np.lib.stride_tricks.sliding_window_view(value[:, 0], 1 + steps)
            reach[: 1 + steps] = np.quantile(np.abs(came - value[:-steps])[running], 0.9, axis=0)
        return reach

    def _summary(self) -> str:
        count, helped = len(self._laboratory.samples), self._helped
        if not self.ready:
            return f"An estimate from the inputs needs {READY} laboratory results, and there are {count}."
        if not self._inputs_help:
            return "The inputs add nothing that the results can show: the estimate rests on past results."
        delays = [
            f"{tag} after about {format_duration(round(1000 * each.delay_seconds))}"
            if each.delay_seconds
            else f"{tag} at once"
            for tag, each in self._effects.items()
            if each.matters
        ]
        which = ", ".join(delays) or "each a little"
        return f"The inputs lower the estimate's error by {100 * helped:.0f} %: {which}."
