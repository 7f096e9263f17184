// Forms and dialogs. A refused form says why in place, and keeps what was typed.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { inlineProblem } from "./states.js";

export function field(label, control, hint) {
  control.id ||= `field-${control.name}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const note = hint && h("p.hint", { id: `${control.id}-hint` }, hint);
  return h("div.field", h("label", { for: control.id }, label), control, note);
}

export const checkbox = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

/** Options are [value, text]. */
export function select(attributes, options, chosen) {
  return h(
    "select",
    attributes,
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

/** A select that puts its value in the address. */
export function filter(ctx, name, label, options) {
  const onchange = ({ target }) => ctx.go(ctx.here({ [name]: target.value }));
  return select({ id: `filter-${name}`, "aria-label": label, onchange }, options, ctx.query[name] ?? "");
}

/** Puts its text in the address. */
export function searchBox(ctx, label) {
  const box = h("input", {
    id: "search",
    type: "search",
    "aria-label": label,
    placeholder: label,
    maxlength: 200,
    value: ctx.query.search,
  });
  function apply(event) {
    event.preventDefault();
    ctx.go(ctx.here({ search: box.value.trim() }));
  }
  box.addEventListener("focus", () => box.setSelectionRange(box.value.length, box.value.length), {
    once: true,
  });
  box.addEventListener(
    "input",
    (event) => box.value === "" && ctx.query.search && !event.inputType && apply(event),
  );
  return h("form.search", { role: "search", onsubmit: apply }, icon("recall"), box);
}

export const submit = (text, symbol, { disabled = false, tone = "primary" } = {}) =>
  h(`button.button.${tone}`, { disabled }, symbol && icon(symbol), text);

/** `act` gets the fields' values. A second submit while it runs is ignored. */
export function form(act, ...children) {
  const trouble = h("div.trouble", { role: "alert" });
  const node = h("form.stack", { onsubmit }, children, trouble);
  async function onsubmit(event) {
    event.preventDefault();
    if (node.ariaBusy === "true") return;
    node.ariaBusy = "true";
    fill(trouble);
    try {
      await act(Object.fromEntries(new FormData(node)));
    } catch (error) {
      fill(trouble, inlineProblem(error));
    } finally {
      node.ariaBusy = "false";
    }
  }
  return node;
}

/** A task's box, with suggestions that fill it: [text of the button, task]. */
export function taskField(value, suggestions = []) {
  const box = h("textarea", { name: "task", rows: 3, required: true, maxlength: 20_000 }, value);
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) box.form.requestSubmit();
  });
  const chip = ([text, task]) =>
    h("button.chip", { type: "button", title: task, onclick: () => (box.value = task) }, text);
  const chips = suggestions.length > 0 && h("div.row.chips", h("span.hint", "Try"), suggestions.map(chip));
  return h("div.stack.tight", field("Task", box), chips);
}

/** `body` gets the button that closes the dialog. Leaving the view closes it too. */
export function dialog(ctx, title, body, closeText = "Cancel") {
  const node = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => node.remove() });
  const close = h("button.button", { type: "button", onclick: () => node.close() }, closeText);
  document.body.append(fill(node, h("div.stack", h("h2", { id: "dialog-title" }, title), body(close))));
  ctx.signal.addEventListener("abort", () => node.close());
  node.showModal();
  return node;
}

/** For a redraw that the visitor did not ask for, which would close the dialog that they are reading. */
export function afterDialog(ctx, act) {
  const open = document.querySelector("dialog[open]");
  if (open) open.addEventListener("close", act, { signal: ctx.signal });
  else act();
}
