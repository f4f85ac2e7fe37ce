"""What a sensor publishes: cheap members beside its network, their blend, its interval and its scores."""

from softgauge_models.ensemble.ensemble import Ensemble
from softgauge_models.ensemble.forecast import Outlook
from softgauge_models.ensemble.scoreboard import LiveScores

__all__ = ["Ensemble", "LiveScores", "Outlook"]
