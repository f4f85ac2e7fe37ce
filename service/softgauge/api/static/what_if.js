// The path if the control input were set to a value now and held.

import { about, call } from "./client.js";
import { explain, onSubmit, tell } from "./forms.js";
import { pathBreaches } from "./limits.js";
import { called, inWords, number, plant } from "./plant.js";
import { t } from "./words.js";

const NO_FORECAST = t("There is no forecast to start from.");

/** The plan is asked for anew with each forecast, so that its line never outlives the one it came from. */
export function whatIfForm(form, { sensor, trend }) {
  const { input, limits: [min, max] } = sensor.control, { value: box, slider } = form.elements;
  let planned = null, present = null, shown = {}, asked = 0;

  function outcome({ path, quality, reasons }) {
    const end = path.at(-1), warnings = pathBreaches(path, shown, sensor);
    const fields = { tag: called(input), setting: planned, value: `${number(end.value)} ${sensor.unit}` };
    return [
      quality === "uncertain" && t("? The forecast is uncertain, and so is this: {why}.", { why: inWords(reasons, sensor.target).join(t("; ")) }),
      ...warnings,
      !warnings.length && shown.spec?.some(Number.isFinite) && t("It stays inside the limits."),
      t("With {tag} at {setting} it ends at {value}.", fields),
    ].filter(Boolean).join("\n");
  }

  async function ask() {
    const turn = ++asked;
    const answer = await call(about(sensor.name, "/what-if"), { body: { input, values: [planned] } }).catch((error) => ({ error }));
    if (turn !== asked) return;
    trend.showPlan(answer.path ?? []);
    if (answer.error?.status === 503) tell(form, NO_FORECAST);
    else if (answer.error) tell(form, explain(answer.error) || t("The service did not answer."), true);
    else tell(form, outcome(answer));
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

  form.querySelector("label span").textContent = `${called(input)} ${plant.units[input]}`;
  Object.assign(box, { min, max });
  Object.assign(slider, { min, max, step: "any" });
  box.oninput = () => (slider.value = box.value);
  slider.oninput = () => (box.value = Math.min(Math.max(Number(number(slider.valueAsNumber)), min), max));
  slider.onchange = () => form.requestSubmit();
  onSubmit(form, () => {
    planned = box.valueAsNumber;
    if (trend.end != null) trend.look(trend.span);
    ask();
  });
  form.onreset = (event) => {
    event.preventDefault();
    clear();
  };
  return {
    clear,
    follow(forecast) {
      const first = present == null;
      shown = forecast;
      present = shown.inputs?.[input] ?? present;
      if (first && !box.value) clear();
      if (planned == null) return;
      if (shown.value == null) drop(NO_FORECAST);
      else ask();
    },
  };
}
