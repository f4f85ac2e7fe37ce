// The figures of one sensor or gauge, and whether they may still be shown.

import { byId, html } from "./dom.js";
import { NOTHING, clock, duration, inWords, moment, noteIssue, now, number, plant } from "./plant.js";
import { Trend } from "./trend.js";

const DIRECTIONS = { rising: "↗ Rising", falling: "↘ Falling", steady: "→ Steady" };
const BADGES = { good: "Quality good", uncertain: "? Uncertain", bad: "✕ Bad", stopped: "Stopped", unknown: "Not current" };

export class Card {
  #newest = null;
  #shown = null;
  #visible = false;
  #expired = false;

  /** `sensor` is an entry of `GET /v1/sensors`. A gauge has only a name and a unit. */
  constructor(sensor) {
    this.sensor = sensor;
    this.node = byId("card").content.firstElementChild.cloneNode(true);
    this.node.dataset.name = this.#part(".name").textContent = sensor.name;
    for (const unit of this.node.querySelectorAll(".unit")) unit.textContent = sensor.unit;
    this.#part(".advice").hidden = !sensor.control;
    this.state = "unknown";
    this.abnormal = false;
    /** Called with what is shown, whenever that changes. */
    this.watcher = null;
    if (!sensor.model) {
      this.node.classList.add("gauge");
      return;
    }
    this.#part(".name").href = `#${encodeURIComponent(sensor.name)}`;
    this.node.classList.toggle("inferential", sensor.model === "inferential");
    this.#part(".key.past").textContent = sensor.steps ? `Forecast ${duration(sensor.steps * sensor.period)} before` : "Estimate";
    this.#part(".key.ahead").hidden = !sensor.steps;
    this.trend = new Trend(sensor, this.#part("figure"));
    // Only a trend that can be seen is fetched and drawn.
    new IntersectionObserver((changes) => {
      this.#visible = changes.at(-1).isIntersecting;
      this.#drawTrend();
    }).observe(this.node);
  }

  take(body) {
    this.#newest = body;
    if (body.spec) this.sensor.spec = body.spec; // which may follow tags
    noteIssue(Date.parse(body.issued_at));
    this.render();
  }

  /** A forecast leaves the page when it expires, even if the service says nothing. */
  checkExpiry() {
    if (this.#newest && this.#expired !== this.#isPast()) this.render();
  }

  render() {
    if (!this.#newest) return;
    this.#expired = this.#isPast();
    const shown = (this.#shown = this.#standing()), stopped = shown.reasons[0]?.startsWith("stopped:");
    const estimated = shown.estimate != null || this.sensor.model === "inferential", source = estimated ? "Estimated" : "Measured";
    const breaches = [
      this.#breach(".value", this.sensor.steps === 0 ? source : "Forecast", shown.value),
      this.sensor.steps !== 0 && this.#breach(".measured", source, estimated ? shown.estimate : shown.measured),
    ];
    this.#say(".now dt", `${source} now`);
    this.#part("dl .now").hidden = this.sensor.steps === 0;
    this.node.dataset.state = this.state = stopped ? "stopped" : shown.quality;
    this.breached = breaches.some(Boolean);
    this.abnormal = this.breached || ["uncertain", "bad"].includes(this.state);
    this.node.classList.toggle("breached", this.breached);
    this.#say(".badge", BADGES[this.state]);
    this.#say(".caption", this.#caption(shown));
    this.#say(".interval", shown.lower == null ? "" : `90 % band ${number(shown.lower, shown.value)} to ${number(shown.upper, shown.value)}`);
    this.#say(".direction", DIRECTIONS[shown.trend] ?? "");
    this.#say(".corrected", number(shown.lab_corrected));
    this.#part(".lab").hidden = shown.lab_corrected == null;
    this.#part(".reasons").replaceChildren(
      ...breaches.filter(Boolean).map((text) => html("li", { class: "breach" }, text)),
      ...[...shown.reasons.map(inWords), shown.detail].filter(Boolean).map((text) => html("li", {}, text)),
    );
    if (this.sensor.control) this.#advise(shown);
    this.#drawTrend();
    this.watcher?.(shown);
  }

  #isPast() {
    return now() >= Date.parse(this.#newest.expires_at);
  }

  #standing() {
    const body = this.#newest;
    if (!plant.connected) return { quality: "unknown", reasons: [] };
    if (!this.#expired) return body;
    // A gauge's refusal stands until its next scan, but a sensor must speak each period.
    return body.quality === "bad" && !this.trend ? body : { quality: "bad", reasons: ["expired"] };
  }

  #caption(shown) {
    const { steps, period } = this.sensor;
    if (steps === 0) return "Now, from the inputs and the laboratory";
    if (!steps) return shown.value == null ? "Gangue" : `Gangue, scanned ${moment(Date.parse(shown.issued_at))}`;
    const at = shown.value == null ? "" : `, at ${clock(Date.parse(shown.target_time), period)}`;
    return `In ${duration(steps * period)}${at}`;
  }

  /** Show a value, and give the words for its being outside the specification. */
  #breach(part, what, value) {
    const [low, high] = this.sensor.spec ?? [];
    const side = value == null ? "" : value > (high ?? Infinity) ? `▲ ${what} above ${high}` : value < (low ?? -Infinity) ? `▼ ${what} below ${low}` : "";
    this.#say(part, number(value));
    this.#part(part).classList.toggle("outside", Boolean(side));
    return side && `${side} ${this.sensor.unit}`;
  }

  #advise({ advice, advice_withheld: withheld, inputs, last_trusted: trusted }) {
    const { input } = this.sensor.control, at = inputs?.[input];
    const notes = advice
      ? [at != null && `Now ${number(at)}`, advice.limited && "held back by a limit"]
      : [
          plant.advice_withheld[withheld],
          trusted && `${input} was ${number(trusted.value)} when all was last trusted, ${moment(Date.parse(trusted.time))}`,
        ];
    this.#say(".advice dt", `Advised ${input}`);
    this.#say(".advice strong", advice ? number(advice.value) : plant.connected ? "Hold" : NOTHING);
    this.#say(".advice span", advice ? plant.units[input] : "");
    this.#say(".advice .note", notes.filter(Boolean).join("; "));
  }

  #drawTrend() {
    if (this.#visible && this.#shown) this.trend.show(Date.parse(this.#newest.issued_at), this.#shown.path ?? []);
  }

  #part(selector) {
    return this.node.querySelector(selector);
  }

  #say(selector, text) {
    this.#part(selector).textContent = text;
  }
}
