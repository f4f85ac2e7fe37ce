"""The backtest's report: should this sensor be trusted, and the evidence."""

from pathlib import Path

import orjson

from softgauge.backtest import figures, verdict
from softgauge.backtest.run import Backtest
from softgauge.backtest.scores import score
from softgauge.backtest.timeline import timeline
from softgauge.reasons import in_words
from softgauge.reports.page import write_report


def write_backtest_report(out: Path, results: list[Backtest], timezone: str) -> str:
    """Write `report.html` and `scores.json`, and give the verdicts as a few plain lines."""
    scores = {result.name: score(result) for result in results}
    verdicts = {name: verdict.judge(each) for name, each in scores.items()}
    sensors = [
        {
            "name": result.name,
            "settings": result.settings,
            "scores": scores[result.name],
            "verdict": verdicts[result.name],
            "timeline": timeline(result, timezone),
            "figures": figures.draw(scores[result.name]),
        }
        for result in results
    ]
    words = {"number": verdict.number, "percent": verdict.percent, "change": verdict.change}
    write_report(
        out / "report.html",
        "backtest/report.html",
        sensors=sensors,
        timezone=timezone,
        in_words=in_words,
        **words,
    )
    document = {"sensors": {name: {"verdict": verdicts[name], **vars(each)} for name, each in scores.items()}}
    (out / "scores.json").write_bytes(orjson.dumps(document, option=orjson.OPT_INDENT_2))
    return "\n".join(
        "\n  ".join([f"{name}: {each.headline}", *each.findings]) for name, each in verdicts.items()
    )
