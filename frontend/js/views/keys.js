// The workspace's keys. A new one is shown once.

import { forget } from "../storage.js";
import { h } from "../ui/dom.js";
import { capital, count, fromNow } from "../ui/format.js";
import { checkbox, dialog, field, form, select, submit } from "../ui/forms.js";
import { badge, card, pageHead, snippet, table, time } from "../ui/parts.js";
import { empty, toast } from "../ui/states.js";

const LEAD = "A key opens this workspace and no other. Give each agent its own.";
const ROLES = [
  ["write", "Write: record runs, add notes and invalidate"],
  ["report", "Report: record runs only"],
  ["read", "Read: look and recall only"],
  ["admin", "Admin: also approve, restore and manage keys"],
];

export default async function keys(ctx) {
  if (!ctx.may("admin")) {
    return [
      pageHead("Keys", LEAD),
      card(
        {},
        empty(
          "keys",
          "This takes an admin key",
          ctx.workspace.environments
            ? "Your key opens only some environments."
            : `You are signed in with a ${ctx.workspace.role} key.`,
        ),
      ),
    ];
  }
  const { items } = await ctx.api.get("/v1/keys");
  const revoke = (key) =>
    h(
      "button.button.small",
      { type: "button", "aria-label": `Revoke ${key.name}`, onclick: () => askToRevoke(ctx, key) },
      "Revoke",
    );
  const columns = [
    {
      title: "Name",
      kind: "main",
      cell: (key) => [
        h("p.title.clip", key.name),
        h("p.hint", `Ends in ${key.hint}`, key.id === ctx.workspace.key_id && " · you are using it"),
      ],
    },
    { title: "Role", cell: (key) => capital(key.role) + (key.allow_write ? ", tools may write" : "") },
    {
      title: "Requests a minute",
      kind: "number",
      cell: (key) => (key.requests_per_minute ? count(key.requests_per_minute) : "No limit"),
    },
    { title: "Environments", cell: (key) => key.environments?.join(", ") ?? "All" },
    {
      title: "Expires",
      kind: "when",
      cell: (key) => (key.expires_at ? capital(fromNow(key.expires_at)) : "Never"),
    },
    { title: "Created", kind: "when", cell: (key) => time(key.created_at) },
    { title: "Revocation", kind: "state", cell: (key) => (key.revoked_at ? badge("revoked") : revoke(key)) },
  ];
  return [
    pageHead(
      "Keys",
      LEAD,
      h(
        "button.button.primary",
        { id: "create", type: "button", onclick: () => askForKey(ctx) },
        "Create a key",
      ),
    ),
    card({ flush: true }, table("Keys", columns, items)),
  ];
}

function askForKey(ctx) {
  async function create({ name, role, writes, days, environments }) {
    const names = environments
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
    const { key } = await ctx.api.post("/v1/keys", {
      name,
      role,
      allow_write: Boolean(writes),
      environments: names.length ? names : null,
      expires_at: days ? new Date(Date.now() + days * 86_400_000) : null,
    });
    asking.close();
    const body = (close) => [
      h("p.lead", "Hark keeps only its digest, so it cannot be shown again."),
      snippet("Key", key),
      h("div.row.end", close),
    ];
    dialog(ctx, "Copy your key now", body, "Done").addEventListener(
      "close",
      () => ctx.signal.aborted || ctx.refresh(),
    );
  }
  const asking = dialog(ctx, "Create a key", (cancel) =>
    form(
      create,
      field("Name", h("input", { name: "name", required: true, maxlength: 200 })),
      field("Role", select({ name: "role" }, ROLES)),
      field(
        "Environments",
        h("textarea", { name: "environments", rows: 2 }),
        "One a line. Leave it empty for all.",
      ),
      field("Days until it expires", h("input", { name: "days", type: "number", min: 1, max: 36_500 })),
      checkbox("May start investigations whose tools write", { name: "writes" }),
      h("div.row.end", cancel, submit("Create")),
    ),
  );
}

function askToRevoke(ctx, key) {
  const own = key.id === ctx.workspace.key_id;
  async function revoke() {
    await ctx.api.post(`/v1/keys/${key.id}/revoke`);
    if (own) forget("key");
    toast("The key is revoked.");
    await ctx.refresh();
  }
  dialog(ctx, `Revoke ${key.name}?`, (cancel) =>
    form(
      revoke,
      h(
        "p.lead",
        "Whatever uses it stops working at once.",
        own && " You are using it, so you will be signed out.",
      ),
      h("div.row.end", cancel, submit("Revoke", null, { tone: "danger" })),
    ),
  );
}
