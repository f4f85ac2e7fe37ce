// The panels under one sensor's trend.

import { about, call } from "./client.js";
import { byId, fillTable, html } from "./dom.js";
import { explanationPanel } from "./explanation.js";
import { labForm, whatIfForm } from "./forms.js";
import { drawLabChart } from "./lab_chart.js";
import { NOTHING, duration, moment, number, percent, sentence } from "./plant.js";
import { spansOf } from "./trend.js";

const REFRESH = 10_000; // between looks at the scores, the lab results and the models

/** Open a card's panels, and give the function that closes them. */
export function openDetail(card) {
  const { sensor, trend } = card, spans = spansOf(sensor);
  byId("detail").replaceChildren(byId("panels").content.cloneNode(true));
  const panels = Object.fromEntries([...byId("detail").children].map((panel) => [panel.id, panel]));
  const buttons = spans.map((span) => html("button", { "aria-pressed": span === trend.span }, duration(span)));
  buttons.forEach((button, index) => {
    button.onclick = () => {
      for (const each of buttons) each.setAttribute("aria-pressed", each === button);
      trend.reset(spans[index]);
      card.render();
    };
  });
  byId("spans").replaceChildren(...buttons);
  panels["what-if"].hidden = !sensor.control;
  const inferential = sensor.model === "inferential";
  panels.models.hidden = inferential;
  panels.lab.classList.toggle("inferential", inferential);
  const whatIf = sensor.control && whatIfForm(panels["what-if"], card);

  async function refresh() {
    const asked = ["", "/models", "/lab?limit=400"].map((rest) => call(about(sensor.name, rest)));
    const [summary, models, lab] = await Promise.all(asked).catch(() => []);
    if (!summary) return; // a lost connection has its own banner
    showScores(panels.scores, summary);
    showModels(panels.models, models, sensor.period);
    panels["what-if"].querySelector(".note").textContent = summary.response?.summary ?? "";
    const results = lab.results.slice(-5).reverse();
    fillTable(panels.lab, results.map(({ sampled_at: at, value, meter, held }) =>
      [moment(Date.parse(at), sensor.period), held ? `${number(value)}, held aside: ${held}` : number(value), number(meter)]));
    trend.showSamples(lab.results);
    drawLabChart(panels.meter.querySelector(".trend"), lab.results.slice(-120));
    showInputs(panels.inputs, summary.lab, inferential);
  }

  labForm(panels.lab, sensor, refresh);
  const explain = explanationPanel(panels.explanation, sensor);
  card.watcher = (shown) => {
    explain(shown);
    panels.members.hidden = inferential || shown.estimate != null;
    showMembers(panels.members, shown.members ?? {});
    whatIf?.follow(shown);
  };
  card.render();
  refresh();
  const timer = setInterval(refresh, REFRESH);
  return () => {
    clearInterval(timer);
    card.watcher = null;
    whatIf?.clear();
    trend.reset(spans[0]);
    card.render();
    byId("detail").replaceChildren();
  };
}

function showMembers(panel, members) {
  const rows = Object.entries(members).map(([name, { value, weight }]) => {
    const bar = html("div", { class: "bar" });
    bar.style.width = `${100 * weight}%`;
    return [name, value == null ? "sits out" : number(value), percent(weight), bar];
  });
  fillTable(panel, rows);
}

function showInputs(panel, lab, inferential) {
  panel.hidden = !lab || !(inferential || lab.results);
  if (panel.hidden) return;
  panel.querySelector("p").textContent = lab.summary;
  const rows = Object.entries(lab.inputs).filter(([, each]) => each.matters);
  fillTable(panel, rows.map(([tag, each]) => [tag, each.gain.toPrecision(3), duration(1000 * each.delay_seconds)]));
}

function showScores(panel, { model, scores, unit, tolerance, lab_bias: bias, value }) {
  const amount = (size) => (size == null ? NOTHING : `${number(size, value ?? size)} ${unit}`);
  const live = scores ?? {}, metered = model !== "inferential";
  const rows = [
    ["Mean error", amount(live.error)],
    [`Repeating the last ${metered ? "reading" : "result"}`, amount(live.last_value_error)],
    ["Better than that by", percent(live.skill)],
    live.skill_over_simple != null && ["Better than any smoother by", percent(live.skill_over_simple)],
    ["Inside the 90 % band", percent(live.coverage)],
    metered && ["Direction right", percent(live.direction)],
    tolerance && [`Within ${tolerance} ${unit}`, percent(live.within_tolerance)],
    bias != null && ["Lab above the meter", amount(bias)],
    [metered ? "Forecasts scored" : "Results scored", live.count ?? 0],
  ];
  fillTable(panel, rows.filter(Boolean));
}

function showModels(panel, models, period) {
  const held = [models.pinned && "It is pinned.", models.paused && "Learning is paused."];
  const serving = models.serving ? `Version ${models.serving} serves.` : "No network has been trained yet.";
  panel.querySelector("p").textContent = [serving, ...held].filter(Boolean).join(" ");
  const rows = models.jobs.map(({ time, outcome, version, why }) => [
    moment(Date.parse(time), period),
    html("span", { class: outcome }, sentence(outcome.replace("_", " "))),
    version,
    why,
  ]);
  fillTable(panel, rows);
}
