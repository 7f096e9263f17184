// Leads a visitor through a demo. The stage is read from the workspace, so it survives a reload.

import { hadMemory } from "./comparison.js";
import { askToInvalidate } from "./decisions.js";
import { disclosure, h } from "./dom.js";
import { form, submit, taskField } from "./forms.js";
import { icon } from "./icons.js";
import { demoRequest, demoSuggestions, starter } from "./starting.js";
import { limitNotice, pausedNotice, toast } from "./states.js";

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

const FAILED = ["That run did not finish", "It was not counted against your runs. Try it again."];
const NO_RUNS = ["No runs are left", "Everything here stays readable, and you can still share it."];

/** Only a run that succeeded ticks a step. */
function stageOf(everyRun, memories) {
  const runs = everyRun.filter((run) => run.status === "succeeded");
  if (runs.length === 0) return 0;
  const cuts = memories.flatMap((memory) =>
    memory.invalidated_at ? [Date.parse(memory.invalidated_at)] : [],
  );
  if (!memories.some((memory) => memory.in_use)) return cuts.length ? 3 : 0;
  const sinceCut = runs.filter((run) => Date.parse(run.started_at) > Math.min(...cuts));
  if (sinceCut.some((run) => !hadMemory(run))) return 4;
  return runs.slice(1).some(hadMemory) ? 2 : 1;
}

export function demoGuide(ctx, offer, runs, memories) {
  const stage = stageOf(runs, memories);
  const { allowance, paused } = ctx.workspace;
  const running = runs.some((run) => run.status === "running");
  const spent = allowance?.runs_left === 0;
  const failed = stage !== 2 && runs.at(-1)?.status === "failed";
  const [title, text] = spent ? NO_RUNS : failed ? FAILED : STAGES[stage];
  const suggested = failed ? runs.at(-1).task : offer[STAGES[stage][2]];
  const step = (name, index) =>
    h(
      index < stage ? "li.done" : "li",
      { "aria-current": index === stage && "step" },
      h("span", index < stage ? icon("check") : index + 1),
      name,
    );
  const runForm = () => nextRun(ctx, offer, suggested, running);
  // The last run is kept for the one without memory.
  const another =
    allowance?.runs_left === 1
      ? h("p.hint", "Your last run is kept for the next step.")
      : disclosure("details.more", "Or run another task first", runForm);
  const action = () =>
    stage === 2 && !running
      ? h("div.stack.tight.start", invalidateButton(ctx, memories), another)
      : runForm();
  return h(
    "section.card.guide",
    h(
      "div.stack.tight",
      h("ol.stepper", STEPS.map(step)),
      h("h2", running ? "Investigating" : title),
      h("p.lead", running ? "Each step below is a real call, shown as it is recorded." : text),
    ),
    spent ? limitNotice(allowance) : h("div.stack.tight", paused && pausedNotice(), action()),
  );
}

function nextRun(ctx, offer, task, running) {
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
  return form(run, h("fieldset", { disabled: running || ctx.workspace.paused }, box));
}

function invalidateButton(ctx, memories) {
  const onclick = () =>
    askToInvalidate(
      ctx,
      "Invalidate this demo's memory",
      memories.filter((memory) => memory.in_use),
      {
        reason: "To see a run without it",
      },
    ).catch((error) => toast(error.message));
  return h("button.button.primary", { type: "button", onclick }, icon("avoid"), "Invalidate the memory");
}
