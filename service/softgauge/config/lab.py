"""A sensor's `lab` table: where its laboratory results come from, and how they are used."""

from typing import Self

from pydantic import Field, model_validator

from softgauge_connectors.settings import ConfigPath, Duration, Settings


class LabSettings(Settings):
    delay: Duration | None = None
    """From the end of a sample to its report, for a result that does not say when that was."""
    overdue: Duration | None = Field(default=None, gt=0)
    """The age of the newest sample at which results are overdue; by default from the laboratory's habits."""
    watch: ConfigPath | None = None
    """A folder in which files of results are saved."""
    tag: str | None = None
    """A tag that holds the newest result."""
    column: str | None = None
    """The heading of the results in a file, where that is neither `value` nor the target's name."""
    where: dict[str, str] = Field(default_factory=dict)
    """The rows of a file that are this target's: for each heading, what its cell must say."""
    gain: float | None = Field(default=None, gt=0, le=1)
    """The share of each result's difference from the corrected meter that goes into the bias."""
    max_bias: float | None = Field(default=None, gt=0)
    """The largest bias, in the target's unit; by default a tenth of the meter's reading."""

    @model_validator(mode="after")
    def _tag_has_delay(self) -> Self:
        if self.tag and self.delay is None:
            raise ValueError("a tag does not say when its sample was taken; give delay too")
        return self
