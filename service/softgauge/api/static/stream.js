// A worker that holds one stream for all the tabs with one token, since a browser opens only six
// connections to a host. A tab is sent `{events}` from when the stream is open, and then `{ended}`.

const streams = new Map();

async function read(token, silence, stream) {
  const tell = (message) => stream.tabs.forEach((tab) => tab.postMessage(message));
  let heard = Date.now(), response;
  const watch = setInterval(() => Math.abs(Date.now() - heard) > silence && stream.stop.abort(), 500);
  try {
    // EventSource cannot send a header.
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    response = await fetch("../v1/stream", { headers, signal: stream.stop.signal });
    if (!response.ok) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      [heard, stream.open] = [Date.now(), true];
      const events = (rest + part.value).split("\n\n");
      rest = events.pop();
      tell({ events: events.filter((event) => event.startsWith("data: ")).map((event) => event.slice(6)) });
    }
  } catch {
    // The tabs are told below, and try again.
  } finally {
    clearInterval(watch);
    if (streams.get(token) === stream) streams.delete(token);
    tell({ ended: response?.status });
  }
}

/** A tab joins with its token, and leaves with null. */
function serve(tab) {
  let stream, key;
  tab.onmessage = ({ data }) => {
    if (!data) {
      stream.tabs.delete(tab);
      if (!stream.tabs.size && streams.get(key) === stream && streams.delete(key)) stream.stop.abort();
      return;
    }
    key = data.token;
    if (!streams.has(key)) {
      streams.set(key, { tabs: new Set(), stop: new AbortController(), open: false });
      queueMicrotask(() => read(key, data.silence, stream));
    }
    stream = streams.get(key);
    stream.tabs.add(tab);
    if (stream.open) tab.postMessage({ events: [] });
  };
}

if ("onconnect" in self) self.onconnect = ({ ports }) => serve(ports[0]);
else serve(self);
