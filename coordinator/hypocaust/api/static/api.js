// Calls to the coordinator, and the token that they carry.

const PATIENCE_MS = 15_000;
const KEPT = `hypocaust ${location.pathname}`;

export const session = { token: "", me: null };

/** `status` is 0 unless it was Hypocaust that answered: a proxy's page is no refusal. */
export class Problem extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

async function request(method, path, { body, token = session.token, patient = false } = {}) {
  const headers = { "Content-Type": "application/json", "X-Hypocaust": "page" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const signal = patient ? null : AbortSignal.timeout(PATIENCE_MS);
  const answer = await fetch(path, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" }).catch(
    () => {
      throw new Problem("The server does not answer");
    },
  );
  if (answer.ok) return answer;
  const detail = (await answer.json().catch(() => null))?.detail;
  if (typeof detail === "string") throw new Problem(detail[0].toUpperCase() + detail.slice(1), answer.status);
  throw new Problem(`The server cannot be reached (error ${answer.status} on the way to it)`);
}

export async function call(method, path, options) {
  const answer = await request(method, path, options);
  if (answer.status === 204) return null;
  return answer.json().catch(() => {
    throw new Problem("Something else answered in place of the server");
  });
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return call("GET", given.length ? `${path}?${new URLSearchParams(given)}` : path);
}

export async function download(file, name) {
  const answer = await request("GET", `v1/blobs/${file.digest}`, { patient: true });
  save(await answer.blob(), name);
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Whose token this is, or null if it is nobody's. */
export async function identify(token) {
  if (!/^[!-~]+$/.test(token)) return null;
  try {
    return await call("GET", "v1/me", { token });
  } catch (problem) {
    if (problem.status === 401) return null;
    throw problem;
  }
}

// A cookie outlasts Safari's clearing of storage, but goes to every port of the host. So only a
// household's token is kept in one. Where a browser forbids both, a reload asks for the token again.
function store(token) {
  try {
    if (token === undefined) return localStorage.getItem(KEPT);
    if (token) localStorage.setItem(KEPT, token);
    else localStorage.removeItem(KEPT);
  } catch {}
}

export async function recall() {
  return store() || (await call("GET", "status/session", { token: "" })).token;
}

export async function signIn(token, me) {
  const household = me.role === "household";
  await call(household ? "PUT" : "DELETE", "status/session", { token });
  store(household ? "" : token);
  Object.assign(session, { token, me });
}

export async function signOut() {
  if (session.me?.role === "household") await call("DELETE", "status/session");
  store("");
  Object.assign(session, { token: "", me: null });
}
