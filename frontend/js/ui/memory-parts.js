// Naming a memory, and invalidating it.

import { h } from "./dom.js";
import { oneLine } from "./format.js";
import { dialog, field, form, submit } from "./forms.js";
import { toast } from "./states.js";

export function memoryTitle(kind, memory) {
  if (kind === "notes") return oneLine(memory.text) || "Erased note";
  if (kind === "experiences") return oneLine(memory.task) || "Erased experience";
  if (memory.kind === "recovery") return `After “${oneLine(memory.failure.fingerprint)}”`;
  return memory.pattern ? `Avoid ${oneLine(memory.pattern)}` : "Erased lesson";
}

/** Each target is a path such as /v1/lessons/ID. */
export function askToInvalidate(ctx, { title, effect, targets, reason = "" }) {
  async function invalidate(values) {
    for (const target of targets) await ctx.api.post(`${target}/invalidate`, values);
    toast("Invalidated. No run will be given it from now on.");
    await ctx.refresh();
  }
  const box = h("textarea", { name: "reason", rows: 3, required: true, maxlength: 2_000 }, reason);
  dialog(ctx, title, (cancel) =>
    form(
      invalidate,
      h("p.lead", effect, " This cannot be undone. It stays readable, with your reason."),
      field("Reason", box),
      h("div.row.end", cancel, submit("Invalidate", null, { tone: "danger" })),
    ),
  );
}
