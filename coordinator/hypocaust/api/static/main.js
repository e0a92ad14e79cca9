// Signs in, chooses the screen for the role and the address, and draws the frame around it.

import { identify, recall, session, signIn, signOut } from "./api.js";
import { billScreen } from "./bill.js";
import { h, patch } from "./dom.js";
import { fleetScreen } from "./fleet.js";
import { healthNotices, watchHealth } from "./health.js";
import { heaterScreen } from "./heater.js";
import { householdScreen } from "./household.js";
import { jobScreen } from "./job.js";
import { jobsScreen } from "./jobs.js";
import { Action, button, notice } from "./parts.js";
import { referenceScreen } from "./reference.js";
import { current, show } from "./screen.js";
import { clock, sentence } from "./words.js";

const RETRY_MS = 3000;
const EXPIRED = "Your link or token no longer works. Ask for a new one.";
// [the address's first word, its tab, its screen]. A role's first row is its front page.
const JOBS = [
  ["jobs", "Jobs", (id) => (id ? jobScreen(id) : jobsScreen())],
  ["bill", "Bill", billScreen],
];
const FLEET = [
  ["fleet", "Fleet", fleetScreen],
  ["heaters", null, heaterScreen],
];
const API = [["api", "API", referenceScreen]];
const HOME = [["home", null, householdScreen]];

const otherTabs = new BroadcastChannel("signed out");
const leaving = new Action();
let section = "";

function sections() {
  const { role, service } = session.me;
  if (service === "site" || role === "customer") return JOBS; // A site watches no heaters.
  return role === "household" ? HOME : [...FLEET, ...JOBS, ...API];
}

function route() {
  const [, first, id] = location.hash.split("?")[0].split("/");
  const found = sections().find(([name]) => name === first);
  const [name, , screen] = found ?? sections()[0];
  section = name;
  show(screen(found && /^[\w-]+$/.test(id ?? "") ? id : ""));
}

async function enter(token, me) {
  if (me.role === "site") return askForToken("That is a site's token, which opens no page.");
  await signIn(token, me);
  watchHealth();
  route();
}

function askForToken(why) {
  const entering = new Action();
  let token = "";
  const onsubmit = (event) => {
    event.preventDefault();
    why = "";
    return entering.run(async () => {
      const typed = token.trim().replace(/^.*#token=/, "");
      const me = await identify(typed);
      return me ? enter(typed, me) : ["bad", "This token is unknown or revoked."];
    });
  };
  show({
    title: "Sign in",
    view: () =>
      h(
        "form.card.sign-in",
        { onsubmit },
        h("h1", "Sign in"),
        why && h("div", { role: "alert" }, notice("warn", why)),
        h("p", "Open the link or scan the QR code that you were given, or paste your token here."),
        h(
          "label",
          "Token",
          h("input", {
            type: "password",
            autocomplete: "current-password",
            required: true,
            value: token,
            oninput: ({ target }) => {
              token = target.value;
            },
          }),
        ),
        h("button.primary", "Sign in"),
        entering.view(),
        h("p.quiet", "This browser stays signed in until you sign out."),
      ),
  });
}

// Any site can send a browser to a link, so one never replaces another account without a yes.
function askToSwitch(kept, offered) {
  const switching = new Action();
  const choose =
    ({ token, me }) =>
    () =>
      switching.run(() => enter(token, me));
  show({
    title: "Change account?",
    view: () =>
      h(
        "section.card.sign-in",
        h("h1", "Change account?"),
        h("p", `You are signed in as ${kept.me.account}. This link is for ${offered.me.account}.`),
        button(`Stay as ${kept.me.account}`, choose(kept)),
        button(`Change to ${offered.me.account}`, choose(offered), { class: "primary" }),
        switching.view(),
      ),
  });
}

// A link carries its token after the #, which no browser sends to a server.
async function start(linked = new URLSearchParams(location.hash.slice(1)).get("token")) {
  if (linked) history.replaceState(null, "", location.pathname);
  try {
    const tokens = [session.token || (await recall()), linked ?? ""];
    const [kept, offered] = await Promise.all(tokens.map(async (token) => ({ token, me: await identify(token) })));
    if (kept.me && offered.me && kept.me.account !== offered.me.account) return askToSwitch(kept, offered);
    const { token, me } = offered.me ? offered : kept;
    if (me) return await enter(token, me);
    askForToken(linked || kept.token ? EXPIRED : "");
  } catch (problem) {
    const waiting = h("div", { role: "alert" }, notice("bad", `${sentence(problem.message)} Trying again.`));
    show({ title: "No answer", view: () => [h("h1", "No answer"), waiting] });
    setTimeout(() => start(linked), RETRY_MS);
  }
}

async function leave(why) {
  await signOut();
  otherTabs.postMessage("");
  history.replaceState(null, "", location.pathname);
  askForToken(why);
}

function header() {
  const tabs = session.me ? sections().filter(([, tab]) => tab) : [];
  const here = section === "heaters" ? "fleet" : section;
  return h(
    "header",
    h("a.brand", { href: "#/" }, h("img", { src: "status/static/icon.svg", alt: "" }), "Hypocaust"),
    tabs.length > 0 &&
      h(
        "nav.tabs",
        { "aria-label": "Sections" },
        tabs.map(([name, tab]) => h("a", { href: `#/${name}`, "aria-current": name === here ? "page" : null }, tab)),
      ),
    session.me &&
      h(
        "div.account",
        leaving.view(),
        h("span.quiet", session.me.account),
        button("Sign out", () => leaving.run(() => leave(""), "")),
      ),
  );
}

function trouble({ problem, data, loadedAt }) {
  if (!problem) return null;
  const age = data ? ` What you see is from ${clock(loadedAt)}, and may no longer be true.` : "";
  const passing = !problem.status || problem.status >= 429;
  return notice("bad", sentence(problem.message), age, passing && " Trying again.");
}

current.draw = () => {
  const { screen, data, problem } = current;
  if (!screen) return;
  if (problem?.status === 401) {
    current.problem = null;
    return leave(EXPIRED);
  }
  const ready = data || !screen.load;
  document.title = `${(data && screen.tally?.(data)) || ""}${screen.title} – Hypocaust`;
  patch(
    document.getElementById("page"),
    [
      header(),
      h(
        "main",
        { tabindex: -1, class: session.me?.role === "household" ? "narrow" : null },
        h("div.alerts", { role: "alert", class: problem && "pinned" }, trouble(current) ?? healthNotices()),
        h(
          "div",
          { key: screen.title, class: problem ? "stale" : null },
          ready ? screen.view(data) : [h("h1", screen.title), !problem && h("p.quiet", "Loading…")],
        ),
      ),
    ],
    current.draw,
  );
};

otherTabs.onmessage = () => session.me && location.reload();
window.addEventListener("hashchange", () => {
  if (location.hash.startsWith("#token=")) return start();
  if (!session.me) return;
  route();
  document.querySelector("main").focus({ preventScroll: true });
  scrollTo(0, 0);
});
start();
