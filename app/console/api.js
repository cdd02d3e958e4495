// The public API. Paths are relative, so the console also works under a proxy's prefix.

const KEY = "pannier-key";

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (secret) => sessionStorage.setItem(KEY, secret),
  forget: () => sessionStorage.removeItem(KEY),
};

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** As in path`models/${name}/versions`: each value becomes one segment, whatever it holds. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** A list in `query` repeats its name, and an empty value is left out. */
export async function send(route, { query = {}, json, body, method = json || body ? "POST" : "GET" } = {}) {
  const url = new URL(route, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if ((value ?? "") !== "") url.searchParams.append(name, value);
  }
  const headers = { "Content-Type": json ? "application/json" : "application/octet-stream" };
  if (key.get()) headers["X-API-Key"] = key.get();
  const reply = await fetch(url, {
    method,
    headers,
    body: body ?? JSON.stringify(json),
    cache: "no-store",
  }).catch(() => {
    throw new Problem(0, "Pannier does not answer. Check that it is running, then try again.");
  });
  if (reply.ok) return reply;
  const { detail } = await reply
    .json()
    .catch(() => ({ detail: `The server answered ${reply.status}. Try again.` }));
  if (reply.status === 401) dispatchEvent(new CustomEvent("keyneeded", { detail: key.get() && detail }));
  throw new Problem(reply.status, detail);
}

export const ask = async (route, options) => (await send(route, options)).json();

export async function download(name, route, options) {
  const url = URL.createObjectURL(await (await send(route, options)).blob());
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** A map from each of these ids to its name, or to itself if it has none. */
export async function namesOf(items) {
  const names = new Map(items.map((item) => [item, item]));
  const ids = [...names.keys()];
  for (let start = 0; start < ids.length; start += 1000) {
    const found = await ask("items/lookup", { json: { items: ids.slice(start, start + 1000) } });
    for (const { item, name } of found.items) names.set(item, name || item);
  }
  return names;
}

/** For a POSIX shell. The key is named, never shown. */
export function asCurl(route, json) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${quoted(new URL(route, document.baseURI).href)}`,
    ...(key.get() ? ['-H "X-API-Key: $PANNIER_API_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(json))}`,
  ].join(" \\\n  ");
}
