// What the service has said of the plant, and how its times, numbers and reasons are spelled.

import { call } from "./client.js";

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

const local = (time) => new Date(time + offset(time));
const dayAndMonth = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

/** The time of day, with seconds if things happen more often than each minute. */
export const clock = (time, grain) => local(time).toISOString().slice(11, grain < MINUTE ? 19 : 16);
export const date = (time) => dayAndMonth.format(local(time));
export const moment = (time, grain) => `${date(time)} ${clock(time, grain)}`;

export function duration(span) {
  const units = [[DAY, "d"], [HOUR, "h"], [MINUTE, "min"]];
  const [size, unit] = units.find(([size]) => span >= size && span % size === 0) ?? [SECOND, "s"];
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

export function inWords(reason) {
  const [code, ...tag] = reason.split(":");
  return (plant.reasons[code] ?? code).replace("{tag}", () => tag.join(":"));
}
