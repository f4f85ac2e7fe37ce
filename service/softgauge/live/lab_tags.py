"""Take laboratory results from the DCS tags that hold the newest one."""

import math
from collections.abc import Callable, Sequence

from softgauge.config import Config
from softgauge.engine.lab.results import LabResult, from_tag
from softgauge.live.recorder import Recorder
from softgauge_connectors.reading import Reading
from softgauge_connectors.times import EARLIEST


class LabTags:
    """It goes by the stored readings, so that it finds the results that a backtest of them would."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._values = {each.lab.tag: math.nan for each in config.sensors.values() if each.lab.tag}
        self._read_to = dict.fromkeys(self._values, EARLIEST)
        self._changed = set(self._values)

    def note(self, reading: Reading) -> None:
        if reading.tag in self._values and reading.good and reading.value != self._values[reading.tag]:
            self._values[reading.tag] = reading.value
            self._changed.add(reading.tag)

    def take(self, recorder: Recorder, add: Callable[[str, Sequence[LabResult], str], None]) -> None:
        """Hand `add` each target's results and their tag. After a `StorageFault`, the next call retries."""
        for tag in sorted(self._changed):
            recorder.flush(strict=True)
            series = recorder.store.readings.series(tag, self._read_to[tag])
            for sensor in (each for each in self._config.sensors.values() if each.lab.tag == tag):
                bounds = self._config.tags[sensor.target].bounds
                results = from_tag(series, sensor.lab.delay or 0, bounds)
                # By when they came, since another `delay` would make new samples of them all.
                taken = {(each.known_at, each.value) for each in recorder.store.lab_results(sensor.target)}
                add(
                    sensor.target, [each for each in results if (each.known_at, each.value) not in taken], tag
                )
                self._read_to[tag] = results[-1].known_at - 1 if results else self._read_to[tag]
            self._changed.remove(tag)
