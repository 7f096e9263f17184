// Follows a run as it goes: asks only for new steps, backs off while nothing happens, and stops with the run.

const SOONEST_MS = 200;
const LATEST_MS = 8_000;

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

async function untilVisible() {
  while (document.hidden) {
    await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
  }
}

/** `onRun` gets each answer, whose steps are the new ones. `onTrouble` gets an error, or null when it has passed. */
export async function follow(ctx, run, { onRun, onTrouble }) {
  let after = run.steps.at(-1)?.number ?? 0;
  let wait = SOONEST_MS;
  while (run.status === "running") {
    await sleep(wait);
    await untilVisible();
    if (ctx.signal.aborted) return;
    try {
      run = await ctx.api.get(`/v1/runs/${run.id}`, { after });
    } catch (error) {
      if (ctx.signal.aborted) return;
      onTrouble(error);
      if (!error.passing) return;
      wait = Math.max(Math.min(wait * 3, LATEST_MS), (error.retryAfter ?? 0) * 1_000);
      continue;
    }
    after = run.steps.at(-1)?.number ?? after;
    wait = run.steps.length ? SOONEST_MS : Math.min(wait * 1.6, LATEST_MS);
    onTrouble(null);
    onRun(run);
  }
}

/** Calls `onNew` once the workspace's newest run is another than `newestId`. */
export async function awaitNewRun(ctx, newestId, onNew) {
  for (let wait = LATEST_MS / 8; ; wait = Math.min(wait * 1.3, LATEST_MS)) {
    await sleep(wait);
    await untilVisible();
    if (ctx.signal.aborted) return;
    try {
      const { items } = await ctx.api.get("/v1/runs", { limit: 1 });
      if (items[0]?.id !== newestId) return onNew();
    } catch (error) {
      if (ctx.signal.aborted || !error.passing) return;
    }
  }
}
