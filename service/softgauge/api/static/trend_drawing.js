// Draw a trend: the target, a strip for each input beneath it, and the spells and events along the time axis.

import { timeTicks, valueAxis } from "./axes.js";
import { svg } from "./dom.js";
import { STATES } from "./past.js";
import { called, clock, number, plant } from "./plant.js";
import { t } from "./words.js";

/** The height of an input's strip, in em. */
export const STRIP = 4.2;

const shape = (kind, d) => svg("path", { class: kind, d });
const label = (kind, x, y, text) => svg("text", { class: kind, x, y }, text);
const scale = (low, high, top, bottom) => (value) => bottom - Math.min(Math.max((value - low) / (high - low), 0), 1) * (bottom - top);
const values = (extremes) => [...extremes.low, ...extremes.high];
/** A Chinese character is about twice as wide as a letter. */
const widthOf = (text) => [...text].reduce((sum, each) => sum + (each > "\u2e80" ? 0.9 : 0.5), 1);

/** Split points into the unbroken stretches that have a value. */
function runs(points) {
  const found = [[]];
  for (const point of points) point.low == null ? found.push([]) : found.at(-1).push(point);
  return found.filter((run) => run.length);
}

/** Fill `area`, and give the functions between a time and its place across it. */
export function drawTrend(area, { sensor, from, until, issued, past, path, plan, samples, spec }) {
  const { clientWidth: width, clientHeight: height } = area, em = parseFloat(getComputedStyle(area).fontSize);
  const inputs = Object.entries(past.inputs), floor = height - 2.1 * em, top = 0.6 * em, bottom = floor - inputs.length * STRIP * em;
  const limits = [t("low limit"), t("high limit")].map((name, end) => ({ name, end, value: spec?.[end] })).filter(({ value }) => value != null);
  const axis = valueAxis(
    [...values(past.reading), ...values(past.forecast)],
    [...path.flatMap((point) => [point.lower, point.upper]), ...[...limits, ...plan, ...samples.flat()].map((point) => point.value)],
    Math.max(3, (bottom - top) / (3.5 * em)),
  );
  const left = em * (0.8 + 0.62 * Math.max(inputs.length ? 5 : 2, ...axis.ticks.map(([, text]) => text.length))), right = width - 1;
  const x = (time) => left + ((time - from) / (until - from)) * (right - left), inside = (place) => Math.min(Math.max(place, left), right);
  const y = scale(axis.low, axis.high, top, bottom);

  const binned = ({ low, high }) => past.time.map((time, at) => ({ time, low: low[at], high: high[at] })).filter(({ time }) => time >= from && time <= until);
  const stepped = (points, low = "value", high = low) => points.map((point) => ({ time: point.time, low: point[low], high: point[high] }));
  const xy = (point, key, down = y) => `${x(point.time).toFixed(1)},${down(point[key]).toFixed(1)}`;
  const both = (point, down) => (point.low === point.high ? xy(point, "low", down) : `${xy(point, "low", down)}L${xy(point, "high", down)}`);
  // The closing h0 gives a lone point a round cap to be seen by.
  const line = (kind, points, down) => shape(`line ${kind}`, runs(points).map((run) => `M${run.map((point) => both(point, down)).join("L")}h0`).join(""));
  const outline = (run) => [...run.map((point) => xy(point, "high")), ...run.map((point) => xy(point, "low")).reverse()];
  const band = (kind, points) => shape(kind, runs(points).map((run) => `M${outline(run).join("L")}Z`).join(""));
  const across = (down) => `M${left},${down}H${right}`;

  function strip([tag, extremes], place) {
    const head = bottom + place * STRIP * em, advised = tag === sensor.control?.input;
    const all = [...values(extremes), ...(advised ? values(past.advice) : [])].filter(Number.isFinite);
    const low = Math.min(...all), high = Math.max(...all), down = scale(low, high > low ? high : low + 1, head + 1.3 * em, head + (STRIP - 0.5) * em);
    return [
      shape("edge", across(head)),
      ...(advised ? [line("advised", binned(past.advice), down)] : []),
      line("input", binned(extremes), down),
      ...(all.length ? [...new Set([low, high])] : []).map((value) => label("level small", left - 0.4 * em, down(value), number(value))),
      label("tag", left + 0.4 * em, head + em, `${called(tag)} ${plant.units[tag]}`),
    ];
  }

  // However short a spell is, it is wide enough to be seen.
  const spells = past.spells.filter(({ start, end }) => end >= from && start <= until).map((spell) => {
    const start = inside(x(spell.start - sensor.period / 2));
    return { ...spell, left: start, wide: Math.max(inside(x(spell.end + sensor.period / 2)) - start, 2) };
  });
  const boxes = (state, from, to) => spells.filter((spell) => spell.state === state).map((spell) => `M${spell.left},${from}h${spell.wide}V${to}H${spell.left}Z`).join("");
  const named = spells.flatMap((spell) => {
    const text = [spell.words, STATES[spell.state]].find((each) => widthOf(each) * em * 0.9 < spell.wide);
    return text ? [label("tag why", spell.left + spell.wide / 2, top + 2.2 * em, text)] : [];
  });
  const flag = ({ start, end }) => `M${inside(x(start))},${floor - 0.7 * em}l${0.4 * em},${0.7 * em}h${-0.8 * em}ZM${inside(x(start))},${floor}H${inside(x(end ?? until))}`;
  const times = timeTicks(from, until, (right - left) / (6 * em)).filter(([time]) => x(time) < right - 2.4 * em);

  area.replaceChildren(svg(
    "svg",
    { width, height, "aria-hidden": true },
    ...(issued <= until ? [shape("future", `M${x(issued)},${top}H${right}V${floor}H${x(issued)}Z`)] : []),
    ...Object.keys(STATES).flatMap((state) => [shape(`wash ${state}`, boxes(state, top, floor)), shape(`spell ${state}`, boxes(state, floor, floor + 0.45 * em))]),
    shape("grid", [...axis.ticks.map(([value]) => across(y(value))), ...times.map(([time]) => `M${x(time)},${top}V${floor}`)].join("")),
    band("band past", binned(past.band)),
    band("band", stepped(path, "lower", "upper")),
    shape("limit", limits.map(({ value }) => across(y(value))).join("")),
    line(past.grain > sensor.period ? "past thinned" : "past", binned(past.forecast)),
    line("reading", binned(past.reading)),
    line("ahead", stepped(path)),
    line("plan", stepped(plan)),
    shape("line samples", samples.map(([start, end]) => `M${xy(start, "value")}L${xy(end, "value")}`).join("")),
    ...inputs.flatMap(strip),
    shape("events", past.events.filter(({ start, end }) => (end ?? until) >= from && start <= until).map(flag).join("")),
    ...axis.ticks.map(([value, text]) => label("level", left - 0.4 * em, y(value), text)),
    ...times.map(([time, text]) => label("time", x(time), height - 0.4 * em, text)),
    ...limits.map(({ name, end, value }) => label("tag", left + 0.4 * em, y(value) + (end ? -0.35 : 1.05) * em, `${name} ${Number(value.toPrecision(6))}`)),
    ...named,
    ...(issued <= until ? [shape("present", `M${x(issued)},${top}V${floor}`), label("tag now", x(issued) - 0.4 * em, top + em, clock(issued, sensor.period))] : []),
    shape("cursor", ""),
  ));
  return {
    timeAt: (place) => from + ((inside(place) - left) / (right - left)) * (until - from),
    perPixel: (until - from) / (right - left),
    /** Mark a moment, or the stretch between two. */
    mark: (start, end = start) => area.querySelector(".cursor").setAttribute("d", start == null ? "" : `M${inside(x(start))},${top}H${inside(x(end))}V${floor}H${inside(x(start))}Z`),
  };
}
