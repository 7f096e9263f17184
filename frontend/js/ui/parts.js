// The small pieces that views are made of.

import { fill, h } from "./dom.js";
import { argumentsText, capital, fromNow, moment, UNKNOWN, words } from "./format.js";
import { icon } from "./icons.js";
import { toast } from "./states.js";

const COPIED_MS = 3_000;
const TONES = {
  good: ["succeeded", "active", "passed", "ok"],
  bad: ["failed", "denied", "missing", "invalid", "refuted", "dead_end"],
  warn: ["transient", "warned", "probed", "candidate", "held", "disputed", "no_room"],
  memory: ["running", "briefed", "withheld", "suggested", "recovery", "pinned"],
};

export function badge(name, text = capital(words(name))) {
  const tone = Object.keys(TONES).find((each) => TONES[each].includes(name)) ?? "plain";
  return h(`span.badge.${tone}${name === "running" ? ".live" : ""}`, text);
}

export const time = (at) => h("time", { datetime: at, title: moment(at) }, fromNow(at));

export function pageHead(title, lead, ...actions) {
  const text = h(
    "div.grow",
    h(title.length > 60 ? "h1.long" : "h1", { tabindex: -1 }, title),
    lead && h("div.lead", lead),
  );
  return h("div.page-head", text, actions.some(Boolean) && h("div.row", actions));
}

export const backLink = (href, text) => h("a.back", { href }, icon("back"), text);

/** `flush` is for a table or a list that reaches the card's edges. */
export function card({ title, hint, aside, flush }, ...body) {
  const head = title && h("div.card-head", h("div.grow", h("h2", title), hint && h("p.hint", hint)), aside);
  return h("section.card", head, h(flush ? "div.card-flush" : "div.card-body", body));
}

export function stats(entries) {
  const tile = ({ label, value, note, tone = "plain" }) =>
    h("div.stat", h("dt", label), h(`dd.figure.${tone}`, value), note && h("dd.hint", note));
  return h("dl.stats", entries.map(tile));
}

/** Pairs whose value is null or false are left out. */
export function facts(pairs) {
  const stated = pairs.filter(([, value]) => value != null && value !== false);
  return h(
    "dl.facts",
    stated.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export const scroller = (selector, label, ...children) =>
  h(selector, { tabindex: 0, role: "group", "aria-label": label }, children);

/** A column is { title, cell, kind }. The kind "main" leads its row, and "number" aligns right. */
export function table(label, columns, rows) {
  const head = columns.map(({ title, kind = "text" }) => h(`th.${kind}`, { scope: "col" }, title));
  const cells = (row) =>
    columns.map(({ title, cell, kind = "text" }) => {
      const content = cell(row);
      return h(`td.${kind}${content === UNKNOWN ? ".unknown" : ""}`, { "data-title": title }, content);
    });
  const body = h(
    "tbody",
    rows.map((row) => h("tr", cells(row))),
  );
  return scroller("div.scrolls", label, h("table.listing", h("thead", h("tr", head)), body));
}

/** The first rows, and all of them on request. */
export function shortTable(label, columns, rows, first = 8) {
  const short = table(label, columns, rows.slice(0, first));
  function onclick({ target }) {
    const whole = table(label, columns, rows);
    short.replaceWith(whole);
    target.remove();
    whole.focus({ preventScroll: true });
  }
  return [
    short,
    rows.length > first &&
      h("button.show-all", { type: "button", onclick }, `Show ${rows.length - first} more`),
  ];
}

/** Memory quotes recorded text as JSON strings and calls in backticks. People read those better unescaped. */
export function memoryText(text) {
  return text.split(/("(?:[^"\\]|\\.)*"|`[^`]*`)/).map((part, index) => {
    if (index % 2 === 0) return part;
    const inner = part.slice(1, -1);
    return part[0] === "`" ? h("code", inner) : h("q", inner.replace(/\\(["\\])/g, "$1"));
  });
}

export function pager(ctx, page) {
  if (!page.next_cursor && !ctx.query.cursor) return null;
  const link = (cursor, ...text) =>
    h("a.button", { href: ctx.here({ cursor }), onclick: () => setTimeout(() => scrollTo(0, 0)) }, text);
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    ctx.query.cursor && link(null, icon("back"), "First page"),
    page.next_cursor && link(page.next_cursor, "Next page", icon("arrow")),
  );
}

/** Links that act as tabs: [text, href, current]. */
export function tabs(label, entries) {
  const tab = ([text, href, current], index) =>
    h(
      "a",
      { id: `tab-${label.replaceAll(" ", "-")}-${index}`, href, "aria-current": current && "true" },
      text,
    );
  return h("nav.tabs", { "aria-label": label }, entries.map(tab));
}

function copyButton(text) {
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      fill(button, icon("check"), "Copied");
      setTimeout(() => fill(button, icon("copy"), "Copy"), COPIED_MS);
    } catch {
      toast("The browser refused to copy. Select the text and copy it yourself.");
    }
  }
  const button = h(
    "button.button.small",
    { type: "button", "aria-live": "polite", onclick: copy },
    icon("copy"),
    "Copy",
  );
  return button;
}

export const textBlock = (label, text) => scroller("pre.block", label, text);

export const snippet = (title, text) =>
  h("div.snippet", h("div.snippet-head", h("span", title), copyButton(text)), scroller("pre", title, text));

export const callLine = (call, limit = 400) =>
  h("code.call", h("b", call.tool), " ", argumentsText(call.arguments, limit));

export const callList = (calls) =>
  h(
    "ol.calls",
    calls.map((call) => h("li", callLine(call))),
  );
