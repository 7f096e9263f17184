// What a run was told and what it concluded, as both the demo and the console show them.

import { similarityMeter } from "./charts.js";
import { h } from "./dom.js";
import { capital, oneLine, valueText, words } from "./format.js";
import { icon } from "./icons.js";
import { badge, memoryText } from "./parts.js";

const LOOKS = {
  dead_end: { tone: "bad", symbol: "avoid" },
  recovery: { tone: "memory", symbol: "recovery" },
  recipe: { tone: "memory", symbol: "recipes" },
  fact: { tone: "plain", symbol: "facts" },
  note: { tone: "plain", symbol: "notes" },
};

export function recalledExperience(ctx, found, threshold, title = "Recalled experience") {
  const link = h(
    "a.title",
    { href: ctx.href(`/experiences/${found.id}`) },
    oneLine(found.task || "Erased", 140),
  );
  const copies = found.copies > 1 ? ` · latest of ${found.copies}` : "";
  return h(
    "div.recalled",
    h("p.eyebrow", icon("experiences"), title + copies),
    h("p", link),
    similarityMeter(found.similarity, threshold ?? 0),
  );
}

export function briefedLines(ctx, brief) {
  const line =
    (noun) =>
    ({ id, text, kind = noun }) =>
      h(
        `div.briefed.${LOOKS[kind].tone}`,
        h("p.eyebrow", icon(LOOKS[kind].symbol), words(kind)),
        h("p", h("a.quiet", { href: ctx.href(`/${noun}s/${id}`) }, memoryText(text || "Erased"))),
      );
  return ["fact", "recipe", "lesson", "note"].flatMap((noun) => (brief[`${noun}s`] ?? []).map(line(noun)));
}

/** `reveal(number)` shows a step that a finding rests on. */
export function diagnosis(summary, findings, reveal) {
  const cited = (number) =>
    h("button.chip", { type: "button", onclick: () => reveal(number) }, `Step ${number}`);
  const finding = ({ kind, subject, steps }) =>
    h(
      "div.row.finding",
      badge("finding", capital(words(kind))),
      h("code.plain", Object.values(subject).map(valueText).join(" · ")),
      reveal && h("div.row.chips", steps.map(cited)),
    );
  return h("div.stack.tight", summary && h("p.prose", summary), findings.map(finding));
}
