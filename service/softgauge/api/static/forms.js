// What every form shares: times in the plant's zone, a confirmation, and a change that is sent once.

import { call } from "./client.js";
import { byId, html } from "./dom.js";
import { MINUTE, clock, fieldTime, instants, iso, moment, offset, plant, sentence } from "./plant.js";
import { retold, t } from "./words.js";

const UTC_TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:(\d\d(?:\.\d+)?)Z/g;

export function tell(place, text, failed = false) {
  const output = place.querySelector("output");
  output.textContent = text;
  output.classList.toggle("failed", failed);
}

/** The service's sentence in the page's language, with its times in the plant's zone. */
export const inPlainWords = (text) => sentence(retold(text).replace(UTC_TIME, (time, seconds) => moment(Date.parse(time), Number(seconds) ? 0 : MINUTE)));

export function explain(error) {
  if (error.status === 401) return t("The service no longer accepts your token. Sign in again.");
  return error.status && error.message ? inPlainWords(error.message) : "";
}

function confirmed(question) {
  const dialog = byId("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/**
 * Ask `question`, if there is one, and send a change. `done` gives the words for the service's answer.
 * `place` takes no other change meanwhile, says what came of it, and sends up a `changed` event.
 */
export async function change(place, { question, path, done, ...options }) {
  if (place.ariaBusy === "true") return;
  place.ariaBusy = true;
  if (!question || (await confirmed(question))) {
    tell(place, t("Sending…"));
    await call(path, options).then(
      (answer) => tell(place, ...[done(answer)].flat()),
      (error) => tell(place, explain(error) || t("The service did not answer, so the change may or may not have been made. Look at the list before you send it again."), true),
    );
    // A button in a list may be gone once the list has been read again.
    if (document.activeElement.closest("td")) place.querySelector("output").focus();
    place.dispatchEvent(new Event("changed", { bubbles: true }));
  }
  place.ariaBusy = false;
}

export function onSubmit(form, act) {
  form.onsubmit = (event) => {
    event.preventDefault();
    act();
  };
}

/** A field for a time of the plant. In the hour that autumn repeats, it asks which of the two is meant. */
export class TimeField {
  constructor(input, period) {
    this.input = input;
    this.which = html("select", { "aria-label": t("The clocks showed this time twice"), required: "" });
    input.after(this.which);
    if (period < MINUTE) input.step = 1;
    input.oninput = () => this.#offer();
    input.form.addEventListener("reset", () => this.#offer(""));
    this.#offer();
  }

  /** In milliseconds, or null if the field is empty. */
  get time() {
    return this.which.value ? Number(this.which.value) : null;
  }

  set time(time) {
    if (time % MINUTE) this.input.step = "any";
    this.input.value = time == null ? "" : fieldTime(time);
    this.#offer();
    this.which.value = time ?? "";
  }

  get iso() {
    return this.time && iso(this.time);
  }

  #offer(text = this.input.value) {
    const times = text && this.input.valueAsNumber < Date.UTC(2200) ? instants(text) : [], twice = times.length > 1;
    const zone = (time) => `UTC${offset(time) < 0 ? "−" : "+"}${iso(Math.abs(offset(time))).slice(11, 16)}`;
    const option = (time, second) => {
      const fields = { time: clock(time, MINUTE), zone: zone(time) };
      return new Option(second ? t("The second {time}, {zone}", fields) : t("The first {time}, {zone}", fields), time);
    };
    this.which.replaceChildren(...(twice ? [new Option(t("The clocks showed this time twice"), "")] : []), ...times.map(option));
    this.which.hidden = this.which.disabled = !twice;
    this.input.setCustomValidity(text && !times.length ? t("There is no such time in {zone}.", { zone: plant.timezone }) : "");
  }
}
