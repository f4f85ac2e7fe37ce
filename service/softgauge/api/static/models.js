// A sensor's model versions: what has become of them, and an engineer's hold on them.

import { about } from "./client.js";
import { button, fillTable, html } from "./dom.js";
import { change } from "./forms.js";
import { HAPPENINGS } from "./past.js";
import { moment } from "./plant.js";
import { t } from "./words.js";

/** Each action's button, and its question. */
const ACTIONS = {
  pin: [t("Pin"), t("Serve version {version}, unchanged, until it is unpinned?")],
  rollback: [t("Roll back"), t("Go back to version {version}? It goes on learning from there.")],
  unpin: [t("Unpin"), t("Let version {version} learn and be replaced again?")],
  pause: [t("Pause learning"), t("Stop fine-tuning until learning is resumed?")],
  resume: [t("Resume learning"), t("Let fine-tuning go on?")],
  rebuild: [t("Rebuild"), t("Train a new model from nothing? The present one serves meanwhile.")],
};

/** Give the function that shows the answer of `GET .../models`. */
export function modelsPanel(panel, sensor) {
  function offer(action, version) {
    const [name, question] = ACTIONS[action];
    const act = () => change(panel, {
      question: t(question, { version }),
      path: about(sensor.name, `/models/${action}`),
      body: ["pin", "rollback"].includes(action) ? { version } : {},
      done: () => t("{what}: {why}", { what: HAPPENINGS[action], why: t("it applies from the next forecast.") }),
    });
    return button(name, act, { "data-needs": "engineer" });
  }

  return ({ serving, kept, pinned, paused, training, jobs, changes }) => {
    panel.querySelector("p").textContent = [
      serving ? t("Version {version} serves.", { version: serving }) : t("No network has been trained yet."),
      pinned && t("It is pinned."),
      paused && t("Learning is paused."),
      training && t("A model is being trained."),
    ].filter(Boolean).join(" ");
    const actions = (version) => version === serving
      ? [offer(pinned ? "unpin" : "pin", version), offer(paused ? "resume" : "pause"), !pinned && offer("rebuild")]
      : [offer("pin", version), version < serving && offer("rollback", version)];
    fillTable(panel.querySelector(".versions"), kept.toReversed().map((version) => [String(version), version === serving ? t("Serves") : t("Kept"), actions(version)]));
    const byHand = changes.map(({ time, action, version, who }) => ({ time, outcome: action, version, why: t("By {who}", { who }) }));
    const happened = [...byHand, ...jobs].sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
    fillTable(panel.querySelector(".jobs"), happened.map(({ time, outcome, version, why }) => (
      [moment(Date.parse(time), sensor.period), html("span", { class: outcome }, HAPPENINGS[outcome] ?? outcome), String(version), why])));
  };
}
