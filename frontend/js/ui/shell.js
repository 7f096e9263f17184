// The frame around a view: the console's sidebar, or the public top bar.

import { placeHref } from "../places.js";
import { currentKey, signOut } from "../session.js";
import { keep } from "../storage.js";
import { h } from "./dom.js";
import { capital } from "./format.js";
import { icon } from "./icons.js";
import { pausedNotice } from "./states.js";

const SECTIONS = [
  ["Observe", ["overview", "runs", "impact"]],
  ["Memory", ["memories", "review", "lessons", "recipes", "facts", "notes", "experiences", "recall"]],
  ["Build", ["investigate", "connect", "reference"]],
  ["Workspace", ["keys", "audit"]],
];
const TITLES = { connect: "Connect an agent", reference: "API reference", audit: "Audit trail" };
// These keep the chosen scope, and each its own filters, as one moves between them.
const SCOPED = SECTIONS.slice(0, 2).flatMap(([, names]) => names);

export function shell(ctx, view) {
  // A demo says so beside its button.
  const paused = ctx.workspace?.paused && ctx.area !== "demo";
  const main = h("main", { tabindex: -1 }, paused && pausedNotice(), h("div.view", view));
  const skip = h("button.skip", { type: "button", onclick: () => main.focus() }, "Skip to content");
  if (ctx.area === "console" && ctx.key) return h("div.console", sidebar(ctx, skip), main);
  return h("div.public", topBar(ctx, skip), main);
}

const brand = () => h("a.brand", { href: "/" }, h("span.logo", icon("logo")), "Hark");

const iconButton = (symbol, label, attributes) =>
  h(
    `button.icon-button.${symbol}`,
    { type: "button", "aria-label": label, title: label, ...attributes },
    icon(symbol),
  );

function themeButton() {
  function onclick() {
    const { dataset } = document.documentElement;
    const dark = dataset.theme
      ? dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = dark ? "light" : "dark";
    keep("theme", dataset.theme);
  }
  return iconButton("theme", "Switch between light and dark", { onclick });
}

function navLink(ctx, path, href, ...text) {
  const current = path ? ctx.path.startsWith(path) : ctx.path === "";
  return h("a", { href, "aria-current": current && "page" }, text);
}

function sidebar(ctx, skip) {
  const link = (name) => {
    const path = name === "overview" ? "" : `/${name}`;
    const href = SCOPED.includes(name) ? placeHref(ctx, path) : ctx.href(path);
    return navLink(ctx, path, href, icon(name), TITLES[name] ?? capital(name));
  };
  function leave() {
    signOut();
    ctx.go("/console");
  }
  const menu = iconButton("menu", "Menu", { "aria-expanded": "false" });
  menu.addEventListener("click", () => (menu.ariaExpanded = String(menu.ariaExpanded !== "true")));
  const { name, role } = ctx.workspace ?? {};
  return h(
    "header.sidebar",
    skip,
    h("div.sidebar-top", brand(), menu),
    h(
      "nav",
      { "aria-label": "Console" },
      SECTIONS.map(([title, names]) => [h("p.eyebrow", title), names.map(link)]),
    ),
    h(
      "div.account",
      h("div.grow", h("p.clip", h("b", name)), h("p.hint", role && `${capital(role)} key`)),
      themeButton(),
      iconButton("out", "Sign out", { onclick: leave }),
    ),
  );
}

function topBar(ctx, skip) {
  const links = ["runs", "memories", "experiences", "recall", "audit"].map((name) =>
    navLink(ctx, `/${name}`, ctx.href(`/${name}`), TITLES[name] ?? capital(name)),
  );
  const inDemo = ctx.area === "demo" && ctx.workspace;
  return h(
    "header.top-bar",
    skip,
    brand(),
    inDemo && h("nav", { "aria-label": "Demo" }, navLink(ctx, "", ctx.href(""), "Demo"), links),
    h(
      "div.row.end",
      themeButton(),
      ctx.area !== "console" &&
        h("a.button", { href: "/console" }, currentKey() ? "Open the console" : "Sign in"),
    ),
  );
}
