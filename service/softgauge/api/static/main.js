// Keep the page connected, and lay out its cards.

import { Card } from "./card.js";
import { call, follow } from "./client.js";
import { openDetail } from "./detail.js";
import { byId, html } from "./dom.js";
import { SECOND, called, clock, date, moment, now, plant, readPlant } from "./plant.js";
import { readRights, signIn } from "./session.js";
import { language, switchLanguage, t, translateMarkup } from "./words.js";

const RETRY = 2 * SECOND, RESYNC = 10 * SECOND;
const FEW = 3; // up to this many sensors share the screen as full-width rows
const TALLIES = { good: t("{count} good"), stopped: t("{count} stopped"), uncertain: t("{count} uncertain"), bad: t("{count} bad"), breached: t("{count} out of specification") };

const cards = new Map(), waiting = new Map();
let layout = null, closeDetail = null, lostAt = null;
/** The card that was opened from the list, and how far down the window it stood. */
let place = null;

async function opened() {
  const [{ newest }] = await Promise.all([call("newest"), readLayout(), readRights()]);
  for (const card of cards.values()) card.trend?.refresh();
  setConnected(true);
  waiting.clear();
  newest.forEach(take);
  tick();
}

/** Give whether the config has changed what there is to show. */
async function readLayout() {
  const [, { sensors }] = await Promise.all([readPlant(), call("sensors")]);
  const settings = sensors.map(({ name, label, unit, model, target, inputs, steps, control, period_seconds: seconds }) => (
    { name, label: label ?? name, unit, model, target, inputs, steps, control, period: Math.round(seconds * SECOND) }));
  const shown = [...settings, ...plant.gauges.map((name) => ({ name, label: called(name), unit: plant.units[name] }))];
  const changed = layout !== JSON.stringify(shown);
  byId("plant").textContent = plant.name || "softgauge";
  if (changed) build(shown);
  return changed;
}

/** The stream is the judge of the connection, so a failure here needs no word. */
async function resync() {
  if (plant.connected && (await readLayout())) (await call("newest")).newest.forEach(take);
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

const wanted = () => new URLSearchParams(`name=${location.hash.slice(1).replace(/[&+]/g, encodeURIComponent)}`).get("name");
const chosen = () => (cards.get(wanted())?.trend ? cards.get(wanted()) : null);

function route() {
  const card = chosen(), many = [...cards.values()].filter((each) => each.trend).length > FEW;
  if (card && !closeDetail) place = { card, top: card.node.getBoundingClientRect().top };
  closeDetail?.();
  document.body.dataset.view = card ? "one" : many ? "many" : "few";
  byId("tools").hidden = !card;
  byId("filters").hidden = Boolean(card) || !many;
  filter();
  closeDetail = card && openDetail(card);
  scrollTo(0, 0);
  if (card || !place?.card.node.checkVisibility()) return;
  scrollBy(0, place.card.node.getBoundingClientRect().top - place.top);
  place.card.link.focus({ preventScroll: true });
}

function filter() {
  const one = chosen(), filtering = !byId("filters").hidden, typed = byId("search").value.trim();
  const sought = filtering ? typed.toLowerCase() : "", abnormal = filtering && byId("abnormal").checked;
  const found = [...cards.values()].filter(({ sensor }) => `${sensor.name}\n${sensor.label}`.toLowerCase().includes(sought));
  const shown = new Set(one ? [one] : found.filter((card) => !abnormal || card.abnormal));
  for (const card of cards.values()) card.node.hidden = !shown.has(card);
  const notices = [
    wanted() && !one && t("There is no sensor “{name}”.", { name: wanted() }),
    !found.length && t("No sensor matches “{name}”.", { name: typed }),
    found.length && !shown.size && t("Nothing is abnormal."),
  ];
  say(byId("notice"), cards.size ? notices.filter(Boolean).join(" ") : "");
}

/** The filters are part of the address, so that a reload or a bookmark keeps them. */
function keepFilters() {
  const address = new URL(location), given = { find: byId("search").value, abnormal: byId("abnormal").checked && "1" };
  for (const [key, value] of Object.entries(given)) value ? address.searchParams.set(key, value) : address.searchParams.delete(key);
  history.replaceState(null, "", address);
  filter();
}

function setConnected(connected) {
  if (plant.connected && !connected) lostAt = now();
  plant.connected = connected;
  document.body.classList.toggle("stale", !connected);
  const lost = lostAt ? t("No connection to softgauge since {time}.", { time: moment(lostAt, SECOND) }) : t("No connection to softgauge.");
  say(byId("lost"), connected ? "" : `${lost} ${t("Nothing on this page is current.")}`);
  if (!connected) for (const card of cards.values()) card.render();
}

function tick() {
  const all = [...cards.values()];
  if (!plant.timezone) return;
  for (const card of all) card.checkExpiry();
  byId("tally").replaceChildren(...Object.entries(TALLIES).flatMap(([kind, words]) => {
    const count = all.filter((card) => (kind === "breached" ? card.breached : card.state === kind)).length;
    return count ? [html("span", { class: kind }, t(words, { count }))] : [];
  }));
  byId("clock").textContent = now() ? clock(now(), SECOND) : "";
  byId("zone").textContent = [now() ? date(now()) : t("No readings yet"), plant.timezone, plant.clock === "data" && t("data clock")].filter(Boolean).join(", ");
  const down = (links, words) => Object.keys(links).filter((name) => !links[name]).map((name) => t(words, { name }));
  const faults = [...down(plant.sources, t("The source {name} is not connected.")), ...down(plant.outputs, t("The output {name} is not connected."))];
  if (plant.storage_fault) faults.push(t("Nothing can be stored: {why}.", { why: plant.storage_fault }));
  say(byId("faults"), plant.connected ? faults.join(" ") : "");
  document.title = [!plant.connected && t("No connection"), chosen()?.sensor.label, plant.name || "softgauge"].filter(Boolean).join(" · ");
  filter();
}

/** An alert is read aloud each time its text is set. */
function say(alert, text) {
  if (alert.textContent !== text) alert.textContent = text;
  alert.hidden = !text;
}

translateMarkup(document.body);
document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
Object.assign(byId("language"), { textContent: language === "zh" ? "English" : "中文", onclick: switchLanguage });
byId("translated").hidden = language === "en";
const asked = new URLSearchParams(location.search);
byId("search").value = asked.get("find") ?? "";
byId("abnormal").checked = asked.has("abnormal");
byId("filters").oninput = keepFilters;
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
setInterval(tick, SECOND / 2);
setInterval(() => resync().catch(() => {}), RESYNC);

for (;;) {
  const error = await follow(opened, takeSoon).catch((error) => error);
  setConnected(false);
  if (error?.status === 401) {
    byId("lost").hidden = !cards.size;
    await signIn(true);
  } else await new Promise((resolve) => setTimeout(resolve, RETRY));
}
