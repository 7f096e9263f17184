// What the runs of a workspace, or of one scope, add up to.

import { bar, columns } from "../ui/charts.js";
import { h } from "../ui/dom.js";
import { count, counted, dollars, duration, percent, scopeName, span } from "../ui/format.js";
import { filter } from "../ui/forms.js";
import { memoryCost, memoryTitle } from "../ui/memory-parts.js";
import { card, pageHead, shortTable, snippet, stats } from "../ui/parts.js";
import { allScopes, scopeFilter, scopeIn } from "../ui/scopes.js";
import { empty } from "../ui/states.js";

const RANGES = [
  ["", "All time"],
  ["1", "Last 24 hours"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["90", "Last 90 days"],
];

export default async function overview(ctx) {
  const scope = scopeIn(ctx.query);
  const [figures, scopes, lessons] = await Promise.all([
    ctx.api.get("/v1/overview", { ...scope, days: ctx.query.days }),
    allScopes(ctx.api),
    ctx.api.get("/v1/memories", {
      ...scope,
      kind: "lesson",
      state: "in_use",
      days: ctx.query.days,
      limit: 5,
    }),
  ]);
  if (scopes.length === 0) return [pageHead("Overview"), card({}, welcome(ctx))];
  const head = pageHead(
    "Overview",
    "What your agents keep getting wrong, and what memory spared them.",
    scopeFilter(ctx, scopes),
    filter(ctx, "days", "Period", RANGES),
  );
  if (figures.totals.runs === 0) {
    const all = h("a.button", { href: ctx.href("") }, "Show everything");
    return [
      head,
      card({}, empty("clock", "No runs in this period", "Choose a longer period or another scope.", all)),
    ];
  }
  return [
    head,
    totals(figures.totals),
    h("div.sides", failureChart(figures), lessonCard(ctx, lessons.items)),
    h("div.halves.even", avoidedChart(figures), costChart(figures)),
    toolCard(figures),
    figures.scopes.length > 1 && scopeCard(ctx, figures.scopes),
  ];
}

const welcome = (ctx) => [
  empty(
    "overview",
    "No runs yet",
    "Hark learns from what an agent's tool calls did. Connect one, or let Hark run an investigation itself.",
    h("a.button.primary", { href: ctx.href("/connect") }, "Connect an agent"),
    h("a.button", { href: ctx.href("/investigate") }, "Start an investigation"),
  ),
  h("div.narrow", snippet("Or learn from runs that you have already recorded", "hark import FILE…")),
];

function totals(all) {
  const judged = all.succeeded + all.failed;
  return stats([
    {
      label: "Runs",
      value: count(all.runs),
      note: judged ? `${count(all.succeeded)} succeeded, ${count(all.failed)} failed` : "No outcome is known",
    },
    { label: "Tool calls", value: count(all.tool_calls), note: `${count(all.failures)} failed` },
    {
      label: "Repeated failures",
      value: count(all.repeated_failures),
      note: all.failures
        ? `${percent(all.repeated_failures / all.failures)} of all failures`
        : "No call has failed",
      tone: all.repeated_failures ? "bad" : "plain",
    },
    {
      label: "Calls avoided",
      value: count(all.calls_avoided),
      note: "Dead ends left untried",
      tone: all.calls_avoided ? "memory" : "plain",
    },
    {
      label: "Cost",
      value: dollars(all.dollars),
      note: all.priced_runs ? `Known for ${counted(all.priced_runs, "run")}` : "No run reported one",
    },
  ]);
}

function overTime(figures, title, series, options = {}) {
  const seconds = figures.period_seconds;
  const daily = seconds >= 86_400;
  const date = {
    month: "short",
    day: "numeric",
    ...(daily && { timeZone: "UTC" }),
    ...(seconds > 86_400 && { year: "numeric" }),
  };
  const clock = daily
    ? {}
    : { hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...(seconds < 60 && { second: "2-digit" }) };
  const label = (point, long) =>
    new Date(point.start).toLocaleString(undefined, long || seconds >= 3_600 ? { ...date, ...clock } : clock);
  return columns({ title, points: figures.periods, series, label, format: count, ...options });
}

const each = (figures) => `Each column is ${span(figures.period_seconds)}.`;

function failureChart(figures) {
  const series = [
    { name: "Repeated", tone: "bad", value: (point) => point.repeated_failures },
    { name: "New", tone: "plain", value: (point) => point.failures - point.repeated_failures },
  ];
  const hint = `A repeat is one that an earlier run of its scope had met. ${each(figures)}`;
  return card({ title: "Failures over time", hint }, overTime(figures, "Failures over time", series));
}

function avoidedChart(figures) {
  const series = [{ name: "Avoided", tone: "memory", value: (point) => point.calls_avoided }];
  return card(
    { title: "Calls avoided", hint: figures.totals.calls_avoided > 0 && each(figures) },
    figures.totals.calls_avoided
      ? overTime(figures, "Calls avoided over time", series)
      : empty(
          "avoid",
          "None yet",
          "A call is avoided when an agent asks Hark first and heeds the warning. Imported runs never asked.",
        ),
  );
}

function costChart(figures) {
  const series = [{ name: "Spent", tone: "plain", value: (point) => point.dollars ?? 0 }];
  return card(
    { title: "Cost", hint: figures.totals.dollars > 0 && each(figures) },
    figures.totals.dollars
      ? overTime(figures, "Cost over time", series, { format: dollars, smallestStep: 0.0001 })
      : empty(
          "impact",
          figures.totals.priced_runs ? "Nothing was spent" : "No cost on record",
          "Cost comes from the dollars that a run reports when it finishes, and from the models that investigations use.",
        ),
  );
}

function lessonCard(ctx, lessons) {
  const entry = (lesson) =>
    h(
      "li",
      h("a.title.clamp", { href: ctx.href(`/lessons/${lesson.id}`) }, memoryTitle(lesson)),
      h("p.row.hint", memoryCost(lesson)),
    );
  return card(
    {
      title: "Costliest lessons",
      aside: h(
        "a",
        { href: ctx.href("/lessons", { ...scopeIn(ctx.query), days: ctx.query.days }) },
        "See all",
      ),
      flush: true,
    },
    lessons.length
      ? h("ul.entries", lessons.map(entry))
      : empty("lessons", "No active lesson", "Lessons come from calls that failed."),
  );
}

const number = (title, cell) => ({ title, kind: "number", cell });

function toolCard({ tools, tool_runs: runs }) {
  const kinds = [
    { title: "Tool", kind: "main", cell: (tool) => h("code.plain", tool.tool) },
    {
      title: "Success",
      cell: (tool) =>
        h(
          "span.rate",
          bar(tool.success_rate, tool.success_rate < 0.8 ? "warn" : "good"),
          percent(tool.success_rate),
        ),
    },
    number("Calls", (tool) => count(tool.calls)),
    number("Median", (tool) => duration(tool.median_ms)),
    number("95th percentile", (tool) => duration(tool.p95_ms)),
    number("Cost", (tool) => dollars(tool.dollars)),
  ];
  return card(
    { title: "Tools", hint: `Over the latest ${counted(runs, "run")}.`, flush: true },
    tools.length
      ? shortTable("Tools", kinds, tools)
      : empty("runs", "No tool calls", "These runs recorded no steps."),
  );
}

function scopeCard(ctx, scopes) {
  const kinds = [
    {
      title: "Scope",
      kind: "main",
      cell: ({ scope }) => h("a.title", { href: ctx.here(scope) }, scopeName(scope)),
    },
    number("Runs", (row) => count(row.runs)),
    number("Failures", (row) => count(row.failures)),
    number("Repeated", (row) => count(row.repeated_failures)),
    number("Avoided", (row) => count(row.calls_avoided)),
    number("Cost", (row) => dollars(row.dollars)),
  ];
  return card(
    {
      title: "Scopes",
      hint: "Skill / workflow / environment. Memory never crosses from one to another.",
      flush: true,
    },
    shortTable("Scopes", kinds, scopes),
  );
}
