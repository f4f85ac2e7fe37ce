// Where a trend's grid lines go.

import { DAY, HOUR, MINUTE, SECOND, clock, date, offset } from "./plant.js";

const TIME_STEPS = [
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 4, 7, 14, 28].map((count) => count * DAY),
];

/** Give at most `most` pairs of time and label, at round times in the plant's zone. */
export function timeTicks(from, until, most) {
  const step = TIME_STEPS.find((each) => (until - from) / each <= most) ?? TIME_STEPS.at(-1);
  const ticks = [], shift = offset(from);
  for (let local = Math.ceil((from + shift) / step) * step; local <= until + shift + HOUR; local += step) {
    // Short steps run straight through a clock change; long ones must find midnight again after it.
    const time = local - (step > HOUR ? offset(local - shift) : shift);
    if (time > until) break;
    ticks.push([time, (time + offset(time)) % DAY ? clock(time, step) : date(time)]);
  }
  return ticks;
}

/** Give a range that holds `sure` and all but the wildest of `noisy`, and at most about `most` ticks. */
export function valueAxis(noisy, sure, most) {
  const sorted = Float64Array.from(noisy.filter(Number.isFinite)).sort();
  const spare = Math.floor(sorted.length / 400);
  const held = [sorted[spare], sorted.at(-1 - spare), ...sure].filter(Number.isFinite);
  if (!held.length) return { low: 0, high: 1, ticks: [] };
  let low = Math.min(...held), high = Math.max(...held);
  const margin = Math.max((high - low) * 0.06, Math.abs(high) * 1e-3) || 1;
  [low, high] = [low - margin, high + margin];
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => (high - low) / each <= most);
  // Ends on half steps keep the scale still from one forecast to the next.
  [low, high] = [(Math.floor((2 * low) / step) * step) / 2, (Math.ceil((2 * high) / step) * step) / 2];
  const ticks = [], decimals = Math.min(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)), 20);
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    ticks.push([count * step, (count * step).toFixed(decimals)]);
  }
  return { low, high, ticks };
}
