"""The metrics that softgauge has, and their text."""

import math
from collections import defaultdict
from collections.abc import Iterable

Sample = tuple[str, str, float | None]
"""A name from `HELP`, its labels as `labels` spells them, and the value. An unknown value is left out."""

HELP = {
    "sensor_info": "A sensor's settings. step and horizon are those of its full horizon.",
    "period_seconds": "The time between forecasts.",
    "forecast": "The target this many periods ahead, in its own unit. Absent while bad or expired.",
    "forecast_lower": "The low end of the forecast's 90 % interval.",
    "forecast_upper": "The high end of the forecast's 90 % interval.",
    "measured": "The target now, if it passed its checks.",
    "input": "Another of the sensor's tags now, if it passed its checks.",
    "spec_low": "The target's low specification limit.",
    "out_of_spec_in_seconds": "How far ahead the path first leaves the specification; absent if it does not.",
    "spec_unknown": "1 while a limit follows a tag that has no good reading.",
    "spec_high": "The target's high specification limit.",
    "constraint_low": "The least that a constraint allows its tag.",
    "constraint_high": "The most that a constraint allows its tag.",
    "quality": "1 for the forecast's present quality, and 0 for the other two.",
    "reason": "1 for each reason why the forecast is not good.",
    "stopped": "1 while the plant is stopped, which is no fault.",
    "data_age_seconds": "The time since the target's last good reading.",
    "advice": "The advised value of the control input. Absent whenever a loop should hold.",
    "advice_limited": "1 while a limit holds the advice back.",
    "advice_withheld": "1 for the reason why there is no advice.",
    "last_trusted_input": "While the meter is doubted, the control input when all was last trusted.",
    "residual": "The meter's reading less what the inputs give, smoothed.",
    "smallest_fault": "The residual beyond which the meter and the inputs disagree.",
    "lab_bias": "What the laboratory reads above the meter.",
    "member_weight_ratio": "A member's share of the blend at the full horizon.",
    "member_failing": "1 for each member that sits out because it raised an error or gave nonsense.",
    "error": "The mean absolute error of recent forecasts at the full horizon.",
    "last_value_error": "The same error for repeating the last reading.",
    "drift": "The mean of reading less forecast.",
    "skill_ratio": "1 - error / last value's error. Below 0, the last reading does better.",
    "skill_over_simple_ratio": "1 - error / the error of the best smoother or long-run level.",
    "coverage_ratio": "The share of recent readings inside their 90 % interval.",
    "direction_ratio": "The share of recent trends other than steady that came true.",
    "within_tolerance_ratio": "The share of recent forecasts within the plant's tolerance.",
    "scored_forecasts": "How many forecasts the live scores are over.",
    "model_version": "The network version that serves; 0 before the first.",
    "training_jobs_total": "Training jobs that have ended, by outcome.",
    "gangue_percent": "A terahertz gauge's newest result. Absent while bad or expired.",
    "gangue_lower_percent": "The low end of that result's interval.",
    "gangue_upper_percent": "The high end of that result's interval.",
    "gangue_quality": "1 for that result's present quality, and 0 for the other two.",
    "source_connected": "1 while the source has a session.",
    "source_reconnects_total": "Sessions that the source has opened after its first.",
    "source_clock_skew_seconds": "How far the server's clock is ahead of ours.",
    "source_failing_tags": "How many of the source's tags last gave a value that was not good.",
    "output_connected": "1 while the output can deliver.",
    "output_failing_sensors": "How many sensors' last forecasts the other side refused.",
    "cycle_seconds": "How long the last cycle took, over all sensors.",
    "stream_subscribers": "Open event streams.",
    "storage_fault": "1 while the state folder cannot be written.",
    "database_bytes": "The size of the database.",
    "disk_free_bytes": "The free space on the state folder's disk.",
    "disk_size_bytes": "The size of the state folder's disk.",
}

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def labels(**values: object) -> str:
    return ",".join(f'{name}="{str(value).translate(_ESCAPES)}"' for name, value in values.items())


def exposition(samples: Iterable[Sample]) -> bytes:
    """Give Prometheus's text format.

    The client library checks and escapes every label anew at each scrape, which at a site's size would
    hold up the polls.
    """
    families: dict[str, list[str]] = defaultdict(list)
    for name, spelled, value in samples:
        if value is not None and math.isfinite(value):
            series = f"{name}{{{spelled}}}" if spelled else name
            families[name].append(f"softgauge_{series} {+value}\n")
    parts = []
    for name, lines in families.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        parts += [f"# HELP softgauge_{name} {HELP[name]}\n# TYPE softgauge_{name} {kind}\n", *lines]
    return "".join(parts).encode()
