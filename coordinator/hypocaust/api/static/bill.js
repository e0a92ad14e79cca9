// A customer's bill and quotas. An operator sees every account's bill.

import { get, session } from "./api.js";
import { h } from "./dom.js";
import { Month } from "./month.js";
import { card, facts, notice, offsetPager, shares, table, tiles } from "./parts.js";
import { query } from "./screen.js";
import { bytes, count, duration, energy, money, sentence } from "./words.js";

const PAGE_LINES = 25;

export function billScreen() {
  const month = new Month(),
    { account, role } = session.me;
  const limited = !["operator", "read-only"].includes(role);
  const load = () =>
    Promise.all([
      get("v1/statements/bill", month.days()),
      limited && get(`v1/accounts/${account}`),
      limited && get(`v1/accounts/${account}/usage`),
    ]);
  const view = ([bill, grants, usage]) => [
    h("h1", limited ? "Bill and quotas" : "Bills"),
    usage.held && notice("warn", h("b", "Your jobs are held. "), sentence(usage.held)),
    h(
      "div",
      { class: limited ? "columns" : null },
      h("div", charges(month, bill)),
      limited && h("div", quotas(grants, usage)),
    ),
  ];
  return { title: "Bill", load, view, everyMs: 30_000 };
}

function charges(month, { lines, total, rate, items }) {
  const priced = total.amount != null;
  const at = Math.min(+query.get("offset") || 0, Math.max(0, Math.ceil(lines.length / PAGE_LINES) - 1) * PAGE_LINES);
  const subject = ({ item, name }) =>
    items === "job" && /^\d+$/.test(item)
      ? [h("a", { href: `#/jobs/${item}` }, `Job ${item}`), " ", h("bdi", name)]
      : [item, name && ` (${name})`];
  const rows = (items === "job" ? [...lines].reverse() : lines)
    .slice(at, at + PAGE_LINES)
    .map((line) => [subject(line), energy(line.payable_j), line.source, ...(priced ? [money(line.amount)] : [])]);
  return card(
    "Charges",
    month.view(),
    tiles([
      [
        "To pay",
        priced ? money(total.amount) : "–",
        !priced ? "no rate is set" : rate == null ? "the rate changed" : `at ${rate} a kWh`,
      ],
      ["Charged", energy(total.payable_j)],
      ["Not charged", energy(total.wasted_j), "lost or moved work"],
    ]),
    rows.length > 0 && table("Charges by item", ["For", "Energy", "Measured by", ...(priced ? ["Amount"] : [])], rows),
    offsetPager({ of: "lines", at, size: PAGE_LINES, count: lines.length }),
    h("p.quiet", "An attempt is charged when it ends. Days are counted in UTC."),
  );
}

function quotas(grants, usage) {
  const used = (amount, limit, words) =>
    limit == null
      ? `${words(amount)}, with no limit`
      : [`${words(amount)} of ${words(limit)}`, shares([["boards", amount]], limit || 1)];
  return card(
    "Quotas",
    facts([
      ["Energy this month", used(usage.month_j, usage.budget_j, energy)],
      ["Storage", used(usage.stored_bytes, usage.storage_bytes, bytes)],
      ["Cores at once", grants.max_cores == null ? "no limit" : count(grants.max_cores)],
      ["Longest time limit", grants.max_time_ms == null ? "no limit" : duration(grants.max_time_ms)],
      ["Highest priority", String(grants.max_priority)],
      ["Network", grants.network ? "allowed" : "not allowed"],
    ]),
    grants.parent && h("p.quiet", `The limits of ${grants.parent} hold for this account too.`),
  );
}
