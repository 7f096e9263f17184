// One measure, with memory and without: the two means, and the interval of their difference.

import { at, bar } from "./charts.js";
import { h, svg } from "./dom.js";
import { capital, counted, dollars, percent, rounded, UNKNOWN } from "./format.js";
import { badge, card } from "./parts.js";

// The title, how a mean reads, and how a difference reads.
const MEASURES = {
  success: ["Success rate", percent, (value) => `${rounded(value * 100)} points`],
  failures: ["Failures a run", rounded, rounded],
  calls: ["Calls a run", rounded, rounded],
  dollars: ["Cost a run", dollars, dollars],
};
const VERDICTS = { "better with memory": ["succeeded", "good"], "worse with memory": ["failed", "bad"] };

export function measureCard(measure, fewest) {
  const [title, mean, change] = MEASURES[measure.name];
  const [state, tone] = VERDICTS[measure.verdict] ?? ["undecided", "plain"];
  const groups = [
    ["With memory", measure.with_memory, "memory"],
    ["Without", measure.without_memory, "plain"],
  ];
  const most = measure.name === "success" ? 1 : Math.max(...groups.map(([, group]) => group.mean ?? 0));
  const line = ([name, group, colour]) =>
    h(
      "li",
      h("span", name, h("span.hint", counted(group.runs, "run"))),
      bar(group.mean / most, colour),
      h("b", mean(group.mean)),
    );
  // The word joiner keeps a sign on the same line as its number.
  const signed = (value) =>
    value == null ? UNKNOWN : (value < 0 ? "−\u2060" : "+\u2060") + change(Math.abs(value));
  const range = `from ${signed(measure.low)} to ${signed(measure.high)}`;
  return card(
    { title, aside: badge(state, capital(measure.verdict)) },
    h(
      "div.stack",
      h("div.measure.groups", h("ul", groups.map(line))),
      measure.low === null
        ? h("p.hint", `A verdict takes ${counted(fewest, "run")} in each group for which this is known.`)
        : h(
            "div",
            h("p", h("b", signed(measure.difference)), h("span.hint", ` with memory, ${range}`)),
            interval(measure, tone, range),
          ),
    ),
  );
}

function interval({ low, high, difference }, tone, label) {
  const reach = Math.max(Math.abs(low), Math.abs(high)) * 1.15;
  const x = (value) => at(0.5 + value / reach / 2);
  return svg(
    `svg.interval.${tone}`,
    { role: "img", "aria-label": `Interval ${label}`, width: "100%", height: 48 },
    svg("line.grid", { x1: 0, x2: "100%", y1: 18, y2: 18 }),
    svg("line.threshold", { x1: "50%", x2: "50%", y1: 6, y2: 30 }),
    svg("line.range", { x1: x(low), x2: x(high), y1: 18, y2: 18 }),
    svg("circle.mark", { cx: x(difference), cy: 18, r: 6 }),
    svg("text", { x: "50%", y: 45, "text-anchor": "middle" }, "no difference"),
  );
}
