// What a run with this task would be told, what just misses, and why. It records nothing.

import { keep, recalled } from "../storage.js";
import { similarityMeter } from "../ui/charts.js";
import { disclosure, h } from "../ui/dom.js";
import { oneLine } from "../ui/format.js";
import { field, form, submit, taskField } from "../ui/forms.js";
import { card, pageHead, snippet } from "../ui/parts.js";
import { briefedLines } from "../ui/run-parts.js";
import { allScopes, oneScope, scopeSelect } from "../ui/scopes.js";
import { empty, inlineProblem, notice } from "../ui/states.js";

// A longer task stays in the tab, as an address cannot hold it.
const ADDRESS_CHARACTERS = 3_000;

export default async function recall(ctx) {
  const head = pageHead(
    "What would Hark recall?",
    "Try a task against a scope's memory. Nothing is recorded.",
  );
  const scopes = await allScopes(ctx.api);
  const scope = oneScope(ctx, scopes);
  if (!scope)
    return [
      head,
      card({}, empty("recall", "Nothing to recall yet", "Memory begins with the first finished run.")),
    ];

  const task = ctx.query.long ? recalled("task") : ctx.query.task;
  function ask(values) {
    const long = new URLSearchParams(values).toString().length > ADDRESS_CHARACTERS;
    if (long) keep("task", values.task, { lasting: false });
    return ctx.go(
      ctx.href("/recall", { ...JSON.parse(values.scope), ...(long ? { long: 1 } : { task: values.task }) }),
    );
  }
  const button = submit("Recall", "recall");
  button.id = "recall";
  const answer =
    task &&
    (await ctx.api
      .post("/v1/recall", { scope, task, explain: true })
      .then((found) => results(ctx, found), inlineProblem));
  return [
    head,
    card(
      {},
      form(
        ask,
        taskField(task),
        h("div.row.bottom", field("Scope", scopeSelect({ name: "scope" }, scopes, scope)), button),
      ),
    ),
    answer ||
      card(
        {},
        empty(
          "recall",
          "Type a task",
          "You will see the experiences that pass the threshold, those that just miss, and the brief that an agent would read.",
        ),
      ),
  ];
}

function results(ctx, found) {
  const entry = (each, why, tone) =>
    h(
      "li.match",
      h(
        "div",
        h("a.title.clamp", { href: ctx.href(`/experiences/${each.id}`) }, oneLine(each.task) || "Erased"),
        h("p.hint", why),
      ),
      similarityMeter(each.similarity, found.threshold, tone),
    );
  const passed = (each) =>
    entry(
      each,
      `Over the threshold. Outcome: ${each.outcome}.${each.copies > 1 ? ` The latest of ${each.copies} like it.` : ""}`,
    );
  const list = (title, entries, none) =>
    card({ title, flush: true }, entries.length ? h("ul.entries", entries) : h("p.lead.padded", none));
  const others = briefedLines(ctx, found);
  return [
    found.threshold === null &&
      notice(
        "warn",
        "alert",
        "No embedder is available.",
        "Experiences cannot be recalled; all other memory still is.",
      ),
    h(
      "div.halves",
      h(
        "div.stack",
        list("Passes", found.experiences.map(passed), "No experience is similar enough."),
        list(
          "Just misses",
          found.misses.map((miss) => entry(miss, miss.why, "plain")),
          "No other experience comes near.",
        ),
      ),
      card(
        {
          title: "What is known here",
          hint: "Facts, recipes, lessons and notes that the brief has room for.",
        },
        others.length ? h("div.stack.tight", others) : h("p.lead", "The brief holds none."),
      ),
    ),
    Boolean(found.brief) &&
      card(
        {},
        disclosure("details.more", "Show the brief as the agent would read it", () =>
          snippet("Brief", found.brief),
        ),
      ),
  ];
}
