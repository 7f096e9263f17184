// A run's steps in order, with what memory did between them. It only grows, so an open step stays open.

import { at, bar } from "./charts.js";
import { disclosure, fill, h } from "./dom.js";
import { evidence, shaped } from "./evidence.js";
import { argumentsText, count, dollars, duration, moment, oneLine } from "./format.js";
import { icon } from "./icons.js";
import { badge, callList, facts, memoryText } from "./parts.js";

const EFFECTS = {
  withheld: ["memory", "avoid", "Spared by memory"],
  warned: ["warn", "alert", "Warned before the call"],
  suggested: ["memory", "recovery", "Alternative offered"],
  probed: ["warn", "recall", "Let through to probe a lesson"],
  held_out: ["plain", "pause", "Advice held back"],
};

// Steps that the visitor has opened, so that they stay open when a view is drawn again.
const opened = new Set();

export function timeline(ctx, runId) {
  const list = h("ol.timeline");
  const ending = h("p.timeline-end", { role: "status" });
  const rows = new Map();
  const bars = [];
  const drawn = new Set();
  let longest = 0;

  function addStep(step, arriving) {
    const meter = step.duration_ms != null && bar(0, step.ok ? "plain" : "bad");
    if (meter) bars.push([meter.lastChild, step.duration_ms]);
    longest = Math.max(longest, step.duration_ms ?? 0);
    const row = stepRow(ctx, step, meter, `${runId} ${step.number}`);
    row.classList.toggle("arriving", arriving);
    if (step.recovery) drawn.add(`suggested ${step.recovery.lesson_id}`);
    rows.set(step.number, row);
    list.append(row);
  }

  function addEvent(name, afterStep, draw) {
    if (drawn.has(name) || afterStep > rows.size) return;
    drawn.add(name);
    list.insertBefore(draw(), rows.get(afterStep + 1) ?? null);
  }

  function update(run) {
    const running = run.status === "running";
    for (const step of run.steps)
      if (!rows.has(step.number)) addStep(step, list.isConnected && run.steps.length < 20);
    for (const [mark, ms] of bars) mark.setAttribute("width", at(ms / longest));
    for (const use of Object.keys(EFFECTS).flatMap((effect) =>
      run.uses.filter((use) => use.effect === effect),
    )) {
      addEvent(`${use.effect} ${use.memory_id}`, use.after_step, () => useRow(ctx, use, run.report));
    }
    for (const [index, call] of (run.report?.skipped ?? []).entries()) {
      addEvent(`skipped ${index}`, call.after_step, () => skippedRow(call));
    }
    const text = running ? "Waiting for the next step" : rows.size ? "" : "This run made no tool calls.";
    if (ending.textContent !== text) fill(ending, running && h("i.spinner"), text || null);
  }

  function reveal(number) {
    const details = rows.get(number)?.querySelector("details");
    if (!details) return;
    details.open = true;
    details.firstChild.focus({ preventScroll: true });
    details.firstChild.scrollIntoView({ block: "center" });
  }

  return { node: h("div.steps", list, ending), update, reveal, shown: () => rows.size };
}

function stepRow(ctx, step, meter, name) {
  const code = step.error_code ?? (step.exit_code ? `exit ${step.exit_code}` : null);
  const kind = step.failure_kind && step.failure_kind !== "unknown" ? step.failure_kind : "failed";
  const summary = [
    h("span.dot", icon(step.ok ? "check" : "cross"), h("span.unseen", step.ok ? "Worked" : "Failed")),
    h(
      "span.step-call",
      h("span.step-number", step.number),
      h("b", step.tool),
      h("span.clip", argumentsText(step.arguments)),
    ),
    h(
      "span.step-cost",
      step.dollars > 0 && h("span", dollars(step.dollars)),
      meter,
      meter && h("span.time", duration(step.duration_ms)),
    ),
    !step.ok &&
      h("span.step-error", badge(kind), " ", code && h("b", oneLine(code, 40)), " ", step.fingerprint),
  ];
  const recovery =
    step.recovery &&
    h(
      "div.step-recovery",
      h(
        "a",
        { href: ctx.href(`/lessons/${step.recovery.lesson_id}`) },
        "Hark answered with what worked last time",
      ),
      callList(step.recovery.calls),
    );
  const details = disclosure("details", summary, () => stepBody(step), opened.has(name));
  details.addEventListener("toggle", () => (details.open ? opened.add(name) : opened.delete(name)));
  return h(`li.step.${step.ok ? "good" : "bad"}`, details, recovery);
}

function stepBody(step) {
  if (step.erased)
    return h("div.step-body", h("p.hint", "This step's content was erased. Its place and digest remain."));
  const part = (title, body) => h("div.stack.tight", h("h3", title), body);
  return h(
    "div.step-body",
    Object.keys(step.arguments).length > 0 && part("Arguments", shaped(step.arguments, "Arguments")),
    part(
      "Output",
      step.output
        ? evidence(step.output, `Output of step ${step.number}`)
        : h("p.hint", "None was recorded."),
    ),
    facts([
      ["At", moment(step.at)],
      ["Cost", step.dollars != null && dollars(step.dollars)],
      ["Chosen by", step.model],
      [
        "Tokens",
        step.input_tokens != null && `${count(step.input_tokens)} in, ${count(step.output_tokens)} out`,
      ],
      ["Outcome", step.inferred && "Read from the text, as the source had no error flag"],
    ]),
  );
}

function eventRow(tone, symbol, title, tool, ...text) {
  const head = h("p.event-head", tool && h("code", tool), h("b", title));
  return h(`li.event.${tone}`, h("span.dot", icon(symbol)), h("div.grow", head, h("p.event-text", text)));
}

function useRow(ctx, use, report) {
  const spared = use.effect === "withheld" && report?.spared.find((each) => each.lesson_id === use.memory_id);
  const cost = spared?.duration_ms ? ` It last took ${duration(spared.duration_ms)}.` : "";
  const link = h(
    "a",
    { href: ctx.href(`/${use.memory_kind}s/${use.memory_id}`) },
    `See the ${use.memory_kind}`,
  );
  return eventRow(
    ...EFFECTS[use.effect],
    use.tool,
    memoryText(use.text ?? "Its source was erased."),
    cost,
    " ",
    link,
  );
}

const skippedRow = (call) => eventRow("plain", "avoid", `Not called: ${call.why}`, call.tool, call.message);
