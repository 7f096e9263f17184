// What is shown in place of content: empty, loading, failed, paused, over a limit, expired.

import { h } from "./dom.js";
import { span } from "./format.js";
import { icon } from "./icons.js";

const TOAST_MS = 5_000;
let toastTimer;

export function toast(text) {
  const node = document.getElementById("toast");
  node.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.replaceChildren(), TOAST_MS);
}

export const loading = () =>
  h("div.skeleton", { role: "status" }, h("span.unseen", "Loading"), h("i"), h("i"), h("i"), h("i"));

export const empty = (symbol, title, text, ...actions) =>
  h("div.empty", h("span.emblem", icon(symbol)), h("h2", title), h("p", text), h("div.row", actions));

export const notice = (tone, symbol, title, ...text) =>
  h(`div.notice.${tone}`, icon(symbol), h("div.grow", title && h("strong", title, " "), text));

export const pausedNotice = () =>
  notice(
    "warn",
    "pause",
    "Investigations are paused.",
    "This site's owner has stopped new ones for now. What was recorded stays readable.",
  );

/** A limit on demo runs. One that will never lift has no `retry_after`. */
export const limitNotice = ({ reason, retry_after: wait }, title) =>
  notice("warn", "clock", title, reason, wait ? ` The next is free in ${span(wait)}.` : "");

const BY_CODE = {
  expired: ["clock", "This link has expired"],
  paused: ["pause", "Investigations are paused"],
  database_away: ["alert", "The database is not answering"],
  statement_timeout: ["clock", "The database took too long"],
  offline: ["alert", "Hark cannot be reached"],
  stale: ["alert", "The page needs reloading"],
};
const BY_STATUS = {
  400: ["alert", "That was not accepted"],
  401: ["keys", "That does not open anything"],
  403: ["keys", "This key may not do that"],
  404: ["recall", "Not found"],
  422: ["alert", "That was not accepted"],
  429: ["clock", "Over the limit"],
};

function describe(error) {
  // Anything but the API's own errors is a fault of the page.
  if (error.status === undefined) reportError(error);
  const [symbol, title] = BY_CODE[error.code] ?? BY_STATUS[error.status] ?? ["alert", "Something went wrong"];
  const wait = error.retryAfter ? ` You can try again in ${span(error.retryAfter)}.` : "";
  const text = (error.message + wait).split("`").map((part, index) => (index % 2 ? h("code", part) : part));
  return { symbol, title, text };
}

/** An error beside the form or the content that it concerns. */
export function inlineProblem(error) {
  const { symbol, title, text } = describe(error);
  return notice(error.passing ? "warn" : "bad", symbol, `${title}.`, text);
}

/** An error in place of a whole view. */
export function problem(error, ctx) {
  const { symbol, title, text } = describe(error);
  const retry = error.code === "stale" ? () => location.reload() : ctx.refresh;
  const way = ctx.workspace
    ? [ctx.href(""), "Back to the start"]
    : ["/", ctx.area === "demo" ? "Start a new demo" : "Go to the front page"];
  const action = error.passing
    ? h("button.button.primary", { type: "button", onclick: retry }, "Try again")
    : h("a.button.primary", { href: way[0] }, way[1]);
  return h(
    "div.empty.whole",
    h("span.emblem", icon(symbol)),
    h("h1", { tabindex: -1 }, title),
    h("p", text),
    action,
  );
}
