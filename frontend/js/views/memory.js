// One lesson, experience or note: what it says, what it stands on, and which runs it reached.

import { h } from "../ui/dom.js";
import { capital, count, counted, fromNow, moment, oneLine, words } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { askToInvalidate, memoryTitle } from "../ui/memory-parts.js";
import {
  backLink,
  badge,
  callLine,
  callList,
  card,
  facts,
  pageHead,
  shortTable,
  textBlock,
  time,
} from "../ui/parts.js";
import { provenance } from "../ui/provenance.js";
import { diagnosis } from "../ui/run-parts.js";
import { scopeLabel } from "../ui/scopes.js";
import { notice } from "../ui/states.js";

const SILENT = {
  candidate: ["Not yet believed.", "It has too little evidence to advise on."],
  refuted: ["Retired.", "Later evidence contradicts it, so no run is given it."],
  withdrawn: ["Withdrawn.", "Its evidence was invalidated or erased, so no run is given it."],
};
const CONSEQUENCES = {
  lessons: "No run will be given this lesson, and old evidence will not revive it.",
  experiences: "No run will recall it, and its run's evidence is withdrawn. A lesson left with none falls.",
  notes: "No run will be given this note.",
};

export default async function memoryView(ctx) {
  const { kind, id } = ctx.params;
  const memory = await ctx.api.get(`/v1/${kind}/${id}`);
  const noun = kind.slice(0, -1);
  const title = oneLine(memoryTitle(kind, memory), 140);
  const { sources, sourcesTitle, says, details } = { lessons: lesson, experiences: experience, notes: note }[
    kind
  ](ctx, memory);
  const onclick = () =>
    askToInvalidate(ctx, {
      title: `Invalidate this ${noun}`,
      effect: CONSEQUENCES[kind],
      targets: [`/v1/${kind}/${id}`],
    });
  const invalidated = memory.state === "invalidated";
  const centre = {
    title,
    symbol: kind,
    kind: words(memory.kind ?? noun),
    tone: memory.state === "active" ? "memory" : "plain",
  };
  return [
    backLink(ctx.href(`/${kind}`), capital(kind)),
    pageHead(
      title,
      h("div.row", badge(memory.state), memory.kind && badge(memory.kind), scopeLabel(memory.scope)),
      !invalidated &&
        ctx.may("steer") &&
        h("button.button", { type: "button", onclick }, icon("avoid"), "Invalidate"),
    ),
    invalidated &&
      notice(
        "plain",
        "avoid",
        `Invalidated on ${moment(memory.invalidated_at)}.`,
        memory.invalidation_reason,
      ),
    SILENT[memory.state] && notice("plain", "info", ...SILENT[memory.state]),
    card(
      { title: "Provenance" },
      provenance({ sources, sourcesTitle, memory: centre, reached: reachedRuns(ctx, memory.uses) }),
    ),
    h(
      "div.sides.even",
      card({ title: "What it says" }, h("div.stack", says)),
      card({ title: "Details" }, facts([...details, ["Id", h("code.plain", id)]])),
    ),
    memory.evidence && evidenceCards(ctx, memory.evidence),
    memory.uses.length > 0 && usesCard(ctx, memory.uses),
  ];
}

const part = (title, ...body) => h("div.stack.tight", h("h3", title), body);
const stepHref = (ctx, vote) => ctx.href(`/runs/${vote.run_id}`, { step: vote.step });

function nextProbe(memory) {
  if (memory.kind !== "dead_end" || memory.state !== "active" || !memory.next_probe_at)
    return "None is planned";
  const due = new Date(memory.next_probe_at) <= Date.now();
  return due
    ? "Due: the next run to try this is let through"
    : `${capital(fromNow(memory.next_probe_at))}, or when the revision or the Skill changes`;
}

function lesson(ctx, memory) {
  const source = (vote) => ({
    href: stepHref(ctx, vote),
    task: vote.task,
    note: `${vote.supports ? "For" : "Against"} · step ${vote.step}${vote.withdrawn ? " · withdrawn" : ""}`,
    tone: vote.withdrawn ? "ghost" : vote.supports ? "plain" : "bad",
  });
  return {
    sourcesTitle: "Evidence",
    sources: memory.evidence.map(source),
    says: [
      part("A call that failed", callLine(memory.call, 2_000)),
      part(
        ["The failure ", badge(memory.failure.kind)],
        textBlock("The failure", memory.failure.fingerprint),
      ),
      memory.calls.length > 0 && part("What worked next", callList(memory.calls)),
    ],
    details: [
      ["Supported by", counted(memory.supporting_runs, "run")],
      ["Calls lost to it", count(memory.calls_lost)],
      ["Last seen", time(memory.last_seen_at)],
      ["Next probe", nextProbe(memory)],
      ["Probes that failed", memory.kind === "dead_end" && count(memory.failed_probes)],
    ],
  };
}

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
      h("p.hint", `Step ${vote.step} · `, time(vote.at), vote.withdrawn && " · withdrawn"),
    );
  function side(title, supports, none) {
    const votes = evidence.filter((vote) => vote.supports === supports);
    const aside = badge("count", votes.length < 50 ? votes.length : "Latest 50");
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
