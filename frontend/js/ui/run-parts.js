// What a run was told and what it concluded, as both the demo and the console show them.

import { similarityMeter } from "./charts.js";
import { h } from "./dom.js";
import { oneLine, valueText, words } from "./format.js";
import { icon } from "./icons.js";
import { badge } from "./parts.js";

export function recalledExperience(ctx, found, threshold, title = "Recalled experience") {
  const link = h("a", { href: ctx.href(`/experiences/${found.id}`) }, oneLine(found.task || "Erased", 140));
  const copies = found.copies > 1 ? `, the latest of ${found.copies} like it` : "";
  return h(
    "div.recalled",
    h("p.eyebrow", icon("experiences"), title + copies),
    h("p", link),
    similarityMeter(found.similarity, threshold ?? 0),
  );
}

export function briefedLines(ctx, brief) {
  const line = (kind, title) => (each) =>
    h(
      "div.recalled",
      h("p.eyebrow", icon(kind), title(each)),
      h("p", h("a.quiet", { href: ctx.href(`/${kind}/${each.id}`) }, each.text || "Erased")),
    );
  return [
    brief.lessons.map(line("lessons", (lesson) => words(lesson.kind))),
    brief.notes.map(line("notes", () => "Note")),
  ];
}

/** `reveal(number)` shows a step that a finding rests on. */
export function diagnosis(summary, findings, reveal) {
  const cited = (number) => h("button.chip", { type: "button", onclick: () => reveal(number) }, `Step ${number}`);
  const finding = ({ kind, subject, steps }) =>
    h(
      "div.row.finding",
      badge("finding", words(kind)),
      h("code.grow", Object.values(subject).map(valueText).join(" · ")),
      reveal && h("div.row.chips", steps.map(cited)),
    );
  return h("div.stack.tight", summary && h("p.prose", summary), findings.map(finding));
}
