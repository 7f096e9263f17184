// One run: what it was told, what it did, and what that cost.

import { placeHref } from "../places.js";
import { disclosure, fill, h } from "../ui/dom.js";
import { follow } from "../ui/follow.js";
import { capital, count, counted, dollars, duration, moment, oneLine, percent, words } from "../ui/format.js";
import { checkbox, form, submit } from "../ui/forms.js";
import { backLink, badge, card, facts, pageHead, stats, table, textBlock } from "../ui/parts.js";
import { briefedLines, diagnosis, recalledExperience } from "../ui/run-parts.js";
import { runTree } from "../ui/run-tree.js";
import { scopeLabel } from "../ui/scopes.js";
import { inlineProblem, notice } from "../ui/states.js";
import { timeline } from "../ui/timeline.js";

const TITLE_CHARACTERS = 140;
const SOURCES = { hosted: "Investigation", reported: "Reported by an agent", imported: "Imported" };

export default async function runView(ctx) {
  const path = `/v1/runs/${ctx.params.id}`;
  let run = await ctx.api.get(path);
  const steps = timeline(ctx, run.id);
  const [status, actions, figures, conclusion, routing, paging, tree] = Array.from({ length: 7 }, () =>
    h("div.slot"),
  );
  const side = h("div.stack");
  const trouble = h("div.trouble", { role: "alert" });
  const drawTree = runTree(ctx, tree);
  let drawnStatus;

  function draw(latest) {
    run = latest;
    steps.update(run);
    fill(figures, metrics(run));
    drawTree(run);
    // These hold controls, so they are left alone while the run goes on.
    if (run.status !== drawnStatus) {
      fill(status, badge(run.status));
      fill(
        actions,
        run.status === "running" && run.kind === "hosted" && ctx.may("steer") && cancelForm(ctx, run),
      );
      fill(conclusion, conclusionCard(run, steps.reveal));
      fill(routing, routeCard(run.report));
      fill(side, briefCard(ctx, run), detailsCard(ctx, run));
    }
    drawnStatus = run.status;
    const left = run.metrics.tool_calls - steps.shown();
    const more = run.next_after !== null && run.status !== "running";
    fill(
      paging,
      more && form(readMore, submit(`Show more steps (${count(left)} left)`, null, { tone: "wide" })),
    );
  }
  const readMore = async () => draw(await ctx.api.get(path, { after: run.next_after }));

  draw(run);
  const wanted = Number(ctx.query.step);
  while (run.next_after !== null && wanted > run.next_after) await readMore();
  ctx.onShown = () => steps.reveal(wanted);
  follow(ctx, run, { onRun: draw, onTrouble: (error) => fill(trouble, error && inlineProblem(error)) });

  const title = oneLine(run.task, TITLE_CHARACTERS);
  const onchange = ({ target }) => steps.node.classList.toggle("only-trouble", target.checked);
  return [
    backLink(placeHref(ctx, "/runs"), "Runs"),
    pageHead(title || "Erased run", h("div.row", status, scopeLabel(run.scope)), actions),
    title !== run.task.trim() &&
      disclosure("details.more", "Show the whole task", () => textBlock("Task", run.task)),
    run.erased_at &&
      notice("plain", "info", "This run was erased.", "The places and digests of its steps remain."),
    trouble,
    figures,
    h(
      "div.sides",
      h(
        "div.stack",
        conclusion,
        tree,
        card(
          { title: "Timeline", aside: checkbox("Failures and advice only", { onchange }) },
          steps.node,
          paging,
        ),
        routing,
      ),
      side,
    ),
  ];
}

const cancelForm = (ctx, run) =>
  form(
    () => ctx.api.post(`/v1/investigations/${run.id}/cancel`).then(ctx.refresh),
    submit("Cancel the run", "cross", { tone: "wide" }),
  );

function metrics({ metrics: totals, uses, report, kind, steps }) {
  const timed = kind !== "imported" || steps.some((step) => step.duration_ms !== null);
  const reached = new Set(uses.filter(({ effect }) => effect !== "held_out").map((use) => use.memory_id))
    .size;
  const tokens = report?.input_tokens
    ? `${count(report.input_tokens)} tokens in, ${count(report.output_tokens)} out`
    : null;
  return stats([
    {
      label: "Tool calls",
      value: count(totals.tool_calls),
      note: report?.spared.length > 0 && `${report.spared.length} spared by memory`,
    },
    {
      label: "Failures",
      value: count(totals.failures),
      tone: totals.failures ? "bad" : "plain",
      note: totals.repeated_failures > 0 && `${count(totals.repeated_failures)} met in an earlier run`,
    },
    { label: "Memories used", value: count(reached), tone: reached ? "memory" : "plain" },
    { label: "Time", value: duration(timed ? totals.duration_ms : null), note: !timed && "Not recorded" },
    { label: "Cost", value: dollars(report?.dollars ?? totals.dollars), note: tokens },
  ]);
}

function conclusionCard({ summary, findings, report }, reveal) {
  if (!summary && findings.length === 0) return null;
  const check = ({ name, passed, detail }) =>
    h("p.row", badge(passed ? "passed" : "failed"), h("b", capital(words(name))), h("span.hint", detail));
  return card(
    {
      title: report ? "Diagnosis" : "Summary",
      aside: report?.confidence != null && h("span.hint", `Confidence ${percent(report.confidence)}`),
    },
    h(
      "div.stack.tight",
      diagnosis(summary, findings, reveal),
      report?.patch && textBlock("Verified patch", report.patch),
      report?.refused_answers.map(({ failed }, index) => [
        h("h3", `Answer ${index + 1} was refused`),
        failed.map(check),
      ]),
      report?.refused_answers.length > 0 && h("h3", "Checks of the last answer"),
      report?.checks.map(check),
      report?.notices.map((text) => h("p.hint", text)),
    ),
  );
}

function routeCard(report) {
  if (!report?.route.length) return null;
  const columns = [
    { title: "Model", kind: "main", cell: (attempt) => h("code.plain", attempt.model) },
    {
      title: "Outcome",
      kind: "state",
      cell: ({ outcome }) =>
        outcome === "ok" ? badge("ok", "Answered") : badge("failed", capital(words(outcome))),
    },
    { title: "Tokens in", kind: "number", cell: (attempt) => count(attempt.input_tokens) },
    { title: "Tokens out", kind: "number", cell: (attempt) => count(attempt.output_tokens) },
    { title: "Time", kind: "number", cell: (attempt) => duration(attempt.duration_ms) },
    { title: "Cost", kind: "number", cell: (attempt) => dollars(attempt.dollars) },
  ];
  return card(
    { title: "Route", hint: `${counted(report.route.length, "request")} to models, in order.`, flush: true },
    table("Route", columns, report.route),
  );
}

function briefCard(ctx, run) {
  function silence() {
    if (run.held_out) return "This run was drawn to go without memory, to measure what memory is worth.";
    return run.kind === "imported"
      ? "An imported run happened elsewhere, so it had no brief."
      : "Memory had nothing to say about this task.";
  }
  return card(
    { title: "Brief", hint: "What memory said before the run." },
    h(
      "div.stack.tight",
      run.experiences.map((found) => recalledExperience(ctx, found, run.threshold)),
      briefedLines(ctx, run),
      run.brief
        ? disclosure("details.more", "Show as the agent read it", () => textBlock("Brief", run.brief))
        : h("p.lead", silence()),
    ),
  );
}

const detailsCard = (ctx, run) =>
  card(
    { title: "Details" },
    facts([
      ["Source", SOURCES[run.kind]],
      ["Started", moment(run.started_at)],
      [
        "Route",
        run.report && (run.report.models.join(", ") || (run.status !== "running" && "No model was used")),
      ],
      ["Revision", run.revision && h("code.plain", run.revision)],
      ["Skill digest", run.skill_digest && h("code.plain", run.skill_digest.slice(0, 12))],
      [
        "It left",
        run.experience_id &&
          !run.erased_at &&
          h("a", { href: ctx.href(`/experiences/${run.experience_id}`) }, "An experience"),
      ],
      ["Id", h("code.plain", run.id)],
    ]),
  );
