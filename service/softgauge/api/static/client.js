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
  forgetToken();
  (onDevice ? localStorage : sessionStorage).setItem(KEY, secret);
}

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

async function request(path, { body, method = "POST", secret = token(), signal = AbortSignal.timeout(SILENCE) }) {
  if (secret && !/^[\x20-\x7e]+$/.test(secret)) throw new Refusal(401, "that is not a token");
  const headers = secret ? { Authorization: `Bearer ${secret}` } : {};
  const sent = body ? { method, body: JSON.stringify(body) } : {};
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(`v1/${path}`, { headers, signal, ...sent });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Refusal(response.status, refusal.detail ?? `the service answered ${response.status}`);
}

/** Give the JSON of a GET, or of a POST if there is a `body`. */
export const call = async (path, options = {}) => (await request(path, options)).json();

export const about = (sensor, rest = "") => `sensors/${encodeURIComponent(sensor)}${rest}`;

/** Await `opened`, then hand each event to `take`, until the stream ends, fails or falls silent. */
export async function follow(opened, take) {
  const stop = new AbortController();
  let heard = Date.now();
  // Either way round: a tablet's sleep and a change of its clock both call for a fresh start.
  const watch = setInterval(() => Math.abs(Date.now() - heard) > SILENCE && stop.abort(), 500);
  try {
    // EventSource cannot send a header.
    const response = await request("stream", { signal: stop.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    await opened();
    let rest = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      heard = Date.now();
      const events = (rest + part.value).split("\n\n");
      rest = events.pop();
      for (const event of events) if (event.startsWith("data: ")) take(JSON.parse(event.slice(6)));
    }
  } finally {
    clearInterval(watch);
    stop.abort();
  }
}
