// One sensor's trend: which span it shows, fetching that, and saying what was so at a moment pointed at.

import { about, call } from "./client.js";
import { NO_PAST, fetchPast } from "./past.js";
import { DAY, HOUR, MINUTE, NOTHING, called, duration, during, moment, number } from "./plant.js";
import { STRIP, drawTrend } from "./trend_drawing.js";
import { t } from "./words.js";

const SPANS = [2 * MINUTE, 10 * MINUTE, 30 * MINUTE, 2 * HOUR, 8 * HOUR, DAY, 7 * DAY, 30 * DAY];
const FEWEST_ROWS = 20, MOST_ROWS = 50_000; // the second is the API's limit on one call
const LAB_REFRESH = 10_000;
const NEAR = 4; // pixels within which a spell or an event counts as pointed at
const DRAG = 12; // pixels from which a drag zooms

/** The spans that suit a sensor, shortest first. */
export function spansOf({ model, period, steps }) {
  const fewest = Math.max(model === "inferential" ? 400 : 100, 3 * steps); // enough to hold a few samples
  const fitting = SPANS.filter((span) => span >= fewest * period && span < MOST_ROWS * period);
  return fitting.length ? fitting : [fewest * period];
}

const timed = (points) => points.map((point) => ({ ...point, time: Date.parse(point.time) }));

export class Trend {
  #past = NO_PAST;
  #until = null; // the time that #past reaches, or null if it must be fetched again
  #asked = 0; // counts the changes that outdate an answer on its way
  #fetching = false;
  #failed = false;
  #issued = 0;
  #path = [];
  #plan = [];
  #spec = null;
  #reasons = "";
  #samples = [];
  #sampledAt = -Infinity; // when #samples were asked for
  #drawn = null;
  #pointed = null;
  #dragged = null;

  constructor(sensor, figure) {
    this.sensor = sensor;
    this.span = spansOf(sensor)[0];
    /** The end of the span, or null while it follows the present. */
    this.end = null;
    /** Called with each past that arrives. A trend that has one is the page's subject, and shows its inputs. */
    this.watcher = null;
    this.area = figure.querySelector(".trend");
    this.area.ariaLabel = t("Trend of {name}. The arrow keys read it out.", { name: sensor.label });
    this.readout = figure.querySelector(".readout");
    new ResizeObserver(() => this.#draw()).observe(this.area);
    this.#listen();
  }

  get until() {
    return this.end ?? this.#issued;
  }

  /** Show another span. One that reaches the present follows it. */
  look(span, end = null) {
    const { period } = this.sensor;
    this.span = Math.min(Math.max(Math.round(span / period), FEWEST_ROWS), MOST_ROWS) * period;
    this.end = end == null || end >= this.#issued ? null : Math.ceil(end / period) * period;
    this.#past = { ...NO_PAST, inputs: this.watcher ? Object.fromEntries(Object.keys(this.#past.inputs).map((tag) => [tag, NO_PAST.reading])) : {} };
    this.refresh();
    this.#draw();
  }

  /** Widen the span by a factor, about the moment pointed at, or else its middle or the present. */
  zoom(factor) {
    const centre = this.#pointed ?? (this.end == null ? this.#issued : this.end - this.span / 2);
    this.look(this.span * factor, centre + (this.until - centre) * factor);
  }

  refresh() {
    this.#until = null;
    this.#asked++;
    if (this.area.clientWidth) this.#catchUp();
  }

  /** The past is fetched again once a bin has gone by, or a spell has begun or ended. */
  show(issuedAt, { path = [], spec, reasons }) {
    const turned = this.end == null && this.#reasons !== reasons.join();
    [this.#issued, this.#path, this.#spec, this.#reasons] = [issuedAt, timed(path), spec, reasons.join()];
    this.#draw();
    turned ? this.refresh() : this.#catchUp();
    if (this.sensor.model === "inferential" && performance.now() - this.#sampledAt > LAB_REFRESH) {
      this.#sampledAt = performance.now();
      call(about(this.sensor.name, "/lab?limit=400")).then((lab) => this.showSamples(lab.results), () => {});
    }
  }

  /** Draw each laboratory result that is not held aside, across the time of its sample. */
  showSamples(results) {
    this.#samples = results.filter((each) => !each.held).map(({ sampled_at, sampled_until, value }) =>
      timed([{ time: sampled_at, value }, { time: sampled_until, value }]));
    this.#draw();
  }

  showPlan(path) {
    this.#plan = timed(path);
    this.#draw();
  }

  async #catchUp() {
    const { until, span } = this, asked = this.#asked, had = this.#until;
    if (this.#fetching || until < span || (had !== null && until >= had && until - had < this.#past.grain)) return;
    this.#fetching = true;
    // A failed call leaves #until behind, so the next forecast asks again.
    const past = await fetchPast(this.sensor, until - span, until, Boolean(this.watcher)).catch(() => null);
    this.#fetching = false;
    if (asked !== this.#asked) return this.#catchUp();
    this.#failed = !past;
    if (!past) return this.#point(null);
    [this.#past, this.#until] = [past, until];
    this.#draw();
    this.watcher?.(past);
    this.#catchUp();
  }

  #draw() {
    this.area.style.setProperty("--strips", `${Object.keys(this.#past.inputs).length * STRIP}em`);
    if (!this.area.clientWidth || !this.#issued) return;
    const { sensor } = this, issued = this.#issued, from = this.until - this.span, live = this.end == null;
    const [path, plan] = live ? [this.#path, this.#plan] : [[], []];
    const until = this.end ?? Math.max(issued + sensor.steps * sensor.period, plan.at(-1)?.time ?? 0);
    const samples = this.#samples.filter(([start, end]) => start.time >= from && end.time <= until);
    this.#drawn = drawTrend(this.area, { sensor, from, until, issued, past: this.#past, path, plan, samples, spec: this.#spec });
    this.#point(this.#pointed >= from && this.#pointed <= until ? this.#pointed : null);
  }

  /** A finger leaves its readout behind, since it covers what it points at. */
  #listen() {
    const { area } = this, timeOf = (event) => this.#drawn?.timeAt(event.clientX - area.getBoundingClientRect().left);
    area.onpointerdown = (event) => {
      if (this.watcher && event.pointerType === "mouse" && !event.button) {
        this.#dragged = timeOf(event);
        area.setPointerCapture(event.pointerId);
      }
      this.#point(timeOf(event));
    };
    area.onpointermove = (event) => this.#point(timeOf(event));
    area.onpointerleave = (event) => event.pointerType === "mouse" && this.#point(null);
    area.onpointerup = (event) => {
      const start = this.#dragged, end = timeOf(event);
      this.#dragged = null;
      if (start != null && Math.abs(end - start) > DRAG * this.#drawn.perPixel) this.look(Math.abs(end - start), Math.max(start, end));
    };
    area.onkeydown = (event) => {
      const step = (this.#past.grain || this.sensor.period) * (event.shiftKey ? 10 : 1);
      const move = (by) => this.#point(Math.min(Math.max(this.#pointed == null ? this.until : this.#pointed + by, this.until - this.span), this.until));
      const zooms = this.watcher && { "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2) };
      const act = { ArrowLeft: () => move(-step), ArrowRight: () => move(step), Escape: () => this.#point(null), ...zooms }[event.key];
      if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      act();
    };
  }

  #point(time) {
    const { grain } = this.#past;
    this.#pointed = time;
    this.#drawn?.mark(time, this.#dragged ?? time);
    const thinned = grain > this.sensor.period ? t("The least and the most of every {span}", { span: duration(grain) }) : "";
    const text = this.#failed ? t("The trend could not be loaded.") : time == null ? thinned : this.#account(time).join(" · ");
    if (this.readout.textContent !== text) this.readout.textContent = text;
  }

  #account(time) {
    const { period, unit, control, model } = this.sensor, past = this.#past, near = Math.max(NEAR * this.#drawn.perPixel, period / 2);
    const ahead = this.#path.find((point) => Math.abs(point.time - time) <= period / 2);
    if (ahead) return [moment(ahead.time, period), `${t("Forecast")} ${number(ahead.value)} ${unit}`];
    const at = past.time.findIndex((end) => time <= end + period / 2 && time >= end - past.grain + period / 2);
    const said = (name, { low, high }, unit = "") => {
      const range = low[at] === high[at] ? number(low[at]) : t("{start} to {end}", { start: number(low[at]), end: number(high[at]) });
      return `${name} ${low[at] == null ? NOTHING : `${range} ${unit}`.trim()}`;
    };
    const within = (slack) => ({ start, end }) => time >= start - slack && time <= (end ?? Infinity) + slack;
    const exact = past.spells.filter(within(period / 2));
    const happened = [...(exact.length ? exact : past.spells.filter(within(near)).slice(0, 2)), ...past.events.filter(within(near))];
    return [
      at < 0 ? moment(time, period) : during(past.time[at] - past.grain + period, past.time[at], period),
      ...happened.map(({ words, start, end }) => `${words} (${during(start, end, period)})`),
      ...(model === "inferential" ? [said(t("Estimate"), past.forecast, unit)] : [said(t("Measured"), past.reading, unit), said(t("Forecast"), past.forecast, unit)]),
      ...Object.entries(past.inputs).map(([tag, extremes]) => said(called(tag), extremes)),
      ...(control && this.watcher ? [said(t("Advice"), past.advice)] : []),
    ];
  }
}
