// From the runs that taught a memory, to the memory, to the runs that it reached.

import { h, svg } from "./dom.js";
import { count, oneLine } from "./format.js";
import { icon } from "./icons.js";

const MOST_DRAWN = 5;

/** A run is { href, task, note, tone }. Rows are equally tall, so the curves need no measuring. */
export function provenance({ sources, memory, reached, sourcesTitle }) {
  const left = side(sources, "No evidence is on record");
  const right = side(reached, "It has reached no run yet");
  const rows = Math.max(left.length, right.length, 2);
  const centre = h(
    `div.origin.${memory.tone}`,
    h("p.eyebrow", icon(memory.symbol), memory.kind),
    h("p.clamp", memory.title),
  );
  const column = (title, nodes) =>
    h(
      "div.lineage",
      h("p.eyebrow", title),
      h(
        "ul",
        nodes.map(({ node }) => node),
      ),
    );
  return h(
    "figure.provenance",
    { "aria-label": "Provenance" },
    column(sourcesTitle, left),
    curves(left, rows, (y, middle) => `M0 ${y}C50 ${y} 50 ${middle} 100 ${middle}`),
    centre,
    curves(right, rows, (y, middle) => `M0 ${middle}C50 ${middle} 50 ${y} 100 ${y}`),
    column("Runs it reached", right),
  );
}

function side(runs, nothing) {
  const ghost = (text) => ({ tone: "ghost", node: h("li", h("div.run-node.ghost", text)) });
  if (runs.length === 0) return [ghost(nothing)];
  const drawn = runs.length > MOST_DRAWN ? runs.slice(0, MOST_DRAWN - 1) : runs;
  const nodes = drawn.map(({ href, task, note, tone }) => {
    const text = [h("span.clip", oneLine(task) || "Erased"), h("span.clip.hint", note)];
    return { tone, node: h("li", h(href ? `a.run-node.${tone}` : "div.run-node", { href }, text)) };
  });
  return drawn === runs
    ? nodes
    : [...nodes, ghost(`${count(runs.length - drawn.length)} more, listed below`)];
}

function curves(nodes, rows, path) {
  const top = (rows - nodes.length) / 2;
  const curve = ({ tone }, index) => svg(`path.${tone}`, { d: path(top + index + 0.5, rows / 2) });
  const box = { viewBox: `0 0 100 ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  return h("div.curves", svg("svg", box, nodes.map(curve)));
}
