// The front page: what Hark is, and a demo to start.

import { client } from "../api.js";
import { keep, recalled } from "../storage.js";
import { h } from "../ui/dom.js";
import { counted, fromNow } from "../ui/format.js";
import { form, submit, taskField } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { demoRequest, starter } from "../ui/starting.js";
import { inlineProblem, limitNotice, notice, pausedNotice } from "../ui/states.js";

const MOMENTS = [
  [
    "notes",
    "Before the run",
    "A brief",
    "Similar earlier runs and what they found, as leads to check.",
    "Why is checkout slow?",
    "Last time: a missing index",
  ],
  [
    "avoid",
    "Before a call",
    "A warning",
    "This call was denied here, or its table is missing. Skip it.",
    "SELECT * FROM countries",
    "No such table here; use country",
  ],
  [
    "recovery",
    "After a failure",
    "A recovery",
    "The calls that got past this same error last time.",
    "No module named pytest",
    "This worked: bin/test",
  ],
];

export default async function landing(ctx) {
  const offer = await ctx.api.get("/v1/site").then(
    (site) => demoOffer(ctx, site),
    (error) => [
      inlineProblem(error),
      h("button.button", { type: "button", onclick: ctx.refresh }, "Try again"),
    ],
  );
  const moment = ([symbol, when, what, text, seen, told]) =>
    h(
      "li",
      h("span.emblem", icon(symbol)),
      h("div", h("p.eyebrow", when), h("h2", what), h("p", text)),
      h("pre", h("span.unseen", "For example: "), seen, "\n", h("b", `→ ${told}`)),
    );
  return [
    h(
      "div.hero",
      h(
        "div.stack",
        h("p.eyebrow.accent", "Execution memory for AI agents"),
        h("h1", { tabindex: -1 }, "Stop paying twice for ", h("em", "the same mistake.")),
        h(
          "p.lead",
          "An agent that meets a denied permission or a missing table today meets it again tomorrow. ",
          "Hark records what its tool calls really did, derives lessons from them, and brings those back when they matter. ",
          "Each one points to its evidence, and retires when the evidence turns.",
        ),
      ),
      h("section.card.launch.stack", h("h2", "Watch it learn"), offer),
    ),
    h("ol.moments", MOMENTS.map(moment)),
  ];
}

function demoOffer(ctx, site) {
  if (!site.demo) {
    return [
      notice(
        "plain",
        "info",
        "Demos are turned off on this server.",
        "With a key, you can open its console.",
      ),
      h("a.button.primary", { href: "/console" }, "Open the console"),
    ];
  }
  const start = starter();
  let demo;
  async function begin({ task }) {
    demo ??= await ctx.api.post("/v1/demos");
    await start(client(demo.key, ctx.signal), demoRequest(site.demo, task));
    const made = [demo.key, demo.expires_at, new Date().toISOString()];
    keep("demo", [made, ...ownDemos()].map((each) => each.join(" ")).join("\n"));
    await ctx.go(`/demo#${demo.key}`);
  }
  const { limit } = site.demo;
  const [latest, ...earlier] = ownDemos();
  const link = (key, text) => key && h("a", { href: `/demo#${key}` }, text);
  return [
    h(
      "p.lead",
      "Hark investigates a real database. Then give it a related task, and see what memory changes.",
    ),
    site.paused ? pausedNotice() : limit && limitNotice(limit, "No runs are left."),
    form(
      begin,
      taskField(site.demo.task),
      submit("Start the investigation", "investigate", { disabled: site.paused || Boolean(limit) }),
    ),
    h(
      "p.hint",
      `No sign-in. You get a workspace of your own and ${counted(site.demo.runs_per_demo, "run")} a day.`,
    ),
    h(
      "div.row.links",
      link(latest?.[0], "Return to your demo"),
      earlier.map(([key, , made]) => link(key, `Your earlier demo${made ? ` (${fromNow(made)})` : ""}`)),
      link(site.demo.showcase_key, "See a prepared pair of runs"),
    ),
  ];
}

/** Those that this browser started and that have not expired, newest first: [key, expiry, start]. */
function ownDemos() {
  const kept = (recalled("demo") ?? "").split("\n").map((line) => line.split(" "));
  return kept.filter(([, expiry]) => new Date(expiry) > Date.now());
}
