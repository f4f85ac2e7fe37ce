"""The few kinds of panel that both dashboards are made of."""

from collections.abc import Mapping

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models.common import BigValueColorMode, BigValueGraphMode, BigValueTextMode
from grafana_foundation_sdk.models.dashboard import (
    DataSourceRef,
    DynamicConfigValue,
    FieldColorModeId,
    VariableHide,
    VariableRefresh,
)

SOURCE = DataSourceRef(type_val="prometheus", uid="softgauge-prometheus")
GREY = "#8d959c"

Queries = Mapping[str, str]
"""PromQL by legend."""
Styles = Mapping[str, Mapping[str, object]]
"""Field settings by legend."""


def colour(name: str) -> dict[str, object]:
    return {"color": {"mode": "fixed", "fixedColor": name}}


def variable(name: str, label: str, selector: str, *, shown: bool) -> dashboard.QueryVariable:
    """A variable over one label of `softgauge_sensor_info`."""
    return (
        dashboard.QueryVariable(name)
        .datasource(SOURCE)
        .query(f"label_values(softgauge_sensor_info{selector}, {label})")
        .refresh(VariableRefresh.ON_DASHBOARD_LOAD)
        .hide(VariableHide.DONT_HIDE if shown else VariableHide.HIDE_VARIABLE)
    )


def trend(
    title: str, span: int, queries: Queries, unit: str = "none", styles: Styles | None = None
) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).span(span).height(8).datasource(SOURCE).unit(unit)
    panel.legend(common.VizLegendOptions().show_legend(True))
    for index, (legend, expression) in enumerate(queries.items()):
        panel.with_target(_query(index, legend, expression).range())
    for legend, style in (styles or {}).items():
        panel.override_by_name(legend, _settings(style))
    return panel


def figure(title: str, span: int, expression: str, absent: str = "—") -> stat.Panel:
    return _present(title, span, "", expression).no_value(absent).text_mode(BigValueTextMode.VALUE)


def words(
    title: str, span: int, legend: str, expression: str, colours: Mapping[str, str] | None = None
) -> stat.Panel:
    """Show the labels of whatever the query finds, on a colour if they have one."""
    panel = _present(title, span, legend, expression).text_mode(BigValueTextMode.NAME)
    panel.color_mode(BigValueColorMode.BACKGROUND_SOLID if colours else BigValueColorMode.NONE)
    for name, fill in (colours or {}).items():
        panel.override_by_name(name, _settings(colour(fill)))
    return panel


def _present(title: str, span: int, legend: str, expression: str) -> stat.Panel:
    """An instant query, so that a value that has left the metrics leaves the panel.

    It runs at the end of the panel's range, which must be now even where the dashboard's is later.
    """
    return (
        stat.Panel()
        .title(title)
        .span(span)
        .height(4)
        .datasource(SOURCE)
        .time_from("1m")
        .hide_time_override(True)
        .graph_mode(BigValueGraphMode.NONE)
        .color_mode(BigValueColorMode.NONE)
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.FIXED).fixed_color(GREY))
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .with_target(_query(0, legend, expression).instant())
    )


def _query(index: int, legend: str, expression: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(chr(ord("A") + index)).expr(expression).legend_format(legend)


def _settings(style: Mapping[str, object]) -> list[DynamicConfigValue]:
    return [DynamicConfigValue(key, value) for key, value in style.items()]
