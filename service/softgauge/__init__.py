"""Soft sensors for mineral plants. These names are the Python API; docs/python.md describes them.

Each is imported when it is first used, so `import softgauge` loads neither torch nor pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from softgauge.api.answers import ForecastAnswer as ForecastAnswer
    from softgauge.config import Config as Config
    from softgauge.config import load_config as load_config
    from softgauge.library.backtest import run_backtest as run_backtest
    from softgauge.library.client import Client as Client
    from softgauge.library.client import ServiceError as ServiceError
    from softgauge.library.history import read_history as read_history
    from softgauge.library.sensor import Sensor as Sensor
    from softgauge_connectors.errors import InputError as InputError
    from softgauge_models.errors import DataError as DataError

_HOMES = {
    "Client": "softgauge.library.client",
    "Config": "softgauge.config",
    "DataError": "softgauge_models.errors",
    "ForecastAnswer": "softgauge.api.answers",
    "InputError": "softgauge_connectors.errors",
    "Sensor": "softgauge.library.sensor",
    "ServiceError": "softgauge.library.client",
    "load_config": "softgauge.config",
    "read_history": "softgauge.library.history",
    "run_backtest": "softgauge.library.backtest",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("softgauge")
    if name not in _HOMES:
        raise AttributeError(f"module 'softgauge' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(_HOMES[name]), name)
    return found


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
