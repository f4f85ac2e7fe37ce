"""Render a report as one HTML file that needs no network."""

from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs


def write_report(path: Path, template: str, **values: Any) -> None:
    """Fill a template that extends `base.html`. Text is escaped; `{{ figure | plot }}` draws a figure.

    Plotly reads a few HTML tags in titles and legends, so pass users' names to it through `html.escape`.
    """
    templates = Environment(
        loader=PackageLoader("softgauge", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["plot"] = _plot
    page = templates.get_template(template).render(plotly=Markup(get_plotlyjs()), **values)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")


def _plot(figure: go.Figure) -> Markup:
    figure.update_layout(template="simple_white", font={"family": "system-ui, sans-serif", "size": 13})
    # By default Plotly offers a button that uploads the chart, and the plant's data with it.
    options = {"displaylogo": False, "responsive": True, "showSendToCloud": False}
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, config=options))
