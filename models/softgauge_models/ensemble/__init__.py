"""What a sensor publishes: cheap members beside its network, their blend, its interval and its scores."""

from softgauge_models.ensemble.ensemble import Ensemble
from softgauge_models.ensemble.forecast import EnsembleForecast
from softgauge_models.ensemble.scoreboard import LiveScores

__all__ = ["Ensemble", "EnsembleForecast", "LiveScores"]
