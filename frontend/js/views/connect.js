// Snippets that connect an agent to this server. They name the key, and never hold it.

import { h } from "../ui/dom.js";
import { card, pageHead, snippet, tabs } from "../ui/parts.js";
import { WAYS } from "../ui/snippets.js";

export default function connect(ctx) {
  const chosen = WAYS.find(({ name }) => name === ctx.query.way) ?? WAYS[0];
  const keys = h("a", { href: ctx.href("/keys") }, "Create a key");
  const check = h("a.button", { href: ctx.href("/runs") }, "See its runs");
  return [
    pageHead(
      "Connect an agent",
      "Your agent stays where it is. Every way in uses the same API and the same memory.",
    ),
    card(
      { title: "1. Name this server", aside: ctx.may("admin") && keys },
      snippet("Shell", `export HARK_URL=${location.origin}\nexport HARK_API_KEY=YOUR_KEY`),
    ),
    card(
      { title: "2. Choose a way in" },
      h(
        "div.stack.source",
        tabs(
          "Ways in",
          WAYS.map((way) => [way.title, ctx.here({ way: way.name }), way === chosen]),
        ),
        h("p.lead", chosen.text),
        chosen.snippets.map(([title, code]) => snippet(title, code)),
      ),
    ),
    card(
      { title: "3. Run it", aside: check },
      h(
        "p.lead",
        "The first run teaches Hark. The next one in the same scope gets the brief, the warnings and the recoveries.",
      ),
    ),
  ];
}
