"""What a backtest gives: its forecasts, their scores, and the report on whether to trust the sensor."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import orjson
import pandas as pd

from softgauge.backtest import figures, verdict
from softgauge.backtest.comparison import Comparison
from softgauge.backtest.estimates import Estimated
from softgauge.backtest.forecasts_table import forecasts_table, write_forecasts
from softgauge.backtest.lab_figures import estimate_timeline, meter_chart, meter_findings
from softgauge.backtest.run import Backtest
from softgauge.backtest.samples import SampleScores, judge_samples, score_samples
from softgauge.backtest.scores import Scores, score
from softgauge.backtest.timeline import timeline
from softgauge.reasons import in_words
from softgauge.reports.page import write_report


class BacktestResult:
    def __init__(
        self,
        sensors: Sequence[Backtest | Estimated],
        timezone: str,
        against: Mapping[str, Comparison] | None = None,
    ) -> None:
        self._sensors, self._timezone, self._against = sensors, timezone, against or {}

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """As `forecasts.csv`, with times in the plant's zone."""
        frame: pd.DataFrame = forecasts_table(self._sensors).to_pandas()
        for name in frame.select_dtypes("datetimetz"):
            frame[name] = frame[name].dt.tz_convert(self._timezone)
        return frame

    @cached_property
    def scores(self) -> dict[str, Any]:
        """As `scores.json`: each sensor's figures are under `["sensors"][name]`, and None is unknown."""
        scores: dict[str, Any] = orjson.loads(self._json())
        return scores

    def summary(self) -> str:
        """Give the verdicts as a few plain lines."""
        lines = []
        for each in self._sensors:
            said = self._verdicts[each.name]
            notes = []
            if isinstance(each, Backtest):
                notes = [f"The member {name} sat out: its {why}" for name, why in each.member_faults.items()]
                notes += meter_findings(each.lab)
            notes += self._against[each.name].lines() if self._against else []
            lines.append("\n  ".join([f"{each.name}: {said.headline}", *said.findings, *notes]))
        return "\n".join(lines)

    def write(self, folder: str | PathLike[str]) -> None:
        """Write `forecasts.csv`, `scores.json` and, last, `report.html`."""
        (out := Path(folder)).mkdir(parents=True, exist_ok=True)
        write_forecasts(out / "forecasts.csv", self._sensors)
        (out / "scores.json").write_bytes(self._json())
        self._write_report(out / "report.html")

    @cached_property
    def _scores(self) -> dict[str, Scores | SampleScores]:
        return {
            each.name: score(each) if isinstance(each, Backtest) else score_samples(each)
            for each in self._sensors
        }

    @cached_property
    def _verdicts(self) -> dict[str, verdict.Verdict]:
        return {
            name: verdict.judge(each) if isinstance(each, Scores) else judge_samples(each)
            for name, each in self._scores.items()
        }

    def _json(self) -> bytes:
        sensors = {
            name: {"verdict": self._verdicts[name], "against": self._against.get(name), **vars(each)}
            for name, each in self._scores.items()
        }
        return orjson.dumps({"sensors": sensors}, option=orjson.OPT_INDENT_2)

    def _plots(self, result: Backtest | Estimated) -> dict[str, Any]:
        scores, zone = self._scores[result.name], self._timezone
        if isinstance(result, Estimated):
            return {"timeline": estimate_timeline(result, zone)}
        assert isinstance(scores, Scores)
        return {
            "timeline": timeline(result, zone),
            "figures": figures.draw(scores),
            "meter_findings": meter_findings(result.lab),
            "meter_chart": meter_chart(result.lab, result.unit, zone) if result.lab else None,
        }

    def _write_report(self, path: Path) -> None:
        sensors = [
            {
                "name": each.name,
                "settings": each.settings,
                "scores": self._scores[each.name],
                "verdict": self._verdicts[each.name],
                "against": self._against.get(each.name),
                **self._plots(each),
            }
            for each in self._sensors
        ]
        words = {"number": verdict.number, "percent": verdict.percent, "change": verdict.change}
        write_report(
            path, "backtest/report.html", sensors=sensors, timezone=self._timezone, in_words=in_words, **words
        )
