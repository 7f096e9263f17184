// Leads a visitor through a demo. The stage is read from the workspace, so it survives a reload.

import { hadMemory } from "./comparison.js";
import { disclosure, h } from "./dom.js";
import { span } from "./format.js";
import { form, submit, taskField } from "./forms.js";
import { icon } from "./icons.js";
import { askToInvalidate } from "./memory-parts.js";
import { demoRequest, demoSuggestions, starter } from "./starting.js";
import { notice } from "./states.js";

const STEPS = ["Investigate", "Remember", "Invalidate", "Run again"];
const STAGES = [
  ["Start an investigation", "Hark has no memory of this database yet.", "task"],
  [
    "Now ask something related",
    "The words differ, and the problem is the same. Watch what Hark recalls, and which call it leaves out.",
    "related_task",
  ],
  [
    "Take the memory away",
    "Was it memory that changed the run? Invalidate everything that Hark learned, then run the task again.",
    "unrelated_task",
  ],
  ["Run it again, without memory", "The memory stays readable, and no run is given it.", "related_task"],
  [
    "That is the whole loop",
    "Hark learns again from fresh evidence. Try another task, or connect your own agent in the console.",
    "related_task",
  ],
];

function stageOf(runs, memories) {
  const cuts = memories.flatMap(({ memory }) =>
    memory.invalidated_at ? [Date.parse(memory.invalidated_at)] : [],
  );
  if (!memories.some(({ memory }) => memory.state === "active")) return cuts.length ? 3 : 0;
  if (runs.some((run) => Date.parse(run.started_at) > Math.min(...cuts) && !hadMemory(run))) return 4;
  return runs.some((run) => run.status !== "running" && hadMemory(run)) ? 2 : 1;
}

export function demoGuide(ctx, offer, runs, memories) {
  const stage = stageOf(runs, memories);
  const [title, text, suggested] = STAGES[stage];
  const running = runs.some((run) => run.status === "running");
  const step = (name, index) =>
    h(
      index < stage ? "li.done" : "li",
      { "aria-current": index === stage && "step" },
      h("span", index < stage ? icon("check") : index + 1),
      name,
    );
  const runForm = () => nextRun(ctx, offer, offer[suggested], running);
  return h(
    "section.card.guide",
    h(
      "div.stack.tight",
      h("ol.stepper", STEPS.map(step)),
      h("h2", running ? "Investigating" : title),
      h("p.lead", running ? "Each step below is a real call, shown as it is recorded." : text),
    ),
    stage === 2 && !running
      ? h(
          "div.stack.tight.start",
          invalidateButton(ctx, memories),
          disclosure("details.more", "Or run another task first", runForm),
        )
      : runForm(),
  );
}

function nextRun(ctx, offer, task, running) {
  const { allowance, paused } = ctx.workspace;
  if (allowance?.runs_left === 0) {
    const wait = allowance.retry_after ? ` The next is free in ${span(allowance.retry_after)}.` : "";
    return notice(
      "warn",
      "clock",
      "No runs are left.",
      allowance.reason,
      wait,
      " Everything here stays readable.",
    );
  }
  const start = starter();
  async function run(values) {
    await start(ctx.api, demoRequest(offer, values.task));
    await ctx.go(ctx.href(""));
    // On a phone the runs are stacked, and the new one is out of sight.
    const newest = [...document.querySelectorAll(".run-card")].at(-1);
    if (newest?.getBoundingClientRect().top > innerHeight) newest.scrollIntoView();
  }
  const box = taskField(task, demoSuggestions(offer));
  box.lastChild.append(submit("Run", "investigate"));
  return form(run, h("fieldset", { disabled: running || paused }, box));
}

function invalidateButton(ctx, memories) {
  const onclick = () =>
    askToInvalidate(ctx, {
      title: "Invalidate this demo's memory",
      effect: "Every lesson and experience here goes out of use at once.",
      targets: memories
        .filter(({ memory }) => memory.state === "active")
        .map(({ kind, memory }) => `/v1/${kind}/${memory.id}`),
      reason: "To see a run without it",
    });
  return h("button.button.primary", { type: "button", onclick }, icon("avoid"), "Invalidate the memory");
}
