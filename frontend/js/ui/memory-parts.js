// A memory of /v1/memories, in the pieces that listings and its own page share.

import { h } from "./dom.js";
import { counted, oneLine } from "./format.js";
import { badge, memoryText, textBlock } from "./parts.js";
import { notice } from "./states.js";

export const memoryHref = (ctx, memory) => ctx.href(`/${memory.kind}s/${memory.id}`);

export function memoryTitle(memory, limit = 200) {
  const words = memory.lesson?.problem ?? (memory.text || memory.held_text || "");
  const none = memory.state === "held" ? `A held ${memory.kind}` : `Erased ${memory.kind}`;
  return oneLine(words.replace(/^\s*(```|~~~~)$/gm, "").replaceAll("`", ""), limit) || none;
}

export function memoryCost({ kind, calls, runs }) {
  if (kind !== "lesson") return `Borne out by ${counted(runs, "run")}`;
  return calls ? `${counted(calls, "call")} in ${counted(runs, "run")}` : `Seen in ${counted(runs, "run")}`;
}

export const memoryBadges = (memory) => [
  badge(memory.state),
  memory.pinned && badge("pinned"),
  memory.fits === false && badge("no_room"),
];

/** A recipe's lines stay lines. */
export const wholeText = (label, text) =>
  text.includes("\n")
    ? textBlock(label, text.replace(/^ {2}(```|~~~~)\n?/gm, ""))
    : h("p.prose", memoryText(text));

export const heldNotice = (memory) =>
  memory.held_because && [
    notice("warn", "pause", "Held.", `What follows reaches no run, because it ${memory.held_because}.`),
    memory.held_text && textBlock("What is held", memory.held_text),
  ];
