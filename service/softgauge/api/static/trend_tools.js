// The choice of what one sensor's trend shows, and the list of what happened in it.

import { button, byId, fillTable, html } from "./dom.js";
import { DAY, HOUR, duration, during, fieldTime, instants } from "./plant.js";
import { spansOf } from "./trend.js";

const MOST_LISTED = 500;

/** Where the clocks skip midnight, a day starts at one. */
const startOf = (day) => instants(`${day}T00:00`)[0] ?? instants(`${day}T01:00`)[0];

/** Give the function that puts the trend back as it was. */
export function trendTools({ sensor, trend, node }, list) {
  const spans = spansOf(sensor), day = byId("day");
  const buttons = spans.map((span) => button(duration(span), () => trend.look(span, trend.end)));
  byId("spans").replaceChildren(...buttons);
  byId("earlier").onclick = () => trend.look(trend.span, trend.until - trend.span / 2);
  byId("later").onclick = () => trend.look(trend.span, trend.until + trend.span / 2);
  byId("zoom-in").onclick = () => trend.zoom(0.5);
  byId("zoom-out").onclick = () => trend.zoom(2);
  byId("present").onclick = () => trend.look(trend.span);
  day.onchange = () => {
    if (!day.value || !day.validity.valid) return;
    const start = startOf(day.value), end = startOf(fieldTime(start + DAY + 2 * HOUR).slice(0, 10));
    trend.look(Math.min(end, trend.end == null && trend.until > start ? trend.until : end) - start, end);
  };

  function visit({ start, end }) {
    const margin = Math.max(((end ?? start) - start) / 2, 30 * sensor.period);
    trend.look((end ?? start) - start + 2 * margin, (end ?? start) + margin);
    node.querySelector(".trend").focus();
  }

  trend.watcher = (past) => {
    buttons.forEach((each, at) => (each.ariaPressed = spans[at] === trend.span));
    byId("present").ariaPressed = trend.end == null;
    node.classList.toggle("looking-back", trend.end != null);
    if (document.activeElement !== day) day.value = fieldTime(trend.until - 1).slice(0, 10);
    const happened = [...past.spells, ...past.events].sort((a, b) => b.start - a.start).slice(0, MOST_LISTED);
    list.hidden = !happened.length;
    fillTable(list, happened.map((each) => [
      button(during(each.start, each.end, sensor.period), () => visit(each), { class: "link" }),
      html("span", { class: `key ${each.state ?? "event"}` }, each.words),
    ]));
  };
  trend.look(spans[0]);
  return () => {
    trend.watcher = null;
    node.classList.remove("looking-back");
    trend.look(spans[0]);
  };
}
