// Figures, times and calls in words. Null is unknown, and is never shown as zero.

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const relative = new Intl.RelativeTimeFormat("en");
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const UNITS = [
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
  ["second", 1],
];

export const count = (value) => (value == null ? UNKNOWN : whole.format(value));
export const rounded = (value) => (value == null ? UNKNOWN : short.format(value));
export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const moment = (time) => dated.format(new Date(time));
export const scopeName = (scope) =>
  [scope.skill, scope.workflow, scope.environment].map((name) => name ?? "any").join(" / ");

export function percent(share) {
  if (!Number.isFinite(share)) return UNKNOWN;
  // Nearly all is not all, and nearly none is not none.
  if (share > 0.995 && share < 1) return ">99%";
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

export function dollars(value) {
  if (value == null) return UNKNOWN;
  if (value > 0 && value < 0.1) return `$${short.format(value)}`;
  return value.toLocaleString("en", { style: "currency", currency: "USD" });
}

export function duration(ms) {
  if (ms == null) return UNKNOWN;
  if (ms < 999.5) return `${ms < 10 ? +ms.toFixed(1) : Math.round(ms)} ms`;
  if (ms < 60_000) return `${short.format(ms / 1_000)} s`;
  return ms < 3_600_000 ? `${short.format(ms / 60_000)} min` : `${short.format(ms / 3_600_000)} h`;
}

export function span(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? UNITS.at(-1);
  return counted(Math.round(seconds / size), unit);
}

export function fromNow(time) {
  const seconds = (new Date(time) - Date.now()) / 1_000;
  if (Math.abs(seconds) < 45) return "just now";
  if (Math.abs(seconds) > 60 * 86_400)
    return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size * 0.99) ?? UNITS.at(-1);
  return relative.format(Math.round(seconds / size), unit);
}

export function oneLine(text, limit = 200) {
  const line = text
    .trimStart()
    .slice(0, limit * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > limit ? `${line.slice(0, limit - 1)}…` : line;
}

export const valueText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function argumentsText(values, limit = 200) {
  const entries = Object.entries(values);
  const parts = entries.map(([name, value]) => (entries.length > 1 ? `${name}=` : "") + valueText(value));
  return oneLine(parts.join("  "), limit);
}
