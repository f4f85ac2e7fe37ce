// Keep the page connected, and lay out its cards.

import { Card } from "./card.js";
import { call, follow, forgetToken, keepToken, token } from "./client.js";
import { openDetail } from "./detail.js";
import { byId, html } from "./dom.js";
import { SECOND, clock, date, moment, now, plant, readPlant } from "./plant.js";

const RETRY = 2 * SECOND, RESYNC = 10 * SECOND;
const FEW = 3; // up to this many sensors share the screen as full-width rows

const cards = new Map(), waiting = new Map();
let layout = null, closeDetail = null, lostAt = null;

async function opened() {
  const [, { sensors }, { newest }] = await Promise.all([readPlant(), call("sensors"), call("newest")]);
  const settings = sensors.map(({ name, unit, model, steps, spec, control, period_seconds: seconds }) => (
    { name, unit, model, steps, spec, control, period: Math.round(seconds * SECOND) }));
  const shown = [...settings, ...plant.gauges.map((name) => ({ name, unit: plant.units[name] }))];
  if (layout !== JSON.stringify(shown)) build(shown);
  for (const card of cards.values()) card.trend?.reset();
  setConnected(true);
  waiting.clear();
  newest.forEach(take);
  byId("plant").textContent = plant.name || "softgauge";
  byId("sign-out").hidden = !token();
  tick();
}

const take = (body) => cards.get(body.sensor)?.take(body);

/** A large push brings thousands of events at once. Only each sensor's last is drawn. */
function takeSoon(body) {
  if (!waiting.size) setTimeout(takeWaiting, 50);
  waiting.set(body.sensor, body);
}

function takeWaiting() {
  waiting.forEach(take);
  waiting.clear();
}

function build(sensors) {
  layout = JSON.stringify(sensors);
  cards.clear();
  for (const sensor of sensors) cards.set(sensor.name, new Card(sensor));
  byId("cards").replaceChildren(...[...cards.values()].map((card) => card.node));
  route();
}

function chosen() {
  return [...cards.values()].find((card) => card.trend && location.hash === `#${encodeURIComponent(card.sensor.name)}`);
}

function route() {
  const card = chosen(), many = [...cards.values()].filter((each) => each.trend).length > FEW;
  closeDetail?.();
  closeDetail = card && openDetail(card);
  document.body.dataset.view = card ? "one" : many ? "many" : "few";
  byId("tools").hidden = !card;
  byId("filters").hidden = Boolean(card) || !many;
  filter();
  scrollTo(0, 0);
}

function filter() {
  const one = chosen(), sought = byId("search").value.trim().toLowerCase(), abnormal = byId("abnormal").checked;
  for (const [name, card] of cards) {
    card.node.hidden = one ? card !== one : !name.toLowerCase().includes(sought) || (abnormal && !card.abnormal);
  }
}

function setConnected(connected) {
  if (plant.connected && !connected) lostAt = now();
  plant.connected = connected;
  document.body.classList.toggle("stale", !connected);
  const since = lostAt ? ` since ${moment(lostAt, SECOND)}` : "";
  say(byId("lost"), connected ? "" : `No connection to softgauge${since}. Nothing on this page is current.`);
  if (!connected) for (const card of cards.values()) card.render();
}

function tick() {
  const all = [...cards.values()];
  if (!plant.timezone) return;
  for (const card of all) card.checkExpiry();
  const counts = ["good", "stopped", "uncertain", "bad"].map((state) => [state, state, all.filter((card) => card.state === state)]);
  counts.push(["breached", "out of specification", all.filter((card) => card.breached)]);
  const tally = counts.filter(([, , those]) => those.length);
  byId("tally").replaceChildren(...tally.map(([kind, words, those]) => html("span", { class: kind }, `${those.length} ${words}`)));
  byId("clock").textContent = now() ? clock(now(), SECOND) : "";
  byId("zone").textContent = `${now() ? date(now()) : "No readings yet"}, ${plant.timezone}${plant.clock === "data" ? ", data clock" : ""}`;
  const down = (kind, links) => Object.keys(links).filter((name) => !links[name]).map((name) => `The ${kind} ${name} is not connected.`);
  const faults = [...down("source", plant.sources), ...down("output", plant.outputs)];
  if (plant.storage_fault) faults.push(`Nothing can be stored: ${plant.storage_fault}.`);
  say(byId("faults"), plant.connected ? faults.join(" ") : "");
  document.title = `${plant.connected ? "" : "No connection · "}${plant.name || "softgauge"}`;
  filter();
}

/** An alert is read aloud each time its text is set. */
function say(alert, text) {
  if (alert.textContent !== text) alert.textContent = text;
  alert.hidden = !text;
}

function askForToken() {
  const form = byId("sign-in");
  form.querySelector("output").textContent = token() ? "The service did not accept that token." : "";
  byId("lost").hidden = !cards.size;
  form.hidden = false;
  form.elements.token.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      keepToken(form.elements.token.value.trim(), form.elements.keep.checked);
      form.reset();
      form.hidden = true;
      resolve();
    };
  });
}

addEventListener("hashchange", route);
byId("filters").oninput = filter;
byId("sign-out").onclick = () => {
  forgetToken();
  location.reload();
};
setInterval(tick, SECOND / 2);
// The stream is the judge of the connection, so a failure here needs no word.
setInterval(() => plant.connected && readPlant().catch(() => {}), RESYNC);

for (;;) {
  const error = await follow(opened, takeSoon).catch((error) => error);
  setConnected(false);
  if (error?.status === 401) await askForToken();
  else await new Promise((resolve) => setTimeout(resolve, RETRY));
}
