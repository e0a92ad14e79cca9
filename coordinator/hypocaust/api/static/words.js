// Numbers, times and units, as people read them.

const unit = (number, name, digits = 0) =>
  `${number.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}\u00a0${name}`;

export const count = (number = 0) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const degrees = (mc, digits = 1) => (mc == null ? "no reading" : unit(mc / 1000, "°C", digits));
export const setting = (mc) => `${mc / 1000}\u00a0°C`;
export const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}${/[.?!]$/.test(text) ? "" : "."}`;

/** The coordinator's rates have no currency. An amount that is not nothing never shows as 0.00. */
export const money = (amount) =>
  amount > 0 && amount < 0.005
    ? "<\u00a00.01"
    : amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

export function watts(w = 0) {
  if (w >= 1e6) return unit(w / 1e6, "MW", 1);
  return w >= 1000 ? unit(w / 1000, "kW", 1) : unit(w, "W");
}

export function energy(joules) {
  if (joules > 0 && joules < 180) return "<\u00a00.1\u00a0Wh";
  if (joules > 0 && joules < 3.6e6) return unit(joules / 3600, "Wh", joules < 36_000 ? 1 : 0);
  return unit(joules / 3.6e6, "kWh", joules && joules < 3.6e8 ? 1 : 0);
}

export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(size || 1) / 10));
  return unit(size / 1024 ** power, ["bytes", "KiB", "MiB", "GiB", "TiB"][power], power && 1);
}

export function duration(ms) {
  const s = Math.max(0, ms / 1000);
  if (s < 100) return unit(s, "s");
  if (s < 6000) return unit(s / 60, "min");
  return s < 172_800 ? unit(s / 3600, "h") : unit(s / 86_400, "days");
}

export const clock = (ms) => new Date(ms).toLocaleTimeString([], { timeStyle: "short" });

/** The time of day, with the date unless it is today. */
export function when(ms) {
  const date = new Date(ms);
  if (date.toDateString() === new Date().toDateString()) return clock(ms);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return `${date.toLocaleDateString([], { day: "numeric", month: "short", year })}, ${clock(ms)}`;
}
