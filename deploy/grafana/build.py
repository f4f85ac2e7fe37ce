"""Write the dashboards' JSON: `python -m deploy.grafana.build`."""

from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync

from deploy.grafana.panels import GREY, colour, figure, trend, variable, words

FOLDER = Path(__file__).with_name("dashboards")

_LIMIT = colour(GREY) | {"custom.lineStyle": {"fill": "dash", "dash": [10, 10]}}
_EDGE = colour(GREY) | {"custom.lineWidth": 0}
_STYLES = {
    "Measured": colour("text"),
    "Forecast": colour(GREY) | {"custom.lineWidth": 3},
    "Band, high": _EDGE | {"custom.fillBelowTo": "Band, low", "custom.fillOpacity": 25},
    "Band, low": _EDGE,
    "High limit": _LIMIT,
    "Low limit": _LIMIT,
}


def operators() -> Dashboard:
    dashboard = _dashboard("operators", "now-3h", "now+1h")
    for name, model in (("ash", "emd-lstm|inferential"), ("underflow", "de-lstm")):
        sensor = f'sensor="${name}"'
        dashboard.with_variable(variable(name, "sensor", f'{{model=~"{model}"}}', shown=True))
        for label in ("step", "horizon", "shift", "unit"):
            dashboard.with_variable(variable(f"{name}_{label}", label, f"{{{sensor}}}", shown=False))
        _add_sensor(dashboard, name, sensor)
    return dashboard


def engineers() -> Dashboard:
    dashboard, chosen = _dashboard("engineers", "now-24h", "now"), 'sensor=~"$sensor"'
    dashboard.with_variable(variable("sensor", "sensor", "", shown=True).multi(True))

    def each(metric: str) -> dict[str, str]:
        return {"{{sensor}}": f"softgauge_{metric}{{{chosen}}}"}

    errors = each("error") | {"{{sensor}}, last value": f"softgauge_last_value_error{{{chosen}}}"}
    jobs = f"sum by (outcome) (round(increase(softgauge_training_jobs_total{{{chosen}}}[6h])))"
    shares = {"{{sensor}} {{member}}": f"softgauge_member_weight_ratio{{{chosen}}}"}
    tolerances = {
        f"{{{{sensor}}}}, {side} limit": f"{sign}softgauge_smallest_fault{{{chosen}}}"
        for side, sign in (("high", ""), ("low", "-"))
    }
    links = {
        "source {{source}}": "softgauge_source_connected",
        "output {{output}}": "softgauge_output_connected",
    }
    rows = {
        "The whole plant": [
            trend("Sensors by quality", 12, {"{{quality}}": "sum by (quality) (softgauge_quality)"}),
            trend(
                "The five lowest skills",
                12,
                {"{{sensor}}": "bottomk(5, softgauge_skill_ratio)"},
                "percentunit",
            ),
        ],
        "Models": [
            trend("Skill against the last value", 8, each("skill_ratio"), "percentunit"),
            trend("Readings inside the 90 % band", 8, each("coverage_ratio"), "percentunit"),
            trend("Mean error", 8, errors),
            trend("Drift: reading less forecast", 6, each("drift")),
            trend("Each member's share", 6, shares, "percentunit"),
            trend("Model version", 6, each("model_version")),
            trend("Training jobs in six hours", 6, {"{{outcome}}": jobs}),
        ],
        "Instruments": [
            trend(
                "Why a sensor is not good",
                8,
                {"{{sensor}} {{reason}} {{tag}}": f"softgauge_reason{{{chosen}}}"},
            ),
            trend("Reading less what the inputs give", 8, each("residual") | tolerances),
            trend(
                "Why there is no advice",
                8,
                {"{{sensor}} {{reason}}": f"softgauge_advice_withheld{{{chosen}}}"},
            ),
        ],
        "Connections": [
            trend("Connected", 8, links, "bool_yes_no"),
            trend(
                "Reconnects in an hour", 8, {"{{source}}": "increase(softgauge_source_reconnects_total[1h])"}
            ),
            trend("Tags that are not good", 8, {"{{source}}": "softgauge_source_failing_tags"}),
            trend("Age of the target's last good reading", 12, each("data_age_seconds"), "s"),
            trend(
                "Server's clock ahead of ours", 12, {"{{source}}": "softgauge_source_clock_skew_seconds"}, "s"
            ),
        ],
        "The service": [
            trend("Cycle time", 6, {"All sensors": "softgauge_cycle_seconds"}, "s"),
            trend("Memory", 6, {"Resident": 'process_resident_memory_bytes{job="softgauge"}'}, "bytes"),
            trend(
                "Disk",
                6,
                {"Free": "softgauge_disk_free_bytes", "Database": "softgauge_database_bytes"},
                "bytes",
            ),
            trend("Storage fault", 6, {"Fault": "softgauge_storage_fault"}, "bool_yes_no"),
        ],
    }
    for title, panels in rows.items():
        dashboard.with_row(Row(title))
        for panel in panels:
            dashboard.with_panel(panel)
    return dashboard


def files() -> dict[Path, str]:
    encoder = JSONEncoder(indent=1, sort_keys=True)
    return {
        FOLDER / f"{each.__name__}.json": encoder.encode(each().build()) + "\n"
        for each in (operators, engineers)
    }


def _dashboard(readers: str, start: str, end: str) -> Dashboard:
    return (
        Dashboard(f"softgauge for {readers}")
        .uid(f"softgauge-{readers}")
        .tags(["softgauge"])
        .time(start, end)
        .refresh("10s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .readonly()
    )


def _add_sensor(dashboard: Dashboard, name: str, sensor: str) -> None:
    at_horizon, shift = f'{{{sensor}, step="${name}_step"}}', f" offset ${name}_shift"
    stopped = f'label_replace(softgauge_stopped{{{sensor}}} == 1, "quality", "stopped", "", "")'
    quality = f"{stopped} or on (sensor) softgauge_quality{{{sensor}}} == 1"
    good = f'label_replace(softgauge_quality{{{sensor}, quality="good"}} == 1, "reason", "none", "", "")'
    reasons = f"softgauge_reason{{{sensor}}} or {good}"
    lines = {
        "Measured": _no_further(f"softgauge_measured{{{sensor}}}"),
        "Forecast": _no_further(f"softgauge_forecast{at_horizon}", shift),
        "Band, high": _no_further(f"softgauge_forecast_upper{at_horizon}", shift),
        "Band, low": _no_further(f"softgauge_forecast_lower{at_horizon}", shift),
        "High limit": f"last_over_time(softgauge_spec_high{{{sensor}}}[2h])",
        "Low limit": f"last_over_time(softgauge_spec_low{{{sensor}}}[2h])",
    }
    panels = (
        figure(f"In ${name}_horizon (${name}_unit)", 4, f"softgauge_forecast{at_horizon}"),
        figure(f"Measured now (${name}_unit)", 4, f"softgauge_measured{{{sensor}}}"),
        figure("Advice", 3, f"softgauge_advice{{{sensor}}}", absent="Hold"),
        figure("Input when last trusted", 4, f"softgauge_last_trusted_input{{{sensor}}}", absent="No doubt"),
        words("Quality", 3, "{{quality}}", quality, {"uncertain": "#f2b418", "bad": "#8a2ba8"}),
        words("Reasons", 6, "{{reason}} {{tag}}", reasons),
        trend("Each forecast at the time that it is for", 24, lines, styles=_STYLES).height(10),
    )
    dashboard.with_row(Row(f"${name}"))
    for panel in panels:
        dashboard.with_panel(panel)


def _no_further(selector: str, shift: str = "") -> str:
    """In a range that ends after now, Prometheus would repeat the newest sample for five more minutes."""
    return f"{selector}{shift} and present_over_time({selector}[$__rate_interval]{shift})"


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
