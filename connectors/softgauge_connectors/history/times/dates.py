"""Written dates, and whether the day or the month comes first."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import get_args

import numpy as np

from softgauge_connectors.history.options import DateOrder
from softgauge_connectors.history.times.stamps import DAY, Times

_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_SPELLINGS: dict[str, dict[DateOrder, str]] = {
    r"\d{4} \d\d? \d\d?": dict.fromkeys(_ORDERS, "%Y %m %d"),
    r"\d{8}": dict.fromkeys(_ORDERS, "%Y%m%d"),
    r"\d\d? \d\d? \d{4}": {"day-first": "%d %m %Y", "month-first": "%m %d %Y"},
    r"\d\d? \d\d? \d\d?": {"day-first": "%d %m %y", "month-first": "%m %d %y", "year-first": "%y %m %d"},
    r"\d\d? [a-z]{3} \d{4}": dict.fromkeys(_ORDERS, "%d %b %Y"),
    r"\d\d? [a-z]{3} \d\d": dict.fromkeys(_ORDERS, "%d %b %y"),
    r"\d{4} [a-z]{3} \d\d?": dict.fromkeys(_ORDERS, "%Y %b %d"),
    r"[a-z]{3} \d\d? \d{4}": dict.fromkeys(_ORDERS, "%b %d %Y"),
    r"[a-z]{3} \d\d? \d\d": dict.fromkeys(_ORDERS, "%b %d %y"),
}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@lru_cache(maxsize=20_000)
def read_date(text: str) -> dict[DateOrder, int]:
    """Give the date's midnight in milliseconds, under each order that makes it a date."""
    parts = [part if part.isdigit() else part[:3] for part in re.findall(r"[0-9]+|[a-z]+", text.lower())]
    plain = " ".join(part for part in parts if part not in _WEEKDAYS)
    patterns = next((found for shape, found in _SPELLINGS.items() if re.fullmatch(shape, plain)), {})
    days = {}
    for pattern in set(patterns.values()):
        with suppress(ValueError):
            day = datetime.strptime(plain, pattern).date()  # noqa: DTZ007
            days[pattern] = (day - date(1970, 1, 1)).days * DAY
    return {order: days[pattern] for order, pattern in patterns.items() if pattern in days}


def runs_through_midnight(times: Times) -> bool:
    """Say whether sorted times go from one day to the next in an ordinary step.

    Under the wrong order of day and month, each midnight is a jump of a month or a year.
    """
    steps, new_day = np.diff(times), np.diff(times // DAY) > 0
    if new_day.all():
        return False
    return bool((steps[new_day] <= min(max(3 * np.median(steps[~new_day]), DAY / 24), DAY - 1)).any())
