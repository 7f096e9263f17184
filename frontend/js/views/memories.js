// The listings of memories: all of them, one kind, or those that wait for review.

import { retriable } from "../api.js";
import { decisionButtons } from "../ui/decisions.js";
import { h } from "../ui/dom.js";
import { capital, count, UNKNOWN } from "../ui/format.js";
import { checkbox, dialog, field, filter, form, searchBox, submit } from "../ui/forms.js";
import {
  heldNotice,
  memoryBadges,
  memoryCost,
  memoryHref,
  memoryTitle,
  wholeText,
} from "../ui/memory-parts.js";
import { badge, card, memoryText, pageHead, pager, table, time } from "../ui/parts.js";
import {
  allScopes,
  chosenScope,
  oneScope,
  scopeChooser,
  scopeFilter,
  scopeIn,
  scopeLabel,
} from "../ui/scopes.js";
import { empty, toast } from "../ui/states.js";

const STATES = ["in_use", "active", "held", "disputed", "candidate", "refuted", "withdrawn", "invalidated"];
// What each listing holds, and how it comes to hold any.
const LISTINGS = {
  memories: [
    "All that Hark knows, with one entry for each thing. The costliest come first.",
    "They come from what runs did, and from notes.",
  ],
  review: [
    "What is held, disputed or newly stated. What is held reaches no run until you approve it.",
    "Advice that could do harm, and each new fact, appears here.",
  ],
  lessons: [
    "What goes wrong, and what to do instead. The costliest come first.",
    "A lesson appears when a run finishes in which a call was denied, found something missing, or failed as it had before.",
  ],
  recipes: [
    "How jobs get done here: calls that worked after a search, or that runs keep making.",
    "A recipe appears when a run had to search for a call, or when two runs have made it.",
  ],
  facts: [
    "What agents say that they found out, checked against their runs.",
    "Hark asks an agent what it learned when its run had to search or struggle.",
  ],
  notes: [
    "What a person or an agent wants later runs to know. A note is recalled as its author's statement, never as evidence.",
    "Add one to tell every run in a scope something that no tool call would show.",
  ],
  experiences: [
    "What each finished run did. A similar task recalls it, as a lead and never as fresh evidence.",
    "Every run leaves one when it finishes.",
  ],
};

export default async function memories(ctx) {
  const name = ctx.params.kind;
  const [lead, none] = LISTINGS[name];
  const inQueue = name === "review";
  const kind = inQueue || name === "memories" ? null : name.slice(0, -1);
  const { state, search, days, cursor } = ctx.query;
  const filters = { ...scopeIn(ctx.query), state, search, days };
  const [page, scopes] = await Promise.all([
    ctx.api.get("/v1/memories", { ...filters, kind, cursor, ...(inQueue && { state: "to_review" }) }),
    allScopes(ctx.api),
  ]);
  const clear = h("a.button", { href: ctx.href(`/${name}`) }, "Clear the filters");
  const nothing = Object.values(filters).some(Boolean)
    ? empty("recall", inQueue ? "Nothing here waits for review" : `No ${name} match`, none, clear)
    : empty(name, inQueue ? "Nothing waits for review" : `No ${name} yet`, none);
  const add = h(
    "button.button.primary",
    { type: "button", onclick: () => askForNote(ctx, scopes) },
    "Add a note",
  );
  const states = ["note", "experience"].includes(kind) ? ["active", "invalidated"] : STATES;
  const listed = () =>
    inQueue
      ? page.items.map((memory) => queueCard(ctx, memory))
      : card({ flush: true }, table(capital(name), columns(ctx, kind), page.items));
  return [
    pageHead(capital(name), lead, kind === "note" && ctx.may("write") && add, inQueue && approvalSwitch(ctx)),
    h(
      "div.toolbar",
      searchBox(ctx, `Search ${kind ? name : "memories"}`),
      scopeFilter(ctx, scopes),
      !inQueue &&
        filter(ctx, "state", "State", [
          ["", states.includes("candidate") ? "All but candidates" : "Any state"],
          ...states.map((each) => [each, capital(each.replace("_", " "))]),
        ]),
      days && h("a.button", { href: ctx.here({ days: null }) }, `Last ${days} days only. Show all time`),
    ),
    page.items.length ? listed() : card({ flush: true }, nothing),
    pager(ctx, page),
  ];
}

function columns(ctx, kind) {
  const figure = (title, name) => ({
    title,
    kind: "number",
    cell: (memory) => (memory.kind === "note" && name !== "shown" ? UNKNOWN : count(memory[name])),
  });
  const detail = (memory) =>
    memory.lesson
      ? memoryText(memory.reworded ? memory.text : capital(memory.lesson.advice))
      : memory.author && `By ${memory.author}`;
  const counted = !["note", "experience"].includes(kind);
  return [
    {
      title: capital(kind ?? "memory"),
      kind: "main",
      cell: (memory) => [
        h("a.title.clip", { href: memoryHref(ctx, memory) }, memoryTitle(memory)),
        h("p.clip.detail", detail(memory)),
        h("p.clip", scopeLabel(memory.scope)),
      ],
    },
    !kind && { title: "Kind", kind: "state", cell: (memory) => badge(memory.kind) },
    { title: "State", kind: "state", cell: (memory) => h("div.row", memoryBadges(memory)) },
    counted && figure(kind === "lesson" ? "Calls lost" : "Calls", "calls"),
    counted && figure("Runs", "runs"),
    figure("Shown", "shown"),
    counted && figure("Followed", "followed"),
    { title: counted ? "Last seen" : "Added", kind: "when", cell: (memory) => time(memory.last_seen_at) },
  ].filter(Boolean);
}

function queueCard(ctx, memory) {
  const why = { held: "Held", disputed: "Disputed" }[memory.state] ?? "New";
  const by = memory.author ? ` · stated by ${memory.author}${memory.backed ? "" : ", unchecked"}` : "";
  return card(
    { title: `${why} ${memory.kind}`, aside: h("a", { href: memoryHref(ctx, memory) }, "See the evidence") },
    h(
      "div.stack",
      memory.in_use && wholeText("What runs are given", memory.text),
      heldNotice(memory),
      h("p.hint", scopeLabel(memory.scope), ` · ${memoryCost(memory)}${by}`),
      h("div.row", decisionButtons(ctx, memory, { inQueue: true })),
    ),
  );
}

function approvalSwitch(ctx) {
  async function onchange({ target }) {
    await ctx.api
      .post("/v1/workspace", { facts_need_approval: target.checked })
      .catch((error) => toast(error.message));
    await ctx.refresh();
  }
  const { facts_need_approval: checked } = ctx.workspace;
  return checkbox("Every fact needs approval", {
    id: "approval",
    checked,
    disabled: !ctx.may("admin"),
    onchange,
  });
}

function askForNote(ctx, scopes) {
  const send = retriable("/v1/notes");
  async function add({ text, author, ...values }) {
    const { id } = await send(ctx.api, { scope: chosenScope(values), text, author });
    await ctx.go(ctx.href(`/notes/${id}`));
  }
  dialog(ctx, "Add a note", (cancel) =>
    form(
      add,
      field("Note", h("textarea", { name: "text", rows: 3, required: true, maxlength: 2_000 })),
      field("Author", h("input", { name: "author", required: true, maxlength: 200 })),
      scopeChooser(scopes, oneScope(ctx, scopes)),
      h("div.row.end", cancel, submit("Add the note")),
    ),
  );
}
