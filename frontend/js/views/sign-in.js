// Shown at any address of the console while there is no key, so that signing in leads there.

import { signIn } from "../session.js";
import { h } from "../ui/dom.js";
import { checkbox, field, form, submit } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { inlineProblem } from "../ui/states.js";

export default function signInView(ctx, error) {
  async function open({ key, lasting }) {
    await signIn({ kind: "key", secret: key.trim() }, ctx.signal, Boolean(lasting));
    await ctx.refresh();
  }
  const box = h("input", {
    name: "key",
    type: "password",
    required: true,
    autocomplete: "off",
    placeholder: "hark_…",
  });
  return h(
    "section.card.sign-in.stack",
    h("span.emblem", icon("keys")),
    h("h1", { tabindex: -1 }, "Open the console"),
    h("p.lead", "Follow the link that ", h("code", "hark serve"), " printed, or paste a key."),
    error && inlineProblem(error),
    form(
      open,
      field("Key", box, [h("code", "hark keys create --workspace NAME"), " makes one."]),
      checkbox("Stay signed in on this device", { name: "lasting", checked: true }),
      submit("Sign in"),
    ),
  );
}
