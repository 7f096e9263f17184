// Starts an investigation from its task alone, and asks when the workflow is unclear.

import { fill, h } from "./dom.js";
import { field, form, submit } from "./forms.js";
import { card } from "./parts.js";
import { starter } from "./starting.js";

export function autoCard(ctx) {
  const start = starter();
  const question = h("div.stack.tight", { role: "status" });
  async function run(workflow, task) {
    const started = await start(ctx.api, { workflow, task });
    await ctx.go(ctx.href(`/runs/${started.id}`));
  }
  async function begin({ wanted: task }) {
    fill(question);
    const { workflow, candidates } = await ctx.api.post("/v1/workflows/classify", { task });
    if (workflow) return run(workflow, task);
    const offer = (each) =>
      form(
        () => run(each.workflow, task),
        h("div.row", submit(each.workflow, null, { tone: "wide" }), h("span.hint", each.description)),
      );
    fill(question, h("p", "It is unclear which workflow this is for. Which one?"), candidates.map(offer));
  }
  return card(
    { title: "Let Hark choose", hint: "It picks the workflow, and runs it without writes." },
    h(
      "div.stack",
      form(
        begin,
        field("What is wrong?", h("textarea", { name: "wanted", rows: 2, required: true, maxlength: 20_000 })),
        h("div.row", submit("Choose and run", "investigate", { disabled: ctx.workspace.paused })),
      ),
      question,
    ),
  );
}
