// The key that opens the console. It is kept by the browser, and never in an address.

import { client } from "./api.js";
import { forget, keep, recalled } from "./storage.js";

/** Takes a key or a sign-in code out of the address and its history entry. */
export function takeCredential() {
  const [, kind, secret] = location.hash.match(/^#(key|sign-in)=(.*)$/) ?? [];
  if (!kind) return null;
  const inConsole = /^\/console(\/|$)/.test(location.pathname);
  history.replaceState(null, "", inConsole ? location.pathname + location.search : "/console");
  return { kind, secret };
}

/** A key is kept only once the server has accepted it, so a bad link signs nobody out. */
export async function signIn({ kind, secret }, signal, lasting = true) {
  const key = kind === "key" ? secret : (await client(secret, signal).post("/local/sign-in")).key;
  await client(key, signal).get("/v1/workspace");
  keep("key", key, { lasting });
  keep("sign-outs-before", signOuts(), { lasting });
}

// A tab that keeps its key to itself, or that was asleep, learns of a sign-out from this count.
const signOuts = () => recalled("sign-outs") ?? "0";
const otherTabs = new BroadcastChannel("hark.sign-out");

export const currentKey = () =>
  (recalled("sign-outs-before") ?? "0") === signOuts() ? recalled("key") : null;

/** In every tab of this browser. */
export function signOut() {
  forgetSession();
  keep("sign-outs", String(Number(signOuts()) + 1));
  otherTabs.postMessage(null);
}

export function onSignOutElsewhere(redraw) {
  otherTabs.addEventListener("message", () => {
    forgetSession();
    redraw();
  });
  addEventListener("pageshow", (event) => event.persisted && redraw());
}

const forgetSession = () => ["key", "places"].forEach(forget);

const ROLES = {
  steer: ["write", "admin", "demo"],
  write: ["write", "admin"],
  govern: ["admin"],
  admin: ["admin"],
};

export const may = (workspace, need) =>
  ROLES[need].includes(workspace?.role) && !(need === "admin" && workspace.environments);
