// A tool's output by its shape: lists of records as tables, nodes with "children" as trees, the rest as text.

import { parseJson } from "../api.js";
import { disclosure, h } from "./dom.js";
import { UNKNOWN, valueText, words } from "./format.js";
import { facts, scroller, textBlock } from "./parts.js";

const DEEPEST = 24;
const MOST_COLUMNS = 24;
const SHORT = 60;

const isScalar = (value) => value === null || typeof value !== "object" || JSON.isRawJSON?.(value);
const isRecord = (value) => !isScalar(value) && !Array.isArray(value);
const isFlat = (value) => isScalar(value) || (Array.isArray(value) && value.every(isScalar));
const isTree = (value) => isRecord(value) && Array.isArray(value.children) && value.children.every(isRecord);
const isBlock = (value) => typeof value === "string" && (value.includes("\n") || value.length > SHORT);
const isInline = (value) => isFlat(value) && !isBlock(value);

export function evidence(text, label) {
  let value = null;
  try {
    if (/^\s*[[{]/.test(text)) value = parseJson(text);
  } catch {
    // It only began like JSON.
  }
  if (value === null) return textBlock(label, text);
  return [shaped(value, label), disclosure("details.more", "Show as recorded", () => textBlock(label, text))];
}

export function shaped(value, label, depth = 0) {
  if (isBlock(value)) return textBlock(label, value);
  if (isFlat(value)) return h("p", inline(value));
  if (depth > DEEPEST) return textBlock(label, JSON.stringify(value));
  if (isTree(value)) return scroller("div.scrolls", label, h("ul.tree", branch(value, depth)));
  if (Array.isArray(value)) {
    return (
      records(value, label) ??
      h(
        "ol.items",
        value.map((item) => h("li", shaped(item, label, depth + 1))),
      )
    );
  }
  // A tree is usually the point of the output that holds it.
  const entries = Object.entries(value).sort(([, a], [, b]) => isTree(b) - isTree(a));
  const short = entries.filter(([, each]) => isInline(each));
  const section = ([name, each]) =>
    h("div", h("p.eyebrow", words(name)), shaped(each, words(name), depth + 1));
  return h(
    "div.shaped",
    entries.length === 0 && h("p.hint", "Empty"),
    entries.filter(([, each]) => !isInline(each)).map(section),
    short.length > 0 && facts(short.map(([name, each]) => [words(name), inline(each)])),
  );
}

function inline(value) {
  if (Array.isArray(value)) return value.length ? value.map(valueText).join(", ") : "none";
  return value == null ? UNKNOWN : valueText(value);
}

function records(list, label) {
  if (!list.every((row) => isRecord(row) && Object.values(row).every(isFlat))) return null;
  const names = [...new Set(list.flatMap(Object.keys))];
  if (names.length === 0 || names.length > MOST_COLUMNS) return null;
  const valueOf = (row, name) => (Object.hasOwn(row, name) ? row[name] : null);
  const kinds = names.map((name) => {
    const values = list.map((row) => valueOf(row, name));
    if (values.some((value) => inline(value).length > SHORT)) return "long";
    return values.some((value) => typeof value === "number") ? "number" : "text";
  });
  const head = h(
    "tr",
    names.map((name, index) => h(`th.${kinds[index]}`, { scope: "col" }, words(name))),
  );
  const line = (row) =>
    h(
      "tr",
      names.map((name, index) => h(`td.${kinds[index]}`, inline(valueOf(row, name)))),
    );
  return scroller("div.scrolls.framed", label, h("table.data", h("thead", head), h("tbody", list.map(line))));
}

/** A node is named by its first piece of text. */
function branch(node, depth) {
  const entries = Object.entries(node).filter(([name]) => name !== "children" || !isTree(node));
  const title = entries.find(([, value]) => typeof value === "string");
  const detail = ([name, value]) =>
    h("span", h("span.hint", words(name)), " ", isFlat(value) ? inline(value) : JSON.stringify(value));
  const box = h(
    "div.node",
    title && h("b", title[1]),
    h("p.row", entries.filter((entry) => entry !== title).map(detail)),
  );
  if (!isTree(node) || node.children.length === 0) return h("li", box);
  if (depth > DEEPEST) return h("li", box, textBlock("Deeper nodes", JSON.stringify(node.children)));
  return h(
    "li",
    box,
    h(
      "ul",
      node.children.map((child) => branch(child, depth + 1)),
    ),
  );
}
