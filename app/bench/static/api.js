// The daemon's API. The token comes with the link, and is then taken out of the address bar.

const linked = new URLSearchParams(location.search).get("token");
if (linked) {
  localStorage.setItem("token", linked);
  history.replaceState(null, "", location.pathname + location.hash);
}

const SILENCE_MS = 12_000; // two missed heartbeats

export class Unreachable extends Error {}

export function query(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
}

async function request(route, options = {}) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}`, "Content-Type": "application/json" };
  const response = await fetch(`/api/${route}`, { headers, ...options }).catch(() => {
    throw new Unreachable("The station does not answer. Try again when it is back.");
  });
  if (response.status === 401) throw new Error("Open the link that “rascan serve” printed.");
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

async function content(response) {
  if (response.status === 204) return true;
  return response.headers.get("Content-Type") === "application/json" ? response.json() : response.text();
}

export async function get(route, parameters = {}) {
  return content(await request(`${route}?${query(parameters)}`));
}

export async function send(route, body = {}, method = "POST") {
  return content(await request(route, { method, body: JSON.stringify(body) }));
}

/** Calls `listeners[name]` with each event, until the stream ends, falls silent or is aborted. */
export async function listen(route, listeners, aborter = new AbortController()) {
  const response = await request(route, { signal: aborter.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (;;) {
    const watchdog = setTimeout(() => aborter.abort(), SILENCE_MS);
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    clearTimeout(watchdog);
    if (done) return;
    const events = (unread + value).split("\n\n");
    unread = events.pop();
    for (const event of events) {
      const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      listeners[name]?.(JSON.parse(data));
    }
  }
}
