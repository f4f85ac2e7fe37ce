// Calls to the service. The token travels in a header, never in an address.

const KEY = "softgauge token";
const SILENCE = 20_000; // the stream says something every 15 s

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function keepToken(secret, onDevice) {
  sessionStorage.removeItem(KEY);
  (onDevice ? localStorage : sessionStorage).setItem(KEY, secret);
}

/** The tab's token goes first, so that a wall display gets its own back when a visitor signs out. */
export const forgetToken = () => (sessionStorage.getItem(KEY) ? sessionStorage : localStorage).removeItem(KEY);

/** Give the JSON of a GET, or of a POST if there is a `body`. */
export async function call(path, { body, method = body ? "POST" : "GET", secret = token() } = {}) {
  if (secret && !/^[\x20-\x7e]+$/.test(secret)) throw new Refusal(401, "that is not a token");
  const headers = secret ? { Authorization: `Bearer ${secret}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(`v1/${path}`, { method, headers, body: body && JSON.stringify(body), signal: AbortSignal.timeout(SILENCE) });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Refusal(response.status, refusal.detail ?? "");
}

export const about = (sensor, rest = "") => `sensors/${encodeURIComponent(sensor)}${rest}`;

const script = globalThis.trustedTypes?.createPolicy("stream", { createScriptURL: () => "static/stream.js" }).createScriptURL("") ?? "static/stream.js";

/** Await `opened`, then hand each event to `take`, until the stream ends, fails or falls silent. */
export function follow(opened, take) {
  const port = globalThis.SharedWorker ? new SharedWorker(script).port : new Worker(script);
  let heard = Date.now(), watch, leave;
  return new Promise((resolve, reject) => {
    let ready = null;
    port.onmessage = ({ data: { events, ended } }) => {
      heard = Date.now();
      if (!events) return reject(new Refusal(ended, ""));
      ready = (ready ?? opened()).then(() => events.forEach((event) => take(JSON.parse(event))));
      ready.catch(reject);
    };
    // Either way round: a tablet's sleep and a change of its clock both call for a fresh start.
    watch = setInterval(() => Math.abs(Date.now() - heard) > SILENCE && resolve(), 500);
    addEventListener("pagehide", (leave = resolve));
    port.postMessage({ token: token(), silence: SILENCE });
  }).finally(() => {
    clearInterval(watch);
    removeEventListener("pagehide", leave);
    port.onmessage = null;
    port.terminate ? port.terminate() : port.postMessage(null);
  });
}
