// A public demo: its runs side by side, what was learned, and what to try next.

import { comparison, hadMemory } from "../ui/comparison.js";
import { demoGuide } from "../ui/demo-guide.js";
import { fill, h } from "../ui/dom.js";
import { awaitNewRun, follow } from "../ui/follow.js";
import { capital, counted, duration, fromNow } from "../ui/format.js";
import { afterDialog, dialog } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { memoryCost, memoryHref, memoryTitle } from "../ui/memory-parts.js";
import { badge, card, pageHead, snippet, tabs } from "../ui/parts.js";
import { diagnosis, recalledExperience } from "../ui/run-parts.js";
import { empty, inlineProblem } from "../ui/states.js";
import { timeline } from "../ui/timeline.js";

const MOST_RUNS = 6;

export default async function demo(ctx) {
  const list = (name) => ctx.api.get(`/v1/${name}`, { limit: 200 });
  const [site, listed] = await Promise.all([ctx.api.get("/v1/site"), list("runs")]);
  const read = async ({ id }, index) => ({
    ...(await ctx.api.get(`/v1/runs/${id}`)),
    number: listed.items.length - index,
  });
  const runs = (await Promise.all(listed.items.slice(0, MOST_RUNS).map(read))).reverse();
  // Only after the runs: one that is read as finished is not followed, so what it taught must be here.
  // So must the allowance, which a failed run gives back.
  const [workspace, known, experiences] = await Promise.all([
    ctx.api.get("/v1/workspace"),
    list("memories"),
    ctx.api.get("/v1/memories", { kind: "experience", limit: 200 }),
  ]);
  ctx.workspace = workspace;
  const memories = [...known.items, ...experiences.items];
  const finished = runs.filter((run) => run.status !== "running");
  const chosen = runs.findIndex((run) => String(run.number) === ctx.query.run);
  const second = chosen > 0 ? chosen : runs.length - 1;
  const pair = runs.slice(Math.max(0, second - 1), second + 1);
  const pairTab = (run) => [
    `Runs ${run.number - 1} and ${run.number}`,
    ctx.href("", { run: run.number }),
    run === runs[second],
  ];
  const learned = memoryCard(ctx, memories);
  // Someone else may be running a shared demo. The prepared pair, which has no expiry, never changes.
  if (!ctx.may("steer") && ctx.workspace.expires_at) awaitNewRun(ctx, listed.items[0]?.id, ctx.refresh);

  return [
    head(ctx),
    ctx.may("steer") && site.demo && demoGuide(ctx, site.demo, runs, memories),
    runs.length > 2 && tabs("Pairs of runs", runs.slice(1).map(pairTab)),
    runs.length === 0
      ? card(
          {},
          empty(
            "runs",
            "No run yet",
            "The steps of the first investigation will appear here as they happen.",
          ),
        )
      : h(
          "div.halves",
          pair.map((run) => runCard(ctx, run, runs)),
          runs.length === 1 && learned,
        ),
    finished.length > 1 && comparison(finished),
    runs.length > 1 && learned,
  ];
}

function head(ctx) {
  const { allowance, expires_at: expiry, share_key: shareKey } = ctx.workspace;
  const lifetime = expiry ? ` This link expires ${fromNow(expiry)}.` : "";
  if (!ctx.may("steer")) {
    const own = h("a.button.primary", { href: "/" }, "Start your own");
    return pageHead("What memory changed", `A read-only view of real runs.${lifetime}`, own);
  }
  const share = () =>
    dialog(
      ctx,
      "Share this demo",
      (close) => [
        h(
          "p.lead",
          "Anyone with this link can read the runs and the memory. They cannot start or invalidate anything.",
        ),
        snippet("Read-only link", `${location.origin}/demo#${shareKey}`),
        h("div.row.end", close),
      ],
      "Done",
    );
  return pageHead(
    "What memory changed",
    `Real runs against a real database, in a workspace of your own.${lifetime}`,
    allowance &&
      h("span.allowance", `${allowance.runs_left} of ${counted(allowance.runs_per_demo, "run")} left`),
    shareKey && h("button.button", { id: "share", type: "button", onclick: share }, icon("link"), "Share"),
  );
}

function runCard(ctx, run, runs) {
  const steps = timeline(ctx, run.id);
  const trouble = h("div.trouble", { role: "alert" });
  steps.update(run);
  follow(ctx, run, {
    onRun: (next) => (next.status === "running" ? steps.update(next) : afterDialog(ctx, ctx.refresh)),
    onTrouble: (error) => fill(trouble, error && inlineProblem(error)),
  });
  function recalled(found) {
    const source = runs.find(({ id }) => id === found.source_run_id);
    return recalledExperience(
      ctx,
      found,
      run.threshold,
      `Recalled ${source ? `run ${source.number}` : "an earlier run"}`,
    );
  }
  const { tool_calls: calls, failures, duration_ms: ms } = run.metrics;
  const running = run.status === "running";
  const totals = `${counted(calls, "call")} · ${counted(failures, "failure")} · ${duration(ms)}`;
  return h(
    `section.card.run-card${hadMemory(run) ? ".warm" : ""}`,
    h(
      "div.card-head",
      h(
        "h2.grow",
        `Run ${run.number}`,
        h("span.hint", hadMemory(run) ? " · with memory" : " · without memory"),
      ),
      badge(run.status),
    ),
    h(
      "div.card-body.stack",
      h("p.task.clamp", run.task),
      run.experiences.length ? run.experiences.slice(0, 1).map(recalled) : nothingRecalled(run),
      steps.node,
      trouble,
      run.summary &&
        h(
          "div.stack.tight.conclusion",
          h("h3", "Diagnosis"),
          diagnosis(run.summary, run.findings, steps.reveal),
        ),
    ),
    h(
      "div.card-foot",
      h("span.grow", !running && totals),
      h("a", { href: ctx.href(`/runs/${run.id}`) }, "Open the run"),
    ),
  );
}

function nothingRecalled(run) {
  const why =
    run.threshold === null
      ? "No embedder was available, so earlier runs could not be compared."
      : `No active experience reached the similarity threshold of ${run.threshold.toFixed(2)}.`;
  const text = run.number === 1 ? "This is the first run, so there was nothing to remember." : why;
  return h(
    "div.recalled.nothing",
    h("p.eyebrow", icon("experiences"), "No experience recalled"),
    h("p", text),
  );
}

function memoryCard(ctx, memories) {
  const evidence = (memory) =>
    ["experience", "note"].includes(memory.kind) ? "" : ` · ${memoryCost(memory)}`;
  const entry = (memory) =>
    h(
      "li.row",
      h("span.emblem.small", icon(`${memory.kind}s`)),
      h(
        "div.grow",
        h("a.title.clamp", { href: memoryHref(ctx, memory) }, memoryTitle(memory)),
        h("p.hint", capital(memory.kind) + evidence(memory)),
      ),
      badge(memory.state),
    );
  return card(
    {
      title: "What Hark learned",
      hint: "Each links to the recorded steps that it stands on.",
      flush: true,
    },
    memories.length
      ? h("ul.entries", memories.map(entry))
      : empty("lessons", "Nothing yet", "Hark learns from a run when it finishes."),
  );
}
