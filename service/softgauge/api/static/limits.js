// Where a value or a path is outside the specification, in words.

import { clock } from "./plant.js";
import { t } from "./words.js";

const SIDES = [
  { end: 1, past: (value, limit) => value > limit, words: (fields) => t("▲ {what} above {limit}", fields) },
  { end: 0, past: (value, limit) => value < limit, words: (fields) => t("▼ {what} below {limit}", fields) },
];

/** Give a sentence for each limit that any of `points` is past. If they have times, it says when. */
export function breaches(what, points, spec, { unit, period }) {
  return SIDES.flatMap(({ end, past, words }) => {
    const limit = spec?.[end], outside = ({ value }) => limit != null && value != null && past(value, limit);
    const first = points.find(outside), back = points[points.findLastIndex(outside) + 1];
    if (!first) return [];
    const breach = words({ what, limit: `${Number(limit.toPrecision(6))} ${unit}`.trim() });
    const at = (point) => clock(Date.parse(point.time), period);
    if (!first.time) return [breach];
    return [back ? t("{breach} from {start}, back at {end}", { breach, start: at(first), end: at(back) }) : t("{breach} from {start} on", { breach, start: at(first) })];
  });
}

/** The warnings of a forecast's path, as the meter will read it and, where that says more, as the laboratory would. */
export function pathBreaches(points, { value, lab_corrected: corrected, spec }, sensor) {
  const what = points[0].time || sensor.steps ? t("Forecast") : t("Estimated"), warnings = breaches(what, points, spec, sensor);
  if (corrected == null || corrected === value) return warnings;
  const shifted = points.map((point) => ({ ...point, value: point.value + corrected - value }));
  const news = breaches(what, shifted, spec, sensor).map((text) => !warnings.includes(text));
  return [...warnings, ...breaches(t("On the lab’s scale, forecast"), shifted, spec, sensor).filter((_, at) => news[at])];
}
