// One sensor's trend: readings beside what was forecast for them, and the path ahead.

import { timeTicks, valueAxis } from "./axes.js";
import { about, call } from "./client.js";
import { svg } from "./dom.js";
import { DAY, HOUR, MINUTE, clock, duration, moment, number } from "./plant.js";

const SPANS = [2 * MINUTE, 10 * MINUTE, 30 * MINUTE, 2 * HOUR, 8 * HOUR, DAY, 7 * DAY, 30 * DAY];
const MOST_ROWS = 50_000; // the API's limit on one call
const MOST_POINTS = 1500;
const LAB_REFRESH = 10_000;

/** The spans that suit a sensor, shortest first. */
export function spansOf({ model, period, steps }) {
  const fewest = Math.max(model === "inferential" ? 400 : 100, 3 * steps); // enough to hold a few samples
  const fitting = SPANS.filter((span) => span >= fewest * period && span < MOST_ROWS * period);
  return fitting.length ? fitting : [fewest * period];
}

const timed = (points) => points.map((point) => ({ ...point, time: Date.parse(point.time) }));

export class Trend {
  #rows = [];
  #until = null; // the time that #rows reach
  #wanted = 0;
  #fetching = false;
  #path = [];
  #plan = [];
  #timeAt = null;
  #samples = [];
  #sampledAt = -Infinity; // when #samples were asked for

  constructor(sensor, figure) {
    this.sensor = sensor;
    this.span = spansOf(sensor)[0];
    this.area = figure.querySelector(".trend");
    this.readout = figure.querySelector(".readout");
    new ResizeObserver(() => this.#draw()).observe(this.area);
    this.area.addEventListener("pointermove", (event) => this.#point(event));
    this.area.addEventListener("pointerleave", () => this.#point());
  }

  get stride() {
    return Math.ceil(this.span / this.sensor.period / MOST_POINTS);
  }

  /** Forget the rows, so that the next `show` fetches all of them. */
  reset(span = this.span) {
    [this.span, this.#rows, this.#until] = [span, [], null];
    this.#point();
  }

  show(issuedAt, path) {
    [this.#wanted, this.#path] = [issuedAt, timed(path)];
    this.#draw();
    this.#catchUp();
    if (this.sensor.model === "inferential" && performance.now() - this.#sampledAt > LAB_REFRESH) {
      this.#sampledAt = performance.now();
      call(about(this.sensor.name, "/lab?limit=400")).then((lab) => this.showSamples(lab.results), () => {});
    }
  }

  /** Draw each laboratory result that counts, across the time of its sample. */
  showSamples(results) {
    this.#samples = results.filter((each) => !each.held).map(({ sampled_at, sampled_until, value }) =>
      timed([{ time: sampled_at, value }, { time: sampled_until, value }]));
    this.area.parentElement.classList.toggle("sampled", this.#samples.length > 0);
    this.#draw();
  }

  showPlan(path) {
    this.#plan = timed(path);
    this.area.parentElement.classList.toggle("planned", path.length > 0);
    this.#draw();
  }

  async #catchUp() {
    const until = this.#wanted, { span, stride } = this;
    if (this.#until > until) this.reset();
    const had = this.#until;
    if (this.#fetching || until < span || (had !== null && until - had < stride * this.sensor.period)) return;
    const after = Math.max(had ?? 0, until - span);
    const query = new URLSearchParams({ start: new Date(after).toISOString(), end: new Date(until).toISOString(), stride });
    this.#fetching = true;
    // A failed call leaves #until behind, so the next forecast asks again.
    const history = await call(about(this.sensor.name, `/history?${query}`)).catch(() => null);
    this.#fetching = false;
    if (!history) return;
    if (span === this.span && had === this.#until) {
      this.#rows = [...this.#rows.filter((row) => row.time > until - span), ...timed(history.rows)];
      this.#until = until;
      this.#draw();
    }
    this.#catchUp();
  }

  #point(event) {
    const { period, unit } = this.sensor, grain = this.stride * period;
    const time = event && this.#timeAt?.(event.clientX - this.area.getBoundingClientRect().left);
    const row = this.#rows.find((each) => Math.abs(each.time - time) <= grain / 2);
    this.readout.textContent = row
      ? `${moment(row.time, period)}: ${this.sensor.model === "inferential" ? "estimate" : `measured ${number(row.reading)}, forecast`} ${number(row.forecast)} ${unit}`
      : this.stride > 1 ? `One point in every ${duration(grain)}` : "";
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.area;
    if (!width || !this.#wanted) return;
    const limits = (this.sensor.spec ?? []).map((value, high) => [value, high]).filter(([value]) => value != null);
    const spec = limits.map(([value]) => value);
    const { period, steps } = this.sensor, rows = this.#rows, path = this.#path, plan = this.#plan;
    const em = parseFloat(getComputedStyle(this.area).fontSize), issued = this.#wanted;
    const from = issued - this.span, until = Math.max(issued + steps * period, plan.at(-1)?.time ?? 0);
    const samples = this.#samples.filter(([start, end]) => start.time >= from && end.time <= until);
    const axis = valueAxis(
      rows.flatMap((row) => [row.reading, row.forecast]),
      [...spec, ...path.flatMap((point) => [point.lower, point.upper]), ...[...plan, ...samples.flat()].map((point) => point.value)],
      Math.max(3, height / (3.5 * em)),
    );
    const left = em * (0.8 + 0.62 * Math.max(2, ...axis.ticks.map(([, label]) => label.length)));
    const right = width - 1, top = 0.6 * em, bottom = height - 1.9 * em;
    const x = (time) => left + ((time - from) / (until - from)) * (right - left);
    const y = (value) => bottom - Math.min(Math.max((value - axis.low) / (axis.high - axis.low), 0), 1) * (bottom - top);
    this.#timeAt = (pixel) => from + ((pixel - left) / (right - left)) * (until - from);

    const shown = rows.filter((row) => row.time >= from);
    const xy = (point, key) => `${x(point.time).toFixed(1)},${y(point[key]).toFixed(1)}`;
    const shape = (kind, d) => svg("path", { class: kind, d });
    // The closing h0 gives a lone point a round cap to be seen by.
    const line = (kind, points, key) =>
      shape(kind, runs(points, (point) => point[key] != null).map((run) => `M${run.map((point) => xy(point, key)).join("L")}h0`).join(""));
    const outline = (run) => [...run.map((point) => xy(point, "upper")), ...run.map((point) => xy(point, "lower")).reverse()];
    const band = (kind, points) =>
      shape(kind, runs(points, (point) => point.lower != null).map((run) => `M${outline(run).join("L")}Z`).join(""));
    const label = (kind, across, down, text) => svg("text", { class: kind, x: across, y: down }, text);
    const across = (value) => `M${left},${y(value)}H${right}`;
    const times = timeTicks(from, until, (right - left) / (7 * em)).filter(([time]) => x(time) < right - 2.4 * em);
    const doubted = runs(shown, (row) => row.quality === "uncertain");

    const drawn = svg(
      "svg",
      { width, height, role: "img", "aria-label": `Trend of ${this.sensor.name}` },
      shape("future", `M${x(issued)},${top}H${right}V${bottom}H${x(issued)}Z`),
      shape("grid", [...axis.ticks.map(([value]) => across(value)), ...times.map(([time]) => `M${x(time)},${top}V${bottom}`)].join("")),
      band("band past", shown),
      band("band", path),
      shape("limit", spec.map(across).join("")),
      line("line past", shown, "forecast"),
      line("line reading", shown, "reading"),
      line("line ahead", path, "value"),
      line("line plan", plan, "value"),
      shape("line samples", samples.map(([start, end]) => `M${xy(start, "value")}L${xy(end, "value")}`).join("")),
      shape("doubted", doubted.map((run) => `M${x(run[0].time) - 1},${bottom}H${x(run.at(-1).time) + 1}`).join("")),
      shape("present", `M${x(issued)},${top}V${bottom}`),
      ...axis.ticks.map(([value, text]) => label("level", left - 0.4 * em, y(value), text)),
      ...times.map(([time, text]) => label("time", x(time), height - 0.4 * em, text)),
      ...limits.map(([value, high]) =>
        label("tag", left + 0.4 * em, y(value) + (high ? -0.35 : 1.05) * em, `${high ? "high" : "low"} limit ${value}`)),
      label("tag now", x(issued) - 0.4 * em, top + em, clock(issued, period)),
    );
    this.area.replaceChildren(drawn);
  }
}

/** Split points into the unbroken stretches for which `holds` is true. */
function runs(points, holds) {
  const found = [[]];
  for (const point of points) holds(point) ? found.at(-1).push(point) : found.push([]);
  return found.filter((run) => run.length);
}
