// Whether memory helps: the runs that had it against those drawn at random to go without.

import { h } from "../ui/dom.js";
import { counted, moment, percent } from "../ui/format.js";
import { field, form, submit } from "../ui/forms.js";
import { measureCard } from "../ui/measures.js";
import { card, pageHead } from "../ui/parts.js";
import { allScopes, oneScope, scopeFilter } from "../ui/scopes.js";
import { empty, toast } from "../ui/states.js";

const LEAD = "Hold memory back from a random share of runs, and compare the two groups.";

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
            "The four intervals hold together with 95% confidence.",
            found.since &&
              ` This comparison began on ${moment(found.since)}${found.holdout ? "." : ", and has ended."}`,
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
    toast("Saved. It applies from the next run, and another share begins another comparison.");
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
