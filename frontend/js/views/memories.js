// The listings of lessons, experiences and notes.

import { h } from "../ui/dom.js";
import { capital, count, oneLine } from "../ui/format.js";
import { dialog, field, filter, form, submit } from "../ui/forms.js";
import { memoryTitle } from "../ui/memory-parts.js";
import { badge, callLine, card, pageHead, pager, table, time } from "../ui/parts.js";
import { allScopes, oneScope, scopeFilter, scopeIn, scopeLabel } from "../ui/scopes.js";
import { empty } from "../ui/states.js";

const state = { title: "State", kind: "state", cell: (memory) => badge(memory.state) };
const made = (title) => ({ title, kind: "when", cell: (memory) => time(memory.created_at) });

const KINDS = {
  lessons: {
    lead: "Dead ends and recoveries, derived from what calls really did. The costliest come first.",
    none: "A lesson appears when a run finishes in which a call was denied, found something missing, or failed as it had before.",
    states: ["active", "candidate", "refuted", "withdrawn", "invalidated"],
    detail: (lesson) =>
      lesson.calls.length ? ["Worked: ", callLine(lesson.calls.at(-1), 160)] : lesson.failure.fingerprint,
    columns: [
      { title: "Kind", kind: "state", cell: (lesson) => badge(lesson.kind) },
      state,
      { title: "Runs", kind: "number", cell: (lesson) => count(lesson.supporting_runs) },
      { title: "Calls lost", kind: "number", cell: (lesson) => count(lesson.calls_lost) },
      { title: "Last seen", kind: "when", cell: (lesson) => time(lesson.last_seen_at) },
    ],
  },
  experiences: {
    lead: "What each finished run did. A similar task recalls it, as a lead and never as fresh evidence.",
    none: "Every run leaves one when it finishes.",
    states: ["active", "invalidated"],
    detail: (experience) => experience.summary && oneLine(experience.summary),
    columns: [
      { title: "Outcome", kind: "state", cell: (experience) => badge(experience.outcome) },
      state,
      made("Made"),
    ],
  },
  notes: {
    lead: "What a person or an agent wants later runs to know. A note is recalled as its author's statement, never as evidence.",
    none: "Add one to tell every run in a scope something that no tool call would show.",
    states: ["active", "invalidated"],
    detail: (note) => `By ${note.author}`,
    columns: [state, made("Added")],
  },
};

export default async function memories(ctx) {
  const { kind } = ctx.params;
  const { lead, none, states, detail, columns } = KINDS[kind];
  const filters = {
    ...scopeIn(ctx.query),
    state: ctx.query.state,
    kind: kind === "lessons" ? ctx.query.kind : null,
  };
  const [page, scopes] = await Promise.all([
    ctx.api.get(`/v1/${kind}`, { ...filters, cursor: ctx.query.cursor }),
    allScopes(ctx.api),
  ]);
  const first = {
    title: capital(kind.slice(0, -1)),
    kind: "main",
    cell: (memory) => [
      h("a.title.clip", { href: ctx.href(`/${kind}/${memory.id}`) }, memoryTitle(kind, memory)),
      h("p.clip.detail", detail(memory)),
      h("p.clip", scopeLabel(memory.scope)),
    ],
  };
  const nothing = Object.values(filters).some(Boolean)
    ? empty(
        "recall",
        `No ${kind} match`,
        none,
        h("a.button", { href: ctx.href(`/${kind}`) }, "Clear the filters"),
      )
    : empty(kind, `No ${kind} yet`, none);
  const add = h(
    "button.button.primary",
    { type: "button", onclick: () => askForNote(ctx, scopes) },
    "Add a note",
  );
  return [
    pageHead(capital(kind), lead, kind === "notes" && ctx.may("write") && add),
    h(
      "div.toolbar",
      scopeFilter(ctx, scopes),
      filter(ctx, "state", "State", [
        ["", kind === "lessons" ? "All but candidates" : "Any state"],
        ...states.map((name) => [name, capital(name)]),
      ]),
      kind === "lessons" &&
        filter(ctx, "kind", "Kind", [
          ["", "Any kind"],
          ["dead_end", "Dead ends"],
          ["recovery", "Recoveries"],
        ]),
    ),
    card(
      { flush: true },
      page.items.length ? table(capital(kind), [first, ...columns], page.items) : nothing,
    ),
    pager(ctx, page),
  ];
}

function askForNote(ctx, scopes) {
  const known = oneScope(ctx, scopes) ?? {};
  const name = (part, value) =>
    field(capital(part), h("input", { name: part, value, required: true, maxlength: 200 }));
  async function add({ text, author, ...scope }) {
    const note = await ctx.api.post("/v1/notes", { scope, text, author });
    await ctx.go(ctx.href(`/notes/${note.id}`));
  }
  dialog(ctx, "Add a note", (cancel) =>
    form(
      add,
      field("Note", h("textarea", { name: "text", rows: 3, required: true, maxlength: 2_000 })),
      name("author"),
      h(
        "div.fields",
        ["skill", "workflow", "environment"].map((part) => name(part, known[part])),
      ),
      h("div.row.end", cancel, submit("Add the note")),
    ),
  );
}
