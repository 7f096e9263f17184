// One run whose tools return and throw awkward things. Prints what the agent's own code saw.

import { DeadEnd, Memory } from "hark-client";

const troubles: string[] = [];
const timeoutMs = Number(process.argv[2]);
const memory = new Memory({ block: true, timeoutMs, onTrouble: (error) => troubles.push(error.message) });
const cycle: Record<string, unknown> = { size: 10n };
cycle.self = cycle;

const seen = await memory.run("Count the countries", async (run) => {
  const missing = new Error('relation "countries" does not exist');
  const sql = run.tool("sql", (_input: { query: string }) => Promise.reject(missing));
  const attempt = () => sql({ query: "SELECT * FROM countries" }).catch((error) => (error instanceof DeadEnd ? "stopped" : error === missing));
  const echo = run.tool("echo", (input: unknown) => input);
  const wait = run.tool("wait", (_input: object) => AbortSignal.abort().throwIfAborted());
  return [await attempt(), await attempt(), (await echo(cycle)) === cycle, await wait({}).catch((error) => error.name)];
});
console.log(JSON.stringify({ seen, troubles }));
