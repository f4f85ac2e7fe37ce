"""The service's two clocks: the machine's, and one that moves only with pushed readings."""

from collections.abc import Collection, Sequence

import numpy as np

from softgauge.config import Config
from softgauge.store import Store
from softgauge.store.leaps import SHORTEST, admit_times
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading
from softgauge_connectors.times import MINUTE, iso, wall_clock


class WallClock:
    wall = True
    skew = MINUTE
    """How far ahead of it a sender's clock may be."""

    def now(self) -> int:
        return wall_clock()

    def grace(self, period: int) -> int:
        """Give how long after its time a row closes, so that its last readings can arrive."""
        return min(period // 10, 2000)

    def waits(self, periods: Collection[int]) -> list[int]:
        """Give the time until the next row of each period is due."""
        now = self.now()
        return [period - (now - self.grace(period)) % period for period in periods]

    def admit(
        self, config: Config, store: Store, readings: Sequence[Reading], newest: int, leap: bool
    ) -> None:
        """Refuse a push whose time is in doubt. It is called inside the push's transaction."""
        if newest > (now := self.now()) + self.skew:
            raise InputError(
                f"{iso(newest)} is in the future: it is {iso(now)} here; check the time and its zone"
            )

    def move(self, time: int) -> None:
        """No reading moves it."""


class DataClock:
    """It shows the time of the newest reading, and 0 until there is one."""

    wall = False
    skew = 0

    def __init__(self, time: int) -> None:
        self._time = time

    def now(self) -> int:
        return self._time

    def grace(self, period: int) -> int:
        return 0

    def waits(self, periods: Collection[int]) -> list[int]:
        return []

    def admit(
        self, config: Config, store: Store, readings: Sequence[Reading], newest: int, leap: bool
    ) -> None:
        if newest - self._time >= SHORTEST:
            times = np.array([reading.time for reading in readings], np.int64)
            admit_times(config, store, self._time, times, confirmed=leap, how='push it with "leap": true')
        store.set_metadata("pushed", max(newest, self._time))

    def move(self, time: int) -> None:
        self._time = time


Clock = WallClock | DataClock
