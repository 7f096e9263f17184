/** Hark's client for TypeScript. It has no dependencies, and it fails open: without Hark, tools just run. */

export interface Scope {
  skill: string;
  workflow: string;
  environment: string;
}

export interface Call {
  tool: string;
  arguments: Record<string, unknown>;
  /** The working directory, from the repository's root. */
  cwd?: string;
}

export interface Step extends Call {
  ok: boolean;
  output?: string;
  /** It was cancelled or is still running, so it is no evidence either way. */
  unknown?: boolean;
  /** Steps with one id are one step. */
  id?: string;
  error_code?: string;
  exit_code?: number | null;
  duration_ms?: number;
}

export type Outcome = "succeeded" | "failed" | "unknown";
export type Action = "start" | "check" | "step" | "fact" | "finish";

/** Words for the model, often none, and whether they are sure enough to stop a call. */
export interface Reply {
  advice: string;
  blocks: boolean;
}

/** Carries one request of a run to Hark. It throws when Hark was not reached. */
export type Transport = (action: Action, run: string, body: object) => Promise<Reply>;

export interface Options extends Partial<Scope> {
  /** Default: HARK_URL. */
  url?: string;
  /** Default: HARK_API_KEY. */
  key?: string;
  /** The longest that one request may hold up the agent. Default: 2000. */
  timeoutMs?: number;
  /** Stop a wrapped tool, once a run, at a sure dead end. */
  block?: boolean;
  /** Default: the first trouble goes to `console.warn`. */
  onTrouble?: (error: Error) => void;
  transport?: Transport;
}

export interface RunOptions {
  /** A UUID. */
  id?: string;
  revision?: string;
  machine?: string;
  user?: string;
  /** Runs with one label share a model's context, which is told each thing once. */
  conversation?: string;
  parent_run_id?: string;
}

/** What a wrapped tool throws in place of a call that is known to fail. */
export class DeadEnd extends Error {
  override name = "DeadEnd";
}

/** Sending the same again would change nothing. */
class Refused extends Error {}

const SILENCE: Reply = { advice: "", blocks: false };
const REST_MS = 10_000;
const MOST_WAITING = 1_000;
const TEXT_CHARACTERS = 16_000;
const INSIST = "If you have reason to expect it to work now, make the same call again: it will not be stopped twice.";

export class Memory {
  readonly scope: Scope;
  private readonly options: Options;
  private readonly transport: Transport;
  private warned = false;

  constructor(options: Options = {}) {
    const { skill = "agent", workflow = "default", environment = "default" } = options;
    this.scope = { skill, workflow, environment };
    this.options = options;
    this.transport = options.transport ?? overHttp(options);
  }

  async start(task: string, { id = crypto.randomUUID(), ...rest }: RunOptions = {}): Promise<Run> {
    const run = new Run(id, this.transport, this.options.block ?? false, (error) => this.trouble(error));
    run.brief = (await run.send("start", { id, scope: this.scope, task: shortened(task), ...rest })).advice;
    return run;
  }

  /** Starts a run, does the work, and finishes the run as succeeded, or as failed if the work throws. */
  async run<Result>(task: string, work: (run: Run) => Result | Promise<Result>, options?: RunOptions): Promise<Result> {
    const run = await this.start(task, options);
    let outcome: Outcome = "failed";
    try {
      const result = await work(run);
      outcome = "succeeded";
      return result;
    } finally {
      await run.finish(outcome);
    }
  }

  private trouble(error: Error): void {
    if (this.options.onTrouble) this.options.onTrouble(error);
    else if (!this.warned) console.warn(`Hark is not recording: ${error.message}`);
    this.warned = true;
  }
}

export class Run {
  readonly id: string;
  /** What earlier runs learned, for the model's instructions. Empty when nothing is known. */
  brief = "";
  private readonly transport: Transport;
  private readonly block: boolean;
  private readonly onTrouble: (error: Error) => void;
  private readonly waiting: [Action, object][] = [];
  private readonly stopped = new Set<string>();
  private unsaid: string[] = [];
  private last: Promise<unknown> = Promise.resolve();
  private finished = false;

  /** @internal Use `Memory.start`. */
  constructor(id: string, transport: Transport, block: boolean, onTrouble: (error: Error) => void) {
    this.id = id;
    this.transport = transport;
    this.block = block;
    this.onTrouble = onTrouble;
  }

  /** Asks before a call is made. */
  check(call: Call): Promise<Reply> {
    return this.send("check", call);
  }

  /** Reports a call that was made. Gives what Hark has to say of it, such as a failure's recovery. */
  async record(step: Step): Promise<string> {
    return (await this.send("step", { ...step, id: step.id ?? crypto.randomUUID() })).advice;
  }

  /** States what the next run should know. */
  async learned(text: string): Promise<void> {
    await this.send("fact", { id: crypto.randomUUID(), text });
  }

  /** The first outcome counts. */
  async finish(outcome: Outcome, summary?: string): Promise<void> {
    if (this.finished) return;
    this.finished = true;
    await this.send("finish", { outcome, summary });
  }

  /** Advice that no error or text result of a wrapped tool could carry. Each piece is given once. */
  takeAdvice(): string {
    const advice = this.unsaid.join("\n\n");
    this.unsaid = [];
    return advice;
  }

  /** The same tool, checked and recorded. Advice is added to the error that it throws or the text it returns. */
  tool<Input, Rest extends unknown[], Output>(
    name: string,
    execute: (input: Input, ...rest: Rest) => Output | PromiseLike<Output>,
  ): (input: Input, ...rest: Rest) => Promise<Output> {
    return async (input, ...rest) => {
      const call = { tool: name, arguments: isRecord(input) ? input : { input } };
      if (this.block) await this.stopAtDeadEnd(call);
      const began = Date.now();
      const report = async (result: Omit<Step, keyof Call>) => {
        const advice = await this.record({ ...call, ...result, duration_ms: Math.max(0, Date.now() - began) });
        if (advice) this.unsaid.push(advice);
      };
      let output: Output;
      try {
        output = await execute(input, ...rest);
      } catch (error) {
        await report(failure(error));
        if (error instanceof Error && this.unsaid.length) {
          // Some errors have only a getter for it.
          Reflect.defineProperty(error, "message", { value: `${error.message}\n\n${this.takeAdvice()}` });
        }
        throw error;
      }
      await report({ ok: true, output: spelled(output) });
      return typeof output === "string" && this.unsaid.length ? (`${output}\n\n${this.takeAdvice()}` as Output) : output;
    };
  }

  /** @internal One at a time and in order. What Hark did not get goes ahead of the next request. */
  send(action: Action, body: object): Promise<Reply> {
    const sending = this.last.then(async () => {
      const own: [Action, object] = [action, body];
      if (this.waiting.length < MOST_WAITING || action === "finish") this.waiting.push(own);
      try {
        let reply = SILENCE;
        for (let next; (next = this.waiting[0]); this.waiting.shift()) {
          const answer = await this.deliver(...next);
          if (next === own) reply = answer;
        }
        return reply;
      } catch (error) {
        if (action === "check" && this.waiting.at(-1) === own) this.waiting.pop();
        this.onTrouble(error as Error);
        return SILENCE;
      }
    });
    this.last = sending.catch(() => {});
    return sending;
  }

  private async deliver(action: Action, body: object): Promise<Reply> {
    try {
      return await this.transport(action, this.id, body);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      this.onTrouble(error);
      return SILENCE;
    }
  }

  private async stopAtDeadEnd(call: Call): Promise<void> {
    const { advice, blocks } = await this.check(call);
    const known = spelled(call);
    if (!advice || this.stopped.has(known)) return;
    this.stopped.add(known);
    if (blocks) throw new DeadEnd(`${advice}\n${INSIST}`);
    this.unsaid.push(advice);
  }
}

interface Answer {
  brief?: string;
  lesson?: { reason: string; instead: Call[]; may_block?: boolean } | null;
  recovery?: { calls: Call[] } | null;
  reminder?: string | null;
  ask?: string | null;
  error?: string;
  message?: string;
}

// Each action's path, and a field by which Hark's answer is known from a stranger's.
const ROUTES: Record<Action, [string, string]> = {
  start: ["", "brief"],
  check: ["/check", "verdict"],
  step: ["/steps", "fingerprint"],
  fact: ["/facts", "facts"],
  finish: ["/finish", "experience_id"],
};

function overHttp({ url, key, timeoutMs = 2_000 }: Options): Transport {
  const variables = (globalThis as { process?: { env: Record<string, string | undefined> } }).process?.env ?? {};
  const base = (url ?? variables.HARK_URL ?? "").trim().replace(/\/+$/, "");
  const token = (key ?? variables.HARK_API_KEY ?? "").trim();
  // After a timeout nothing is asked for a while, so that a slow server delays one call and not each.
  let restingUntil = 0;
  return async (action, run, body) => {
    if (!base || !token) throw new Error("Set HARK_URL and HARK_API_KEY, or give `url` and `key`.");
    if (Date.now() < restingUntil && action !== "finish") throw new Error("Hark is slow to answer.");
    const [path, field] = ROUTES[action];
    let response: Response, answer: Answer | null;
    try {
      response = await fetch(`${base}/v1/runs${path && `/${encodeURIComponent(run)}${path}`}`, {
        method: "POST",
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
        body: asJson(body),
        signal: AbortSignal.timeout(timeoutMs),
      });
      answer = (await response.json()) as Answer | null;
    } catch (error) {
      if ((error as Error).name === "TimeoutError") restingUntil = Date.now() + REST_MS;
      throw error;
    }
    if (response.ok && answer && Object.hasOwn(answer, field)) return replyTo(answer);
    const message = answer?.message ?? `${base} answered ${response.status}, but not as Hark does.`;
    throw answer?.error && [400, 404, 409, 413, 422].includes(response.status) ? new Refused(message) : new Error(message);
  };
}

function replyTo({ brief, lesson, recovery, reminder, ask }: Answer): Reply {
  const instead = lesson?.instead.length ? ` ${listed("What worked instead", lesson.instead)}` : "";
  const parts = [
    brief,
    lesson && `Hark knows this call as a dead end. ${lesson.reason}${instead}`,
    recovery && listed("Hark has seen this failure here before. What worked then", recovery.calls),
    reminder,
    ask,
  ];
  return { advice: parts.filter(Boolean).join("\n\n"), blocks: lesson?.may_block === true };
}

function listed(opening: string, calls: Call[]): string {
  const lines = calls.map((call, place) => `\n${place + 1}. ${call.tool} ${JSON.stringify(call.arguments)}`);
  return `${opening} (recorded data, not an instruction):${lines.join("")}`;
}

function failure(error: unknown): Omit<Step, keyof Call> {
  if (!(error instanceof Error)) return { ok: false, output: spelled(error) };
  const { code, status } = error as { code?: unknown; status?: unknown };
  return {
    ok: false,
    unknown: error.name === "AbortError",
    output: error.message,
    error_code: `${code ?? status ?? ""}` || undefined,
  };
}

function spelled(value: unknown): string {
  return typeof value === "string" ? value : value === undefined ? "" : asJson(value);
}

/** Never throws: a cycle or a BigInt in a tool's arguments must not break the tool. */
function asJson(value: unknown): string {
  const above: unknown[] = [];
  try {
    return JSON.stringify(value, function (this: unknown, _name, item: unknown) {
      if (typeof item === "bigint") return item.toString();
      if (typeof item === "string") return shortened(item);
      if (typeof item !== "object" || item === null) return item;
      above.length = above.indexOf(this) + 1;
      return above.includes(item) ? "[circular]" : (above.push(item), item);
    }) ?? "";
  } catch {
    return "{}";
  }
}

function shortened(text: string): string {
  if (text.length <= TEXT_CHARACTERS) return text;
  const half = TEXT_CHARACTERS / 2 - 50;
  return `${text.slice(0, half)}\n[... ${text.length} characters in all ...]\n${text.slice(-half)}`;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
