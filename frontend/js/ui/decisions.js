// What a person can decide about a memory: the buttons, and the dialogs that they open.

import { ApiError } from "../api.js";
import { h } from "./dom.js";
import { scopeName } from "./format.js";
import { dialog, field, form, submit } from "./forms.js";
import { memoryTitle } from "./memory-parts.js";
import { allScopes, chosenScope, scopeChooser } from "./scopes.js";
import { toast } from "./states.js";

const path = (memory, action) => `/v1/memories/${memory.id}/${action}`;

export function decisionButtons(ctx, memory, { inQueue = false } = {}) {
  const button = (text, act, selector = "") =>
    h(
      `button.button${selector}`,
      { type: "button", onclick: () => act().catch((error) => toast(error.message)) },
      text,
    );
  const governs = ctx.may("govern");
  if (memory.state === "invalidated") return [governs && button("Restore", () => askToRestore(ctx, memory))];
  const decides = governs && memory.kind !== "experience";
  async function decide(done, ...requests) {
    for (const [action, body] of requests) await ctx.api.post(path(memory, action), body);
    toast(done);
    await ctx.refresh();
  }
  const approval = ["approve", { version: memory.version }];
  const pin = ["pin", { pinned: !memory.pinned }];
  const verb = inQueue ? "Reject" : "Invalidate";
  return [
    decides && memory.to_review && button("Approve", () => decide("Approved.", approval), ".primary"),
    decides && memory.kind !== "note" && button("Reword", () => askToReword(ctx, memory)),
    decides &&
      (inQueue && !memory.pinned
        ? button("Approve and pin", () => decide("Approved and pinned.", approval, pin))
        : button(memory.pinned ? "Unpin" : "Pin", () =>
            decide(memory.pinned ? "Unpinned." : "Pinned.", pin),
          )),
    decides && memory.in_use && !inQueue && button("Promote", () => askToPromote(ctx, memory)),
    ctx.may("steer") &&
      button(verb, () =>
        askToInvalidate(ctx, `${verb} this ${memory.kind}`, [memory], { verb }),
      ),
  ];
}

/** Lists what else would go before it asks. */
export async function askToInvalidate(ctx, title, memories, { reason, verb = "Invalidate" } = {}) {
  const send = (memory, body) => ctx.api.post(path(memory, "invalidate"), body);
  const others = new Map();
  for (const memory of memories)
    for (const each of (await send(memory, { reason: "Preview", dry_run: true })).also)
      others.set(each.id, each);
  for (const memory of memories) others.delete(memory.id);
  const entry = (each) =>
    h("li", memoryTitle(each, 100), h("p.hint", `${each.kind} · ${scopeName(each.scope)}`));
  ask(ctx, title, [verb, "danger"], "Invalidated. No run will be given it from now on.", {
    fields: [
      h("p.lead", "No run will be given it. It stays readable, and an admin can restore it."),
      others.size
        ? [
            h("h3", "These go with it"),
            h("ul.entries.capped", { tabindex: 0 }, [...others.values()].map(entry)),
          ]
        : h("p", "Nothing else goes with it."),
      reasonField(reason),
    ],
    async act(values) {
      for (const memory of memories) await send(memory, withReason(values));
    },
  });
}

export const askToErase = (ctx, note) =>
  ask(
    ctx,
    "Erase this note",
    ["Erase", "danger"],
    "The note is out of use, and erased by the next upkeep at the latest.",
    {
      fields: [
        h("p.lead", "Its words go from here and from every brief that had them. This cannot be undone."),
        reasonField(),
      ],
      act: (values) => ctx.api.post(path(note, "erase"), withReason(values)),
    },
  );

const askToRestore = async (ctx, memory) =>
  ask(ctx, `Restore this ${memory.kind}`, ["Restore"], "Restored.", {
    fields: [h("p.lead", "It comes back as its evidence now stands."), reasonField()],
    act: (values) => ctx.api.post(path(memory, "restore"), withReason(values)),
  });

const askToReword = async (ctx, memory) =>
  ask(ctx, `Reword this ${memory.kind}`, ["Save"], "Runs now get your words.", {
    fields: field(
      "Your words",
      h(
        "textarea",
        { name: "text", rows: 5, required: true, maxlength: 2_000 },
        (memory.kind !== "lesson" && memory.held_text) || memory.text,
      ),
      "Runs get these in its place, exactly as you write them.",
    ),
    act: ({ text }) => ctx.api.post(path(memory, "approve"), { text, version: memory.version }),
  });

async function askToPromote(ctx, memory) {
  const scopes = (await allScopes(ctx.api)).filter(
    ({ scope }) => scopeName(scope) !== scopeName(memory.scope),
  );
  const alike = scopes.find(({ scope }) => scope.skill === memory.scope.skill);
  ask(ctx, `Promote this ${memory.kind}`, ["Promote"], "Promoted.", {
    fields: [
      h("p.lead", "The copy keeps this one's evidence, and runs there can retire it."),
      scopeChooser(scopes, alike?.scope, { ...memory.scope, environment: "" }),
    ],
    act: (values) => ctx.api.post(path(memory, "promote"), { scope: chosenScope(values) }),
  });
}

function ask(ctx, title, [verb, tone], done, { fields, act }) {
  async function confirm(values) {
    await act(values);
    toast(done);
    await ctx.refresh();
  }
  if (ctx.signal.aborted || document.querySelector("dialog[open]")) return;
  dialog(ctx, title, (cancel) =>
    form(confirm, fields, h("div.row.end", cancel, submit(verb, null, { tone }))),
  );
}

const reasonField = (reason = "") =>
  field("Reason", h("textarea", { name: "reason", rows: 3, maxlength: 2_000, autofocus: true }, reason));

function withReason({ reason }) {
  if (!reason.trim()) throw new ApiError(422, "invalid", "Give a reason.");
  return { reason };
}
