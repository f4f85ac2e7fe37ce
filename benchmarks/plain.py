"""The stack that one would write straight from the papers. It is what the speed figures are set against.

Each choice that the papers leave open goes the quicker way: the LSTMs read 20 steps and not all 220, give
the whole path in one pass, and run without gradients.
"""

from datetime import datetime

import numpy as np
import torch
from fastapi import FastAPI
from pydantic import BaseModel
from PyEMD import EMD
from torch import nn


class AshStack:
    """EMD-signal, and a 92-unit LSTM for each mode but the first."""

    def __init__(self):
        self.emd = EMD()
        self.networks = [(nn.LSTM(1, 92, batch_first=True), nn.Linear(92, 16)) for _ in range(10)]

    @torch.inference_mode()
    def forecast(self, window):
        modes = self.emd((window - window.mean()) / window.std())[1:, -20:]
        steps = torch.from_numpy(modes.astype(np.float32))[:, None, :, None]
        return sum(
            head(lstm(mode)[0][:, -1]) for mode, (lstm, head) in zip(steps, self.networks, strict=False)
        )


class DeLstm(nn.Module):
    """Three bidirectional layers of 256, attention and a dense head, over 10 steps of 5 signals."""

    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(5, 256, num_layers=3, bidirectional=True, batch_first=True)
        self.score, self.head = nn.Linear(512, 1), nn.Linear(512, 60)

    def forward(self, steps):
        states = self.lstm(steps)[0]
        return self.head((self.score(states).softmax(1) * states).sum(1))

    def one_pass(self, windows, truths):
        optimiser = torch.optim.Adam(self.parameters(), 0.001, weight_decay=0.01)
        for steps, truth in zip(windows.split(15), truths.split(15), strict=True):
            optimiser.zero_grad()
            nn.functional.mse_loss(self(steps), truth).backward()
            optimiser.step()


class Point(BaseModel):
    time: datetime
    value: float
    lower: float
    upper: float


class Share(BaseModel):
    value: float | None
    weight: float


class Forecast(BaseModel):
    sensor: str
    unit: str
    quality: str
    reasons: list[str]
    model_version: int
    issued_at: datetime
    target_time: datetime
    expires_at: datetime
    value: float
    lower: float
    upper: float
    trend: str
    path: list[Point]
    members: dict[str, Share]
    advice: dict | None
    advice_withheld: str | None
    lab_corrected: float | None
    skill: float | None
    measured: float | None
    inputs: dict[str, float | None]
    data_age: float | None


def plain_app(bodies):
    """An ordinary handler with a response model, over forecasts that are ready in memory."""
    app, forecasts = FastAPI(), {name: Forecast(**body) for name, body in bodies.items()}

    @app.get("/v1/sensors/{name}/forecast")
    async def forecast(name: str) -> Forecast:
        return forecasts[name]

    return app
