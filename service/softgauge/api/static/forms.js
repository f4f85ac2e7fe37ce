// The two forms: what-if, and a laboratory result.

import { Refusal, about, call } from "./client.js";
import { MINUTE, clock, number, plant, sentence } from "./plant.js";

const NO_FORECAST = "There is no forecast to start from.";

function tell(form, text, failed = false) {
  const output = form.querySelector("output");
  output.textContent = text;
  output.classList.toggle("failed", failed);
}

const explain = (error) => (error instanceof Refusal ? sentence(error.message) : "The service did not answer");

/** The plan is asked for anew with each forecast, so that its line never outlives the one it came from. */
export function whatIfForm(form, { sensor, trend }) {
  const { input, limits: [min, max] } = sensor.control, { value: box, slider } = form.elements;
  let planned = null, present = null, asked = 0;

  async function ask() {
    const turn = ++asked, setting = planned;
    const answer = await call(about(sensor.name, "/what-if"), { body: { input, values: [setting] } }).catch((error) => ({ error }));
    if (turn !== asked) return;
    trend.showPlan(answer.path ?? []);
    if (answer.error?.status === 503) return tell(form, NO_FORECAST);
    if (answer.error) return tell(form, explain(answer.error), true);
    const end = answer.path.at(-1);
    tell(form, `With ${input} at ${setting} from now on, ${sensor.name} reaches ${number(end.value)} ${sensor.unit} ` +
      `by ${clock(Date.parse(end.time), sensor.period)}. Nothing is sent to the plant.`);
  }

  function drop(why) {
    asked++;
    trend.showPlan([]);
    tell(form, why);
  }

  function clear() {
    planned = null;
    drop("");
    box.value = slider.value = present == null ? "" : number(present);
  }

  form.querySelector("label span").textContent = `Set ${input} to (${plant.units[input] || "its unit"})`;
  Object.assign(box, { min, max });
  Object.assign(slider, { min, max, step: "any" });
  box.oninput = () => (slider.value = box.value);
  slider.oninput = () => (box.value = Math.min(Math.max(Number(number(slider.valueAsNumber)), min), max));
  slider.onchange = () => form.requestSubmit();
  form.onsubmit = (event) => {
    event.preventDefault();
    planned = box.valueAsNumber;
    ask();
  };
  form.onreset = (event) => {
    event.preventDefault();
    clear();
  };
  return {
    clear,
    follow(shown) {
      const first = present == null;
      present = shown.inputs?.[input] ?? present;
      if (first && !box.value) clear();
      if (planned == null) return;
      if (shown.value == null) drop(NO_FORECAST);
      else ask();
    },
  };
}

/** Times are sent as typed, and the service reads them in the plant's zone. */
export function labForm(form, sensor, added) {
  const { sampled_at: start, sampled_until: end, value, correction, token } = form.elements;
  const button = form.querySelector("button");
  form.querySelector("label span").textContent = `Result (${sensor.unit || "its unit"})`;
  form.querySelector(".note").textContent = `Times are in ${plant.timezone}.`;
  if (sensor.period < MINUTE) start.step = end.step = 1;
  form.onsubmit = async (event) => {
    event.preventDefault();
    const body = { sampled_at: start.value, sampled_until: end.value || null, value: value.valueAsNumber, confirmed: correction.checked };
    const method = correction.checked ? "PUT" : "POST";
    button.disabled = true;
    try {
      const result = await call(about(sensor.name, "/lab"), { body, method, secret: token.value.trim() || undefined });
      form.reset();
      const compared = result.meter == null ? "" :
        ` The meter read ${number(result.meter)} ${sensor.unit} over that sample, and the bias is now ${number(result.bias, result.meter)}.`;
      tell(form, result.held ? `Held aside, as ${result.held}. Correct or confirm it.` : `Added.${compared}`, Boolean(result.held));
      added();
    } catch (error) {
      tell(form, error.status === 401 ? "Enter a valid token that has the lab scope" : explain(error), true);
    }
    button.disabled = false;
  };
}
