// What the service has said of the plant, and how its times, numbers and reasons are spelled.

import { call } from "./client.js";
import { language, t } from "./words.js";

export const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
export const NOTHING = "—";

/** The body of `GET /v1/plant`, and whether the stream is open. */
export const plant = { connected: false };

let told = 0, ahead = 0, calendar;

export async function readPlant() {
  Object.assign(plant, await call("plant"));
  told = Date.parse(plant.now);
  ahead = told - Date.now();
  const parts = ["year", "month", "day", "hour", "minute", "second"].map((part) => [part, "numeric"]);
  calendar = new Intl.DateTimeFormat("en", { ...Object.fromEntries(parts), hourCycle: "h23", timeZone: plant.timezone });
}

/** The service's time. The device's own clock only counts the seconds between answers. */
export const now = () => (plant.clock === "wall" ? Date.now() + ahead : told);

export function noteIssue(time) {
  told = Math.max(told, time);
}

/** How far the plant's zone is ahead of UTC at a time. */
export function offset(time) {
  const at = Object.fromEntries(calendar.formatToParts(time).map((part) => [part.type, part.value]));
  return Date.UTC(at.year, at.month - 1, at.day, at.hour, at.minute, at.second) - Math.floor(time / SECOND) * SECOND;
}

/** The times at which the plant's clocks showed `text`: none if they skipped it, and two if they repeated it. */
export function instants(text) {
  const shown = Date.parse(`${text}Z`), shifts = new Set([offset(shown - DAY), offset(shown + DAY)]);
  return [...shifts].map((shift) => shown - shift).filter((time) => time + offset(time) === shown);
}

const local = (time) => new Date(time + offset(time));
const dayAndMonth = new Intl.DateTimeFormat(language === "zh" ? "zh-CN" : "en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

/** The time of day, with seconds if things happen more often than each minute. */
export const clock = (time, grain) => local(time).toISOString().slice(11, grain < MINUTE ? 19 : 16);
export const date = (time) => dayAndMonth.format(local(time));
export const moment = (time, grain) => `${date(time)} ${clock(time, grain)}`;

/** As a `datetime-local` field takes it. */
export const fieldTime = (time) => local(time).toISOString().slice(0, -1);
export const iso = (time) => new Date(time).toISOString();

/** From one time to another, or on from it if `end` is null. The day is said once where it can be. */
export function during(start, end, grain) {
  if (start === end) return moment(start, grain);
  if (end == null) return t("since {start}", { start: moment(start, grain) });
  return t("{start} to {end}", { start: moment(start, grain), end: (date(start) === date(end) ? clock : moment)(end, grain) });
}

/** A span in whole units of the largest kind that it holds twice. */
export function roughly(span) {
  const size = [DAY, HOUR, MINUTE].find((each) => span >= 2 * each) ?? SECOND;
  return duration(Math.round(span / size) * size);
}

export function duration(span) {
  const units = [[DAY, t("d")], [HOUR, t("h")], [MINUTE, t("min")]];
  const [size, unit] = units.find(([size]) => span >= size && span % size === 0) ?? [SECOND, t("s")];
  return `${span / size} ${unit}`;
}

/** About four digits, or as many decimals as `like` would get. */
export function number(value, like = value) {
  if (value == null) return NOTHING;
  const size = Math.abs(like) || 1;
  const decimals = size >= 1000 ? 0 : size >= 100 ? 1 : size >= 5 ? 2 : 3 - Math.floor(Math.log10(size * 2));
  return value.toFixed(Math.min(decimals, 8));
}

export const percent = (share) => (share == null ? NOTHING : `${Math.round(100 * share)} %`);
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

/** What operators call a tag. */
export const called = (tag) => (Object.hasOwn(plant.labels, tag) ? plant.labels[tag] : tag);

/** A meter that has returned says why the forecast settles, so the general reason is left out beside it. */
export function inWords(reasons, target) {
  return reasons.filter((reason) => reason !== "settling" || !reasons.includes(`returned:${target}`)).map((reason) => {
    const [code, ...tag] = reason.split(":");
    return t(plant.reasons[code] ?? code, { tag: called(tag.join(":")) });
  });
}

/** A stop is no fault, so it is told from other bad forecasts. */
export const stateOf = ({ quality, reasons }) => (reasons[0]?.startsWith("stopped:") ? "stopped" : quality ?? "none");
