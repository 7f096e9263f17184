// Draws the view that the address names. All of a view's state is in its address.

import { ApiError, client, search } from "./api.js";
import { notePlace } from "./places.js";
import { resolve } from "./routes.js";
import { currentKey, may, onSignOutElsewhere, signIn, takeCredential } from "./session.js";
import { forget } from "./storage.js";
import { shell } from "./ui/shell.js";
import { loading, problem, toast } from "./ui/states.js";

const SKELETON_AFTER_MS = 250;
const app = document.getElementById("app");
let showing = new AbortController();
let drawnPath = null;

/** What a view is given. Its signal ends its requests and polling when the visitor moves on. */
function context(signal) {
  const route = resolve(location.pathname);
  const key = { console: currentKey(), demo: location.hash.slice(1) }[route.area];
  const query = Object.fromEntries(new URLSearchParams(location.search));
  const [base, fragment] = route.area === "demo" ? ["/demo", location.hash] : ["/console", ""];
  const href = (path, values) => base + path + search(values) + fragment;
  const ctx = { ...route, key, query, signal, href, go, api: client(key, signal), workspace: null };
  return Object.assign(ctx, {
    here: (changes) => href(route.path, { ...query, cursor: null, ...changes }),
    may: (need) => may(ctx.workspace, need),
    refresh: () => show(),
  });
}

async function content(ctx) {
  const missing = new ApiError(404, "not_found", "There is no page at this address.");
  if (!ctx.view) throw missing;
  if (ctx.area === "console" && !ctx.key) return (await load("sign-in"))(ctx);
  if (ctx.area === "demo" && !ctx.key) throw new ApiError(401, "unauthorized", "The link has no token.");
  const [view, workspace] = await Promise.all([load(ctx.view), ctx.key && ctx.api.get("/v1/workspace")]);
  if (ctx.area === "demo" && !workspace.is_demo) {
    history.replaceState(null, "", "/demo");
    throw new ApiError(
      401,
      "not_a_demo",
      "That is a workspace's key, not a demo. Paste it into the console.",
    );
  }
  ctx.workspace = workspace;
  notePlace(ctx);
  return view(ctx);
}

async function load(view) {
  try {
    return (await import(`./views/${view}.js`)).default;
  } catch {
    throw new ApiError(
      0,
      "stale",
      "Part of the page did not load. Hark may have been updated, or may be away.",
    );
  }
}

async function explained(ctx, error) {
  if (ctx.area === "demo" && error.code === "unauthorized") {
    return problem(
      new ApiError(
        401,
        error.code,
        "This link is incomplete, or its demo has ended. Copy all of it, or start again.",
      ),
      ctx,
    );
  }
  if (ctx.area !== "console" || error.status !== 401) return problem(error, ctx);
  forget("key");
  return signInAgain(ctx, error);
}

function signInAgain(ctx, error) {
  ctx.key = ctx.workspace = null;
  return load("sign-in").then(
    (view) => view(ctx, error),
    (failure) => problem(failure, ctx),
  );
}

async function show({ scroll } = {}) {
  const credential = takeCredential();
  showing.abort();
  showing = new AbortController();
  const { signal } = showing;
  const focused = document.activeElement?.id;
  const path = location.pathname;
  app.setAttribute("aria-busy", "true");
  const slow = setTimeout(() => {
    if (signal.aborted || path === drawnPath) return;
    const main = app.querySelector("main .view");
    if (main) main.replaceChildren(loading());
    else app.replaceChildren(shell(context(signal), loading()));
  }, SKELETON_AFTER_MS);

  const signInError = credential && (await signIn(credential, signal).catch((error) => error));
  const ctx = context(signal);
  const drawing = signInError && !ctx.key ? signInAgain(ctx, signInError) : content(ctx);
  const view = await drawing.catch((error) => signal.aborted || explained(ctx, error));
  clearTimeout(slow);
  if (signal.aborted) return;

  const top = scroll ?? (path === drawnPath ? scrollY : 0);
  app.replaceChildren(shell(ctx, view));
  app.removeAttribute("aria-busy");
  const heading = app.querySelector("h1");
  document.title = ctx.view === "landing" ? "Hark" : `${heading.textContent.slice(0, 70)} · Hark`;
  scrollTo(0, top);
  if (drawnPath)
    ((path === drawnPath && document.getElementById(focused)) || heading).focus({ preventScroll: true });
  drawnPath = path;
  if (signInError && ctx.key && signInError.code !== "expired")
    toast(`You are still signed in as before. ${signInError.message}`);
  ctx.onShown?.();
}

function go(address) {
  history.replaceState({ scroll: scrollY }, "");
  if (new URL(address, location).href !== location.href) history.pushState(null, "", address);
  return show();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
  if (!link || link.target || modified || event.defaultPrevented) return;
  event.preventDefault();
  go(link.href);
});
onSignOutElsewhere(() => {
  if (resolve(location.pathname).area === "console") show();
});
history.scrollRestoration = "manual";
addEventListener("pagehide", () => history.replaceState({ scroll: scrollY }, ""));
addEventListener("popstate", () => show({ scroll: history.state?.scroll ?? 0 }));
show({ scroll: history.state?.scroll });
