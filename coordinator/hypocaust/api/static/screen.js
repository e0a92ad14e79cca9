// The screen that is showing, and its refreshing.
//
// A screen is {title, load, view}: load() fetches, and view(data) describes what to show. Only the
// latest load is believed, so a slow answer never replaces a newer one.

const REFRESH_MS = 3000;

export const current = { screen: null, data: null, problem: null, loadedAt: null, draw: () => {} };
let turn = 0,
  timer = 0,
  latest = null;

export function show(screen) {
  Object.assign(current, { screen, data: null, problem: null, loadedAt: null });
  current.draw();
  return refresh();
}

/** Resolves once what is shown is at least as new as this call. */
export async function refresh() {
  let awaited;
  for (latest = load(++turn); awaited !== latest;) await (awaited = latest);
}

async function load(mine) {
  clearTimeout(timer);
  const { screen } = current;
  if (!screen?.load) return;
  const news = await screen.load().then(
    (data) => ({ data, problem: null, loadedAt: new Date() }),
    (problem) => ({ problem }),
  );
  if (mine !== turn) return;
  Object.assign(current, news);
  if (!document.hidden && (news.problem || !screen.still)) timer = setTimeout(refresh, screen.everyMs ?? REFRESH_MS);
  current.draw();
}

/** A search or a page is kept in the address, so that Back and a reload return to it. */
export const query = {
  get: (name) => new URLSearchParams(location.hash.split("?")[1]).get(name) ?? "",
  set(changes) {
    const [path, text] = location.hash.split("?");
    const all = { ...Object.fromEntries(new URLSearchParams(text)), ...changes };
    const kept = new URLSearchParams(Object.entries(all).filter(([, value]) => value));
    history.replaceState(null, "", `${path || "#/"}?${kept}`.replace(/\?$/, ""));
    return refresh();
  },
};

document.addEventListener("visibilitychange", () => document.hidden || refresh());
