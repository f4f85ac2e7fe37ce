"""The config file: one TOML file describes one plant."""

from softgauge.config.load import load_config
from softgauge.config.plant import Config

__all__ = ["Config", "load_config"]
