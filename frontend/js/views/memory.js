// One memory: what it says, what it stands on, which runs it reached, and what it did for them.

import { lastListing, placeHref } from "../places.js";
import { askToErase, decisionButtons } from "../ui/decisions.js";
import { h } from "../ui/dom.js";
import { capital, count, counted, fromNow, moment, oneLine, scopeName, words } from "../ui/format.js";
import { measureCard } from "../ui/measures.js";
import {
  heldNotice,
  memoryBadges,
  memoryCost,
  memoryHref,
  memoryTitle,
  wholeText,
} from "../ui/memory-parts.js";
import {
  backLink,
  badge,
  callLine,
  callList,
  card,
  facts,
  pageHead,
  shortTable,
  stats,
  textBlock,
  time,
} from "../ui/parts.js";
import { provenance } from "../ui/provenance.js";
import { diagnosis } from "../ui/run-parts.js";
import { scopeLabel } from "../ui/scopes.js";
import { notice } from "../ui/states.js";

const SILENT = {
  candidate: ["Not yet believed.", "It has too little evidence to advise on."],
  disputed: ["Disputed.", "It failed in use, and briefs say so. Approving it overrules that."],
  refuted: ["Retired.", "Later evidence contradicts it, so no run is given it."],
  withdrawn: ["Withdrawn.", "Its evidence was invalidated or erased, so no run is given it."],
};
const NO_ROOM = ["Briefs have no room for this note.", "Pin it, write a shorter one, or invalidate another."];
const FEWEST_RUNS = 20;

export default async function memoryView(ctx) {
  const memory = await ctx.api.get(`/v1/memories/${ctx.params.id}`);
  const { kind, id } = memory;
  const title = memoryTitle(memory, 140);
  const record = kind === "experience" ? await ctx.api.get(`/v1/experiences/${id}`) : memory;
  const describe = { lesson, experience, note }[kind] ?? knowHow;
  const { sources, sourcesTitle, says, details } = describe(ctx, record);
  const centre = { title, symbol: `${kind}s`, kind, tone: memory.in_use ? "memory" : "plain" };
  const from = ["/memories", "/review"].includes(lastListing(ctx)) ? lastListing(ctx) : `/${kind}s`;
  const erase = h("button.button", { type: "button", onclick: () => askToErase(ctx, memory) }, "Erase");
  const link = (other) => h("p", h("a", { href: memoryHref(ctx, other) }, scopeName(other.scope)));
  const onTrial = memory.trial.measures.some((measure) => measure.without_memory.runs > 0);
  return [
    backLink(placeHref(ctx, from), capital(from.slice(1))),
    pageHead(title, h("div.row", memoryBadges(memory), badge(kind), scopeLabel(memory.scope))),
    h("div.row", decisionButtons(ctx, memory), kind === "note" && memory.text && ctx.may("admin") && erase),
    memory.invalidated_at &&
      notice(
        "plain",
        "avoid",
        `Invalidated on ${moment(memory.invalidated_at)}.`,
        memory.invalidation_reason,
      ),
    SILENT[memory.state] && notice("plain", "info", ...SILENT[memory.state]),
    memory.fits === false && notice("warn", "alert", ...NO_ROOM),
    heldNotice(memory),
    memory.followed !== null && trackRecord(memory),
    h(
      "div.sides.even",
      card({ title: "What it says" }, h("div.stack", says)),
      card(
        { title: "Details" },
        facts([
          ...details,
          ["Only for the user", memory.user],
          ["Only on", memory.machines?.map((name) => name || "unnamed machines").join(", ")],
          ["Promoted from", memory.origin && link(memory.origin)],
          ["Promoted to", memory.copies.length > 0 && memory.copies.map(link)],
          ["Id", h("code.plain", id)],
        ]),
      ),
    ),
    card(
      { title: "Provenance" },
      provenance({ sources, sourcesTitle, memory: centre, reached: reachedRuns(ctx, memory.uses) }),
    ),
    onTrial && [
      h(
        "p.lead",
        "Its trial: the runs that were drawn to get this one memory, against those drawn to go without.",
      ),
      h(
        "div.halves.even",
        memory.trial.measures.map((measure) => measureCard(measure, FEWEST_RUNS)),
      ),
    ],
    memory.followed !== null && evidenceCards(ctx, memory.evidence),
    memory.uses.length > 0 && usesCard(ctx, memory.uses),
  ];
}

const part = (title, ...body) => h("div.stack.tight", h("h3", title), body);
const stepHref = (ctx, vote) => ctx.href(`/runs/${vote.run_id}`, { step: vote.step || null });

function trackRecord({ kind, calls, runs, shown, followed, succeeded }) {
  const isLesson = kind === "lesson";
  return stats([
    { label: isLesson ? "Calls lost" : "Calls to find it", value: count(calls), note: counted(runs, "run") },
    { label: "Shown", value: count(shown), note: "Runs that were told it" },
    {
      label: "Followed",
      value: count(followed),
      note: isLesson ? "Did without the mistake" : "Went on to use it",
    },
    {
      label: "With success",
      value: count(succeeded),
      note: isLesson ? "And the run succeeded" : "And the call worked",
    },
  ]);
}

const evidenceSources = (ctx, memory) => ({
  sourcesTitle: "Evidence",
  sources: memory.evidence.map((vote) => ({
    href: stepHref(ctx, vote),
    task: vote.task,
    note: `${vote.supports ? "For" : "Against"} · step ${vote.step}${vote.withdrawn ? " · withdrawn" : ""}`,
    tone: vote.withdrawn ? "ghost" : vote.supports ? "plain" : "bad",
  })),
});

function nextProbe(at) {
  if (!at) return "None is planned";
  return new Date(at) <= Date.now()
    ? "Due: the next run to try this is let through"
    : `${capital(fromNow(at))}, or when the revision or the Skill changes`;
}

function lesson(ctx, memory) {
  const { advice, avoid, example, failure, instead, next_probe_at: probe } = memory.lesson;
  const what = memory.reworded ? memory.text : capital(advice);
  return {
    ...evidenceSources(ctx, memory),
    says: [
      what && part("What to do", wholeText("What to do", what)),
      part("A call that failed", callLine(example, 2_000)),
      part(["The failure ", badge(failure.kind)], textBlock("The failure", failure.fingerprint)),
      instead.length > 0 && part("What worked next", callList(instead)),
    ],
    details: [
      ["Cost", memoryCost(memory)],
      ["Warns of", avoid.length > 0 && avoid.map((pattern) => h("p", pattern))],
      ["Last seen", time(memory.last_seen_at)],
      ["Next probe", nextProbe(probe)],
    ],
  };
}

const knowHow = (ctx, memory) => ({
  ...evidenceSources(ctx, memory),
  says: memory.text ? wholeText("What it says", memory.text) : h("p.lead", "Nothing of it reaches a run."),
  details: [
    ["Stated by", memory.author],
    [
      "Checked",
      memory.kind === "fact" && (memory.backed ? "Its names and figures occur in a run" : "Not yet"),
    ],
    ["Reviewed", memory.reworded ? "Reworded" : memory.approved ? "Approved" : "No"],
    ["Last seen", time(memory.last_seen_at)],
  ],
});

const experience = (ctx, memory) => ({
  sourcesTitle: "Source run",
  sources: [
    {
      href: ctx.href(`/runs/${memory.source_run_id}`),
      task: memory.task,
      note: `${capital(memory.outcome)} · ${fromNow(memory.created_at)}`,
      tone: "plain",
    },
  ],
  says: [
    part("Task", h("p.prose", memory.task)),
    memory.summary && part("It reported", diagnosis(memory.summary, memory.findings)),
    memory.path.length > 0 && part("Calls that worked", callList(memory.path)),
  ],
  details: [
    ["Outcome", badge(memory.outcome)],
    ["Made", moment(memory.created_at)],
    ["Embedding space", memory.space ? h("code.plain", memory.space) : "None yet, so it cannot be recalled"],
  ],
});

const note = (_, memory) => ({
  sourcesTitle: "Stated by",
  sources: [{ task: memory.author, note: fromNow(memory.created_at), tone: "plain" }],
  says: h("p.prose", memory.text),
  details: [
    ["Author", memory.author],
    ["Added", moment(memory.created_at)],
  ],
});

/** One entry for each run. Those on which the memory did more than brief come first. */
function reachedRuns(ctx, uses) {
  const byRun = new Map();
  for (const use of uses) byRun.set(use.run_id, [use, ...(byRun.get(use.run_id) ?? [])]);
  const effect = (use) =>
    words(use.effect) + (use.similarity == null ? "" : ` at ${use.similarity.toFixed(2)}`);
  const acted = ([, ofRun]) => ofRun.some((use) => !["briefed", "held_out"].includes(use.effect));
  return [...byRun]
    .sort((a, b) => acted(b) - acted(a))
    .map(([id, ofRun]) => ({
      href: ctx.href(`/runs/${id}`),
      task: ofRun[0].task,
      note: capital(ofRun.map(effect).join(", ")),
      tone: ofRun.every((use) => use.effect === "held_out") ? "ghost" : "memory",
    }));
}

function evidenceCards(ctx, evidence) {
  const entry = (vote) =>
    h(
      "li",
      h("a.title.clip", { href: stepHref(ctx, vote) }, oneLine(vote.task) || "Erased"),
      h(
        "p.hint",
        `${capital(vote.stance)} at step ${vote.step} · `,
        time(vote.at),
        vote.withdrawn && " · withdrawn",
      ),
    );
  function side(title, supports, none) {
    const votes = evidence.filter((vote) => vote.supports === supports);
    const aside = badge(
      "count",
      votes.length < (supports ? 100 : 50) ? votes.length : `Latest ${votes.length}`,
    );
    return card(
      { title, aside, flush: true },
      votes.length ? h("ul.entries.capped", votes.map(entry)) : h("p.lead.padded", none),
    );
  }
  return h(
    "div.halves.even",
    side("Evidence for", true, "None is on record."),
    side("Evidence against", false, "No run has contradicted it."),
  );
}

function usesCard(ctx, uses) {
  const columns = [
    {
      title: "Run",
      kind: "main",
      cell: (use) =>
        h("a.title.clip", { href: ctx.href(`/runs/${use.run_id}`) }, oneLine(use.task) || "Erased"),
    },
    { title: "Effect", kind: "state", cell: (use) => badge(use.effect) },
    { title: "Outcome", kind: "state", cell: (use) => badge(use.status) },
    { title: "When", kind: "when", cell: (use) => time(use.at) },
  ];
  return card(
    { title: "Uses", hint: uses.length === 100 && "The latest 100.", flush: true },
    shortTable("Uses", columns, uses),
  );
}
