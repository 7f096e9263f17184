// Starts an investigation on any installed workflow.

import { fill, h } from "../ui/dom.js";
import { autoCard } from "../ui/auto-start.js";
import { oneLine } from "../ui/format.js";
import { field, form, select, submit, taskField } from "../ui/forms.js";
import { card, facts, pageHead } from "../ui/parts.js";
import { starter } from "../ui/starting.js";
import { empty, notice } from "../ui/states.js";

export default async function investigate(ctx) {
  const [{ items }, site] = await Promise.all([ctx.api.get("/v1/workflows"), ctx.api.get("/v1/site")]);
  const head = pageHead(
    "Start an investigation",
    "Hark runs a workflow's tools itself, with the same memory that it gives any agent.",
  );
  const named = (name) => items.find((each) => each.name === name);
  const chosen = named(ctx.query.workflow) ?? named(site.demo?.workflow) ?? items[0];
  if (!chosen)
    return [
      head,
      card(
        {},
        empty(
          "investigate",
          "No workflow is installed",
          "Make one with hark workflow new, and name its folder in HARK_WORKFLOWS.",
        ),
      ),
    ];
  const option = (workflow, index) =>
    h(
      "a.option",
      {
        id: `workflow-${index}`,
        href: ctx.here({ workflow: workflow.name }),
        "aria-current": workflow === chosen && "true",
      },
      h("b", workflow.name),
      h("span.hint", workflow.problem ? "Cannot be loaded" : workflow.description),
      !workflow.problem && !firstReady(workflow) && h("span.hint", h("b", "Needs a target")),
    );
  const tools = Object.entries(chosen.tools).map(([name, text]) => [h("code.plain", name), text]);
  return [
    head,
    items.length > 1 && ctx.may("write") && autoCard(ctx),
    h("nav.options", { "aria-label": "Workflows" }, items.map(option)),
    card(
      { title: chosen.name },
      chosen.problem
        ? notice("bad", "alert", "This workflow cannot be loaded.", chosen.problem)
        : startForm(ctx, chosen),
    ),
    tools.length > 0 && card({ title: "Its tools" }, facts(tools)),
  ];
}

const firstReady = (workflow) => workflow.environments.find((name) => !workflow.missing_targets[name]);

function noTarget(workflow, environment) {
  const names = workflow.missing_targets[environment];
  return (
    names &&
    notice(
      "warn",
      "alert",
      `${workflow.name} has no target in ${environment}.`,
      "Set ",
      h("code", names.join(", ")),
      " in the server's environment and restart it. When deployed, it is a secret in SSM. For one run, use ",
      h("code", `hark investigate ${workflow.name} TASK --environment ${environment} --target TARGET`),
      ".",
    )
  );
}

function startForm(ctx, workflow) {
  const start = starter();
  async function begin({ task, environment, writes }) {
    const run = await start(ctx.api, {
      workflow: workflow.name,
      environment,
      task,
      dry_run: writes === "simulate",
      allow_write: writes === "allow",
    });
    await ctx.go(ctx.href(`/runs/${run.id}`));
  }
  const writes = [
    ["refuse", "Refuse them"],
    ["simulate", "Dry run: record them, and do nothing"],
    ...(ctx.workspace.allow_write ? [["allow", "Allow them"]] : []),
  ];
  const ready = firstReady(workflow) ?? workflow.environments[0];
  const target = h("div.trouble", { role: "status" });
  const button = submit("Start", "investigate");
  function choose(environment) {
    const missing = noTarget(workflow, environment);
    fill(target, missing);
    button.disabled = Boolean(missing) || ctx.workspace.paused || !ctx.may("steer");
  }
  choose(ready);
  return form(
    begin,
    !ctx.may("steer") &&
      notice("plain", "keys", "This key can only read.", "Starting a run takes a write or admin key."),
    taskField(
      workflow.example_tasks[0],
      workflow.example_tasks.map((task) => [oneLine(task, 44), task]),
    ),
    h(
      "div.fields",
      field(
        "Environment",
        select(
          { name: "environment", onchange: (event) => choose(event.target.value) },
          workflow.environments.map((name) => [name, name]),
          ready,
        ),
      ),
      field("Calls that write", select({ name: "writes" }, writes)),
    ),
    target,
    h("div.row", button),
  );
}
