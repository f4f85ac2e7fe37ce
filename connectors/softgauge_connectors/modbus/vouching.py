"""Whether a status register or a heartbeat counter vouches for a device's values.

A gateway keeps answering with the last values of a dead meter, and so does a meter whose detector has failed.
"""

import math
import time

from softgauge_connectors.modbus.connection import ReadFailed
from softgauge_connectors.modbus.settings import Heartbeat, Status, Voucher
from softgauge_connectors.times import format_duration

UNPROVEN = "its heartbeat has not yet been seen to move"
"""The doubt at every start, which is no fault."""


class Vouching:
    """One voucher's verdict, poll by poll."""

    def __init__(self, voucher: Voucher, period: int) -> None:
        self._voucher, self._period = voucher, period
        self._name = f"the {'status' if isinstance(voucher, Status) else 'heartbeat'}, {voucher.label},"
        self._beat: bytes | None = None
        self._moved_at, self._made_at = -math.inf, time.monotonic()
        self._last_doubt: str | None = None
        self.doubt: str | None = None
        """Why the values of the last poll may not be believed."""

    def take(self, raw: bytes | ReadFailed) -> None:
        """A doubt lasts one poll longer than its cause, since that poll's values were read before this."""
        doubt = self._judge(raw)
        self.doubt, self._last_doubt = doubt or self._last_doubt, doubt

    @property
    def is_fresh(self) -> bool:
        """Say whether a value that has not changed is known to hold for this period."""
        return isinstance(self._voucher, Status) or time.monotonic() - self._moved_at < self._period / 1000

    def _judge(self, raw: bytes | ReadFailed) -> str | None:
        voucher = self._voucher
        if isinstance(raw, ReadFailed):
            self._beat = None  # it may move once more, and then die, before we see it again
            return f"{self._name} cannot be read: {raw}"
        if isinstance(voucher, Status):
            number = voucher.number(raw)
            if voucher.mask and math.isfinite(number):
                number = int(number) & voucher.mask
            return (
                None if number in voucher.good else f"{self._name} is {number}; see the device's own display"
            )
        assert isinstance(voucher, Heartbeat)
        if voucher.bit is not None:
            raw = bytes([int(voucher.number(raw))])
        if self._beat not in (None, raw):
            self._moved_at = time.monotonic()
        self._beat, within = raw, voucher.within or 2 * self._period
        if time.monotonic() - self._moved_at <= within / 1000:
            return None
        if time.monotonic() - self._made_at <= within / 1000:
            return UNPROVEN
        return f"{self._name} has not moved in {format_duration(within)}; check the device and its link"
