// The laboratory beside the meter, with their difference and its control chart.

import { timeTicks, valueAxis } from "./axes.js";
import { svg } from "./dom.js";
import { t } from "./words.js";

/** Draw the results of `GET .../lab` that were compared with the meter, in three strips. */
export function drawLabChart(area, results) {
  const points = results.filter((each) => each.bias != null).map((each) => ({
    ...each,
    time: (Date.parse(each.sampled_at) + Date.parse(each.sampled_until)) / 2,
    gap: each.value - each.meter,
  }));
  area.parentElement.hidden = points.length < 2;
  const { clientWidth: width, clientHeight: height } = area;
  if (!width) return;
  const em = parseFloat(getComputedStyle(area).fontSize), left = 4 * em, right = width - em, tall = (height - 1.9 * em) / 3;
  const times = points.map((each) => each.time), from = Math.min(...times), until = Math.max(...times, from + 1);
  const x = (time) => left + ((time - from) / (until - from)) * (right - left);
  const ticks = timeTicks(from, until, (right - left) / (7 * em));

  function strip(place, title, dots, line, limits = []) {
    const top = place * tall + 1.5 * em, bottom = (place + 1) * tall;
    const axis = valueAxis([], [...points.flatMap((each) => [each[dots], each[line]]), ...limits], 4);
    const y = (value) => bottom - ((value - axis.low) / (axis.high - axis.low)) * (bottom - top);
    const xy = (point, key) => `${x(point.time).toFixed(1)},${y(point[key]).toFixed(1)}`;
    const across = (values) => values.map((value) => `M${left},${y(value)}H${right}`).join("");
    const shape = (kind, d) => svg("path", { class: kind, d });
    const marked = (some, key) => some.map((point) => `M${xy(point, key)}h0`).join("");
    return [
      shape("grid", across(axis.ticks.map(([value]) => value)) + ticks.map(([time]) => `M${x(time)},${top}V${bottom}`).join("")),
      shape("limit", across(limits)),
      shape("line past", `M${points.map((point) => xy(point, line)).join("L")}`),
      dots ? shape("line samples", marked(points, dots)) : shape("line samples drifted", marked(points.filter((point) => point.drifted), line)),
      ...axis.ticks.map(([value, text]) => svg("text", { class: "level", x: left - 0.4 * em, y: y(value) }, text)),
      svg("text", { class: "tag", x: left, y: top - 0.35 * em }, title),
    ];
  }

  area.replaceChildren(svg(
    "svg",
    { width, height, role: "img", "aria-label": t("The laboratory beside the meter") },
    ...strip(0, t("Laboratory (dots) and meter"), "value", "meter"),
    ...strip(1, t("Their difference (dots) and the bias"), "gap", "bias"),
    ...strip(2, t("Control chart: past a limit, the meter has drifted"), null, "chart", [-1, 1]),
    ...ticks.map(([time, text]) => svg("text", { class: "time", x: x(time), y: height - 0.4 * em }, text)),
  ));
}
