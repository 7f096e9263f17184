// Runs, newest first: filtered, searched and paged by the server.

import { h } from "../ui/dom.js";
import { capital, count, dollars, duration, oneLine } from "../ui/format.js";
import { filter, searchBox } from "../ui/forms.js";
import { badge, card, pageHead, pager, table, time } from "../ui/parts.js";
import { allScopes, scopeFilter, scopeIn, scopeLabel } from "../ui/scopes.js";
import { empty } from "../ui/states.js";

const STATUSES = ["running", "succeeded", "failed", "unknown", "cancelled"];
const KINDS = [
  ["", "Any source"],
  ["reported", "Reported"],
  ["imported", "Imported"],
  ["hosted", "Investigations"],
];

export default async function runs(ctx) {
  const { status, kind, search, cursor } = ctx.query;
  const filters = { ...scopeIn(ctx.query), status, kind, search };
  const [page, scopes] = await Promise.all([
    ctx.api.get("/v1/runs", { ...filters, cursor }),
    allScopes(ctx.api),
  ]);
  return [
    pageHead("Runs", "A run is one task and the tool calls that it took."),
    h(
      "div.toolbar",
      searchBox(ctx, "Search tasks, errors and ids"),
      scopeFilter(ctx, scopes),
      filter(ctx, "status", "Status", [["", "Any status"], ...STATUSES.map((name) => [name, capital(name)])]),
      filter(ctx, "kind", "Source", KINDS),
    ),
    card(
      { flush: true },
      page.items.length ? table("Runs", columns(ctx), page.items) : nothing(ctx, filters),
    ),
    pager(ctx, page),
  ];
}

// An import without times of its own is stamped as it arrives, which says nothing of how long the run took.
const elapsed = (run) =>
  run.finished_at && run.kind !== "imported" ? new Date(run.finished_at) - new Date(run.started_at) : null;

const columns = (ctx) => [
  {
    title: "Task",
    kind: "main",
    cell: (run) => [
      h("a.title.clip", { href: ctx.href(`/runs/${run.id}`) }, oneLine(run.task) || "Erased"),
      h("p.clip", scopeLabel(run.scope), run.held_out && h("span.hint", " · held out")),
    ],
  },
  { title: "Status", kind: "state", cell: (run) => badge(run.status) },
  { title: "Calls", kind: "number", cell: (run) => count(run.tool_calls) },
  { title: "Failures", kind: "number", cell: (run) => count(run.failures) },
  {
    title: "Repeated",
    kind: "number",
    cell: (run) => h(run.repeated_failures ? "b.bad.tinted" : "span", count(run.repeated_failures)),
  },
  { title: "Time", kind: "number", cell: (run) => duration(elapsed(run)) },
  { title: "Cost", kind: "number", cell: (run) => dollars(run.dollars) },
  { title: "Started", kind: "when", cell: (run) => time(run.started_at) },
];

function nothing(ctx, filters) {
  if (Object.values(filters).some(Boolean)) {
    return empty(
      "recall",
      "No run matches",
      "Search looks for your exact words in the task and in errors, or for the start of an id.",
      h("a.button", { href: ctx.href("/runs") }, "Clear the filters"),
    );
  }
  const connect =
    ctx.area === "console" && h("a.button.primary", { href: ctx.href("/connect") }, "Connect an agent");
  return empty(
    "runs",
    "No runs yet",
    "Runs appear here as an agent reports them, or as you import them.",
    connect,
  );
}
