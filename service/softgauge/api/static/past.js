// A span of a sensor's past, as `GET .../trend` gives it, and the words for its spells and events.

import { about, call } from "./client.js";
import { SECOND, called, inWords, iso, stateOf } from "./plant.js";
import { t } from "./words.js";

export const STATES = { uncertain: t("Uncertain"), bad: t("Bad"), stopped: t("Stopped"), none: t("No forecast was issued") };
export const HAPPENINGS = {
  outage: t("Out of service"),
  recalibration: t("Recalibrated"),
  exclusion: t("Excluded from learning"),
  acceptance: t("Level accepted"),
  pin: t("Pinned"),
  unpin: t("Unpinned"),
  rollback: t("Rolled back by hand"),
  pause: t("Learning paused"),
  resume: t("Learning resumed"),
  rebuild: t("Rebuild asked for"),
  trained: t("Trained"),
  promoted: t("Promoted"),
  refused: t("Refused"),
  rolled_back: t("Rolled back"),
  skipped: t("Skipped"),
  failed: t("Failed"),
};

export const spanned = (each) => ({ ...each, start: Date.parse(each.start), end: each.end && Date.parse(each.end) });

export function eventWords({ kind, subject }) {
  const what = HAPPENINGS[kind] ?? kind;
  return ["outage", "recalibration"].includes(kind) ? t("{what}: {why}", { what, why: called(subject) }) : what;
}

function described(spell, target) {
  const state = stateOf(spell), why = inWords(spell.reasons, target).join(t("; "));
  return { ...spanned(spell), state, words: why && state !== "stopped" ? t("{what}: {why}", { what: STATES[state], why }) : why || STATES[state] };
}

/** A stop is uncertain at first and then bad, and is one spell to an operator. */
function joined(spells, period) {
  const whole = [];
  for (const spell of spells) {
    if (whole.at(-1)?.words === spell.words && whole.at(-1).end + period === spell.start) whole.at(-1).end = spell.end;
    else whole.push(spell);
  }
  return whole;
}

export async function fetchPast(sensor, from, until, inputs) {
  const query = new URLSearchParams({ start: iso(from), end: iso(until), inputs });
  const past = await call(about(sensor.name, `/trend?${query}`));
  return {
    ...past,
    grain: past.bin_seconds * SECOND,
    time: past.time.map(Date.parse),
    spells: joined(past.spells.map((spell) => described(spell, sensor.target)), sensor.period),
    events: past.events.map((event) => ({ ...spanned(event), words: eventWords(event) })),
  };
}

const NONE = { low: [], high: [] };
export const NO_PAST = { grain: 0, time: [], reading: NONE, forecast: NONE, band: NONE, advice: NONE, inputs: {}, spells: [], events: [] };
