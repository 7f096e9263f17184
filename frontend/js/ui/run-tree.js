// The runs that a run handed work to, and the one that it works for.

import { fill, h } from "./dom.js";
import { counted, dollars, oneLine } from "./format.js";
import { badge, card } from "./parts.js";

/** Gives a function that draws a run's tree in `slot`. It holds links, so it is redrawn only on a change. */
export function runTree(ctx, slot) {
  let drawn;
  return (run) => {
    const state = JSON.stringify([run.status, run.children]);
    if (state !== drawn) fill(slot, treeCard(ctx, run));
    drawn = state;
  };
}

function treeCard(ctx, run) {
  if (run.children.length === 0 && !run.parent_run_id) return null;
  const link = (id, text) => h("a", { href: ctx.href(`/runs/${id}`) }, text);
  function below(id) {
    const children = run.children.filter((child) => child.parent_run_id === id);
    return children.length > 0 && h("ul", children.map(branch));
  }
  const branch = (child) =>
    h(
      "li",
      h(
        "div.row",
        link(child.id, child.workflow),
        badge(child.status),
        h("span.hint", counted(child.tool_calls, "call"), child.dollars > 0 && `, ${dollars(child.dollars)}`),
      ),
      child.task !== run.task && h("p.hint", oneLine(child.task, 140)),
      below(child.id),
    );
  const own = h("li", h("div.row", h("b", run.scope.workflow), h("span.hint", "This run")), below(run.id));
  const top = run.parent_run_id ? h("li", link(run.parent_run_id, "Its parent run"), h("ul", own)) : own;
  return card(
    { title: "Tree", hint: "Each run has its own steps, cost and memory." },
    h("ul.run-tree", { "aria-label": "Tree of runs" }, top),
  );
}
