// Whether memory helps: the runs that had it against those drawn at random to go without.

import { at, bar } from "../ui/charts.js";
import { h, svg } from "../ui/dom.js";
import { capital, counted, dollars, percent, rounded, UNKNOWN } from "../ui/format.js";
import { field, form, submit } from "../ui/forms.js";
import { badge, card, pageHead } from "../ui/parts.js";
import { allScopes, oneScope, scopeFilter } from "../ui/scopes.js";
import { empty, toast } from "../ui/states.js";

const LEAD = "Hold memory back from a random share of runs, and compare the two groups.";
// The title, how a mean reads, and how a difference reads.
const MEASURES = {
  success: ["Success rate", percent, (value) => `${rounded(value * 100)} points`],
  failures: ["Failures a run", rounded, rounded],
  calls: ["Calls a run", rounded, rounded],
  dollars: ["Cost a run", dollars, dollars],
};
const VERDICTS = { "better with memory": ["succeeded", "good"], "worse with memory": ["failed", "bad"] };

export default async function impact(ctx) {
  const scopes = await allScopes(ctx.api);
  const scope = oneScope(ctx, [...scopes.filter((each) => each.holdout > 0), ...scopes]);
  if (!scope)
    return [
      pageHead("Impact", LEAD),
      card(
        {},
        empty(
          "impact",
          "No scope yet",
          "Once an agent has reported a run, you can measure what memory is worth to it.",
        ),
      ),
    ];
  const found = await ctx.api.get("/v1/impact", scope);
  const measured =
    found.holdout > 0 || found.measures.some((each) => each.without_memory.runs + each.with_memory.runs > 0);
  return [
    pageHead("Impact", LEAD, scopeFilter(ctx, scopes, scope, [])),
    holdoutCard(ctx, found),
    measured
      ? [
          h(
            "div.halves.even",
            found.measures.map((each) => measureCard(each, found.fewest_runs)),
          ),
          h(
            "p.hint",
            "The four intervals hold together with 95% confidence. Only runs drawn at the latest share count.",
          ),
        ]
      : card(
          {},
          empty(
            "impact",
            "Nothing has been held back",
            `A verdict takes ${counted(found.fewest_runs, "finished run")} in each group.`,
          ),
        ),
  ];
}

function holdoutCard(ctx, { scope, holdout }) {
  async function save({ share }) {
    await ctx.api.post("/v1/holdout", { scope, share: Number(share) / 100 });
    toast("Saved. It applies from the next run.");
    await ctx.refresh();
  }
  const box = h("input", {
    name: "share",
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    required: true,
    value: +(holdout * 100).toFixed(4),
  });
  return h(
    "section.card.guide",
    h(
      "div.stack.tight",
      h("h2", holdout ? `${percent(holdout)} of runs go without memory` : "Every run gets memory"),
      h("p.lead", "A held-out run gets no brief, warning or recovery, and Hark still learns from it."),
    ),
    ctx.may("write") &&
      form(save, h("div.row.bottom", field("Share to hold out, in percent", box), submit("Save"))),
  );
}

function measureCard(measure, fewest) {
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
