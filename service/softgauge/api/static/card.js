// The figures of one sensor or gauge, and whether they may still be shown.

import { byId, html } from "./dom.js";
import { breaches, pathBreaches } from "./limits.js";
import { NOTHING, SECOND, called, clock, duration, inWords, moment, noteIssue, now, number, plant, roughly, stateOf } from "./plant.js";
import { Trend } from "./trend.js";
import { t } from "./words.js";

const DIRECTIONS = { rising: t("↗ Rising"), falling: t("↘ Falling"), steady: t("→ Steady") };
const BADGES = { good: t("Quality good"), uncertain: t("? Uncertain"), bad: t("✕ Bad"), stopped: t("Stopped"), unknown: t("Not current") };

export class Card {
  #newest = null;
  #shown = null;
  #visible = false;
  #expired = false;

  /** `sensor` is an entry of `GET /v1/sensors`. A gauge has only a name, a label and a unit. */
  constructor(sensor) {
    this.sensor = sensor;
    this.node = byId("card").content.firstElementChild.cloneNode(true);
    this.node.dataset.name = sensor.name;
    this.link = this.#part(".name");
    this.link.textContent = sensor.label;
    for (const unit of this.node.querySelectorAll(".unit")) unit.textContent = sensor.unit;
    this.#part(".advice").hidden = !sensor.control;
    this.state = "unknown";
    /** Called with what is shown, whenever that changes. */
    this.watcher = null;
    if (!sensor.model) {
      this.node.classList.add("gauge");
      return;
    }
    this.link.href = `#${encodeURIComponent(sensor.name)}`;
    this.node.classList.toggle("inferential", sensor.model === "inferential");
    this.#say(".key.past", sensor.steps ? t("Forecast {span} before", { span: duration(sensor.steps * sensor.period) }) : t("Estimate"));
    this.#part(".key.ahead").hidden = !sensor.steps;
    this.trend = new Trend(sensor, this.#part("figure"));
    // Only a trend that can be seen is fetched and drawn.
    new IntersectionObserver((changes) => {
      this.#visible = changes.at(-1).isIntersecting;
      this.#drawTrend();
    }).observe(this.node);
  }

  /** What is not known to be normal is abnormal, so that a lost service hides no card. */
  get abnormal() {
    return this.breached || !["good", "stopped"].includes(this.state);
  }

  take(body) {
    this.#newest = body;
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
    const shown = (this.#shown = this.#standing()), ahead = this.#forecast(shown), warnings = [...ahead, ...this.#reading(shown)];
    this.node.dataset.state = this.state = stateOf(shown);
    this.breached = warnings.length > 0;
    this.node.classList.toggle("breached", this.breached);
    this.#say(".badge", BADGES[this.state]);
    this.#say(".caption", this.#caption(shown));
    const ends = { start: number(shown.lower, shown.value), end: number(shown.upper, shown.value) };
    this.#say(".interval", shown.lower == null ? "" : t("90 % band {start} to {end}", ends));
    // The direction compares the path's two ends, and a path that leaves the limits between them is not steady.
    this.#say(".direction", ahead.length && shown.trend === "steady" ? "" : DIRECTIONS[shown.trend] ?? "");
    this.#part(".reasons").replaceChildren(
      ...warnings.map((text) => html("li", { class: "breach" }, text)),
      ...[...inWords(shown.reasons, this.sensor.target), shown.detail].filter(Boolean).map((text) => html("li", {}, text)),
    );
    if (this.sensor.control) this.#advise(shown);
    this.#drawTrend();
    this.watcher?.(shown);
  }

  #isPast() {
    return now() >= Date.parse(this.#newest.expires_at);
  }

  #standing() {
    const body = this.#newest, { spec } = body;
    if (!plant.connected) return { quality: "unknown", reasons: [], spec };
    if (!this.#expired) return body;
    // A gauge's refusal stands until its next scan, but a sensor must speak each period.
    return body.quality === "bad" && !this.trend ? body : { quality: "bad", reasons: ["expired"], spec };
  }

  #caption(shown) {
    const { steps, period } = this.sensor;
    if (steps === 0) return t("Now, from the inputs and the laboratory");
    if (!steps) return shown.value == null ? t("Gangue") : t("Gangue, scanned {time}", { time: moment(Date.parse(shown.issued_at)) });
    const span = duration(steps * period);
    return shown.value == null ? t("In {span}", { span }) : t("In {span}, at {time}", { span, time: clock(Date.parse(shown.target_time), period) });
  }

  /** Show the forecast on both scales, and give the warnings of its whole path. */
  #forecast(shown) {
    const { value, path, spec, lab_corrected: corrected } = shown;
    this.#figure(".value", value, spec);
    this.#figure(".corrected", corrected, spec);
    this.#part(".lab").hidden = corrected == null;
    return pathBreaches(path?.length ? path : [{ value }], shown, this.sensor);
  }

  /** Show the target as it is now, with the age of a reading that is not new, and give its warnings. */
  #reading({ estimate, measured, spec, data_age: seconds }) {
    const { model, steps, period } = this.sensor, estimated = estimate != null || model === "inferential";
    const value = estimated ? estimate : measured, old = model !== "inferential" && seconds * SECOND >= period;
    const age = old && roughly(seconds * SECOND);
    this.#part("dl .now").hidden = steps === 0;
    this.#figure(".measured", value, spec);
    this.#say(".now dt", estimated ? t("Estimated now") : old && value != null ? t("Measured {age} ago", { age }) : t("Measured now"));
    this.#say(".now .note", old && measured == null ? t("The last good reading was {age} ago", { age }) : "");
    return steps === 0 ? [] : breaches(estimated ? t("Estimated") : t("Measured"), [{ value }], spec, this.sensor);
  }

  #figure(part, value, spec) {
    this.#say(part, number(value));
    this.#part(part).classList.toggle("outside", breaches("", [{ value }], spec, this.sensor).length > 0);
  }

  #advise({ advice, advice_withheld: withheld, inputs, last_trusted: trusted }) {
    const { input } = this.sensor.control, at = inputs?.[input], tag = called(input);
    const notes = advice
      ? [at != null && t("Now {value}", { value: number(at) }), advice.limited && t("held back by a limit")]
      : [
          withheld && t(plant.advice_withheld[withheld] ?? withheld),
          trusted && t("{tag} was {value} when all was last trusted, {time}", { tag, value: number(trusted.value), time: moment(Date.parse(trusted.time)) }),
        ];
    this.#say(".advice dt", t("Advice: {tag}", { tag }));
    this.#say(".advice strong", advice ? number(advice.value) : plant.connected ? t("Hold") : NOTHING);
    this.#say(".advice span", advice ? plant.units[input] : "");
    this.#say(".advice .note", notes.filter(Boolean).join(t("; ")));
  }

  #drawTrend() {
    if (this.#visible && this.#shown) this.trend.show(Date.parse(this.#newest.issued_at), this.#shown);
  }

  #part(selector) {
    return this.node.querySelector(selector);
  }

  #say(selector, text) {
    this.#part(selector).textContent = text;
  }
}
