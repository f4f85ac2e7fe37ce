"""Why a forecast or a measurement is not good. Names and numbers are public: add, and never renumber."""

from collections.abc import Sequence
from enum import IntEnum


class Reason(IntEnum):
    STOPPED = 1
    STALE = 2
    BAD_STATUS = 3
    OUT_OF_RANGE = 4
    FROZEN = 5
    SPIKE = 6
    STEP = 7
    MAINTENANCE = 8
    SETTLING = 9
    WARMING_UP = 10
    UNFAMILIAR = 11
    LOW_SKILL = 12
    IMPLAUSIBLE = 13
    EXPIRED = 14
    FAILED = 15
    CLOCK = 16
    SIMULATED_CALIBRATION = 17
    UNLIKE_CALIBRATION = 18
    NO_SCAN = 19
    SCAN_REFUSED = 20
    SIMULATED_SCAN = 21
    INCONSISTENT = 22
    JUMP = 23
    METER_DRIFT = 24
    LAB_OVERDUE = 25
    UNANSWERED = 26
    INTERVAL_MISSING = 27
    RIDING_THROUGH = 30
    FEW_RESULTS = 31
    LAB_HELD = 32
    MAY_SATURATE = 36
    THICKNESS_DISAGREES = 37
    REPEATS_DIFFER = 38
    REMOVED = 33
    RETURNED = 41

    def format(self, tag: str | None = None) -> str:
        """Give the form that clients see: `stale:clean_ash`, or `warming_up` where no tag is at fault."""
        return self.name.lower() if tag is None else f"{self.name.lower()}:{tag}"


WORDS = {
    Reason.STOPPED: "The plant is stopped, going by {tag}",
    Reason.STALE: "No fresh reading from {tag}",
    Reason.BAD_STATUS: "{tag} reports a bad status",
    Reason.OUT_OF_RANGE: "{tag} is outside its range",
    Reason.FROZEN: "{tag} has stopped changing",
    Reason.SPIKE: "{tag} jumped; waiting for the next reading to confirm it",
    Reason.STEP: "{tag} has just stepped to a new level",
    Reason.MAINTENANCE: "{tag} is out of service",
    Reason.SETTLING: "Settling after a start, a gap or a recalibration",
    Reason.RETURNED: "{tag} is reading again; the forecast is still settling",
    Reason.WARMING_UP: "Warming up: no network has been trained yet",
    Reason.UNFAMILIAR: "{tag} is far outside what the model has seen",
    Reason.LOW_SKILL: "Recent forecasts were worse than the last reading",
    Reason.IMPLAUSIBLE: "The forecast leaves the range of {tag}",
    Reason.EXPIRED: "No new result has been issued in time",
    Reason.FAILED: "The sensor failed; the service's log says why",
    Reason.CLOCK: "The clock was set back, to a time that has been forecast already",
    Reason.INCONSISTENT: "{tag} and the inputs disagree; take a sample",
    Reason.JUMP: "{tag} leapt further than it ever has; waiting for the meter to bear it out",
    Reason.UNANSWERED: "{tag} has not answered the loop's moves; take a sample",
    Reason.INTERVAL_MISSING: "Readings are far outside the forecast's interval",
    Reason.SIMULATED_CALIBRATION: "The calibration was made from simulated scans",
    Reason.UNLIKE_CALIBRATION: "The scan is unlike those in the calibration",
    Reason.NO_SCAN: "No scan has been measured yet",
    Reason.SCAN_REFUSED: "The last scan could not be measured",
    Reason.SIMULATED_SCAN: "The scan is simulated",
    Reason.MAY_SATURATE: "An old calibration may read too low or high this near its end; calibrate again",
    Reason.THICKNESS_DISAGREES: "The echo gives another thickness than the stated one",
    Reason.REPEATS_DIFFER: "The scans differ more than those of one pellet do",
    Reason.METER_DRIFT: "The laboratory and the meter of {tag} disagree; recalibrate the meter",
    Reason.LAB_OVERDUE: "No laboratory result has come for too long",
    Reason.RIDING_THROUGH: "Estimated from the inputs and the laboratory, without the meter",
    Reason.FEW_RESULTS: "There are too few laboratory results yet",
    Reason.LAB_HELD: "The newest laboratory result is held aside; confirm or correct it",
    Reason.REMOVED: "It has been taken out of the config",
}


def reason_code(reasons: Sequence[str]) -> int:
    """Give the number of the first reason, or 0."""
    return Reason[reasons[0].partition(":")[0].upper()].value if reasons else 0


def in_words(reason: str) -> str:
    name, _, tag = reason.partition(":")
    return WORDS[Reason[name.upper()]].format(tag=tag)
