// One sensor's own view: its panels, and keeping them up to date.

import { about, call } from "./client.js";
import { byId, fillTable, html } from "./dom.js";
import { explanationPanel } from "./explanation.js";
import { labPanel } from "./lab.js";
import { drawLabChart } from "./lab_chart.js";
import { modelsPanel } from "./models.js";
import { NOTHING, called, duration, number, percent } from "./plant.js";
import { may } from "./session.js";
import { trendTools } from "./trend_tools.js";
import { acceptance, showAudit, upkeepPanel } from "./upkeep.js";
import { whatIfForm } from "./what_if.js";
import { t } from "./words.js";

const REFRESH = 10_000; // between looks at all but the forecast

/** Open a card's panels, and give the function that closes them. */
export function openDetail(card) {
  const { sensor, trend } = card, inferential = sensor.model === "inferential", beside = card.node.querySelector(".beside");
  byId("detail").replaceChildren(byId("panels").content.cloneNode(true));
  beside.replaceChildren(byId("beside").content.cloneNode(true));
  const panels = Object.fromEntries([...byId("detail").children, ...beside.children].map((panel) => [panel.id, panel]));
  panels["what-if"].hidden = !sensor.control;
  panels.models.hidden = inferential;
  const whatIf = sensor.control && whatIfForm(panels["what-if"].querySelector("form"), card), offerAcceptance = acceptance(panels.accept, sensor);
  const showLab = labPanel(panels.lab, sensor), showMarks = upkeepPanel(panels.upkeep, sensor), showModels = modelsPanel(panels.models, sensor);
  const closeTools = trendTools(card, panels.happened), open = new AbortController();
  const explain = explanationPanel(panels.explanation, sensor);
  let looks = 0, compared = [];
  const chart = panels.meter.querySelector(".trend"), resized = new ResizeObserver(() => drawLabChart(chart, compared));
  resized.observe(chart);

  /** An answer that a later one has overtaken is dropped. A lost connection has its own banner. */
  function refresh() {
    const look = ++looks, read = (path, show) => call(path).then((answer) => look === looks && show(answer), () => {});
    read(about(sensor.name), (summary) => {
      showScores(panels.scores, summary);
      showInputs(panels.inputs, summary.lab, inferential);
      panels.scores.querySelector(".note").textContent = [summary.response?.summary, summary.meter_check?.summary].filter(Boolean).join("\n");
    });
    read(about(sensor.name, "/lab?limit=400"), ({ results }) => {
      showLab(results);
      trend.showSamples(results);
      drawLabChart(chart, (compared = results.slice(-120)));
    });
    read("maintenance", ({ marks }) => showMarks(marks));
    if (!inferential) read(about(sensor.name, "/models"), showModels);
    if (may("engineer")) read("audit?by_people=true&limit=300", ({ entries }) => showAudit(panels.audit, entries, sensor));
  }

  card.watcher = (shown) => {
    panels.members.hidden = inferential || shown.estimate != null || shown.value == null;
    showMembers(panels.members, shown.members ?? {});
    whatIf?.follow(shown);
    offerAcceptance(shown);
    explain(shown);
  };
  addEventListener("rights", refresh, { signal: open.signal });
  addEventListener("changed", () => (refresh(), trend.refresh()), { signal: open.signal });
  card.render();
  refresh();
  const timer = setInterval(refresh, REFRESH);
  return () => {
    clearInterval(timer);
    open.abort();
    resized.disconnect();
    looks++;
    card.watcher = null;
    whatIf?.clear();
    closeTools();
    byId("detail").replaceChildren();
    beside.replaceChildren();
  };
}

function showMembers(panel, members) {
  const rows = Object.entries(members).map(([name, { value, weight }]) => {
    const bar = html("div", { class: "bar" });
    bar.style.width = `${100 * weight}%`;
    return [name, value == null ? t("sits out") : number(value), percent(weight), bar];
  });
  fillTable(panel, rows);
}

function showInputs(panel, lab, inferential) {
  panel.hidden = !lab || !(inferential || lab.results);
  if (panel.hidden) return;
  panel.querySelector("p").textContent = lab.summary;
  const rows = Object.entries(lab.inputs).filter(([, each]) => each.matters);
  fillTable(panel, rows.map(([tag, each]) => [called(tag), each.gain.toPrecision(3), duration(1000 * each.delay_seconds)]));
}

function showScores(panel, { model, scores, unit, tolerance, lab_bias: bias, value }) {
  const amount = (size) => (size == null ? NOTHING : `${number(size, value ?? size)} ${unit}`);
  const live = scores ?? {}, metered = model !== "inferential";
  const rows = [
    [t("Mean error"), amount(live.error)],
    [metered ? t("Repeating the last reading") : t("Repeating the last result"), amount(live.last_value_error)],
    [t("Better than that by"), percent(live.skill)],
    live.skill_over_simple != null && [t("Better than any smoother by"), percent(live.skill_over_simple)],
    [t("Inside the 90 % band"), percent(live.coverage)],
    metered && [t("Direction right"), percent(live.direction)],
    tolerance && [t("Within {value}", { value: `${tolerance} ${unit}` }), percent(live.within_tolerance)],
    bias != null && [t("Lab above the meter"), amount(bias)],
    [metered ? t("Forecasts scored") : t("Results scored"), String(live.count ?? 0)],
  ];
  fillTable(panel, rows.filter(Boolean));
}
