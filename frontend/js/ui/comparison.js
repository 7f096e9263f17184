// Runs side by side: calls, failures, time and cost.

import { bar } from "./charts.js";
import { h } from "./dom.js";
import { count, dollars, duration } from "./format.js";
import { card } from "./parts.js";

const MEASURES = [
  ["Tool calls", "tool_calls", count],
  ["Failures", "failures", count],
  ["Time", "duration_ms", duration],
  ["Cost", "dollars", dollars],
];

export const hadMemory = (run) => run.uses.some(({ effect }) => effect !== "held_out");

/** Each run has its `number` in the demo. */
export function comparison(runs) {
  const tone = (run) => (hadMemory(run) ? "memory" : "plain");
  function measure([title, name, format]) {
    const most = Math.max(...runs.map((run) => run.metrics[name] ?? 0));
    const line = (run) =>
      h(
        "li",
        h("span.hint", `Run ${run.number}`),
        bar(run.metrics[name] / most, tone(run)),
        h("b", format(run.metrics[name])),
      );
    return h("div.measure", h("h3", title), h("ul", runs.map(line)));
  }
  const key = (name, text) => h("span", h(`i.swatch.${name}`), text);
  const free = runs.every((run) => run.report?.models.length === 0 && !run.metrics.dollars);
  return card(
    {
      title: "Side by side",
      hint: `One run each, so the times are noisy.${free ? " No model was used, so nothing was spent." : ""}`,
      aside: h("div.legend", key("plain", "Without memory"), key("memory", "With memory")),
    },
    h("div.measures", MEASURES.map(measure)),
  );
}
