"""`[gauges.<name>]`: a terahertz spectrometer whose scans give a gangue percentage."""

from pydantic import Field

from softgauge_connectors.settings import ConfigPath, Duration, Settings


class GaugeSettings(Settings):
    calibration: ConfigPath
    """The file that `softgauge thz calibrate` wrote."""
    was: str | None = None
    """Its former name, whose results it takes over."""
    reference: ConfigPath | None = None
    """The empty-beam scan, read anew for each sample. Without it, each scan must hold its own."""
    watch: ConfigPath | None = None
    """A folder that the spectrometer saves its scans in."""
    settle: Duration = Field(default="2s", gt=0)  # type: ignore[assignment]
    """How long a file in that folder must stay unchanged before it is read."""
    valid_for: Duration = Field(default="1h", gt=0)  # type: ignore[assignment]
    """How long a result stands for the coal on the belt."""
    repeat_mark: str | None = Field(default=None, min_length=1)
    """Files whose names differ only in the number after this mark are of one pellet, and are averaged."""
