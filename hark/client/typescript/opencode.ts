/** Hark's plugin for OpenCode. Requests go through `hark hook`, which redacts them and spools them in an outage. */

import { execFile } from "node:child_process";
import type { Plugin } from "@opencode-ai/plugin";
import { type Call, DeadEnd, Memory, type Reply, type Run } from "./hark.ts";

const COMMAND: string = "hark hook opencode";
const TIMEOUT_MS = 15_000;

export const Hark: Plugin = async ({ directory, worktree }) => {
  const runs = new Map<string, Run>();
  const parents = new Map<string, string>();
  const denied = new Set<string>();
  const underWay = new Set<Promise<unknown>>();

  /** Never throws. A hook that is missing or fails has said nothing, and its own spool does the retrying. */
  function hook(session: string, action: string, run = "", body: object = {}): Promise<Reply> {
    const env = { ...process.env, OPENCODE_PROJECT_DIR: worktree === "/" ? directory : worktree };
    return new Promise((resolve) => {
      const child = execFile("/bin/sh", ["-c", COMMAND], { env, timeout: TIMEOUT_MS }, (_error, said) => {
        try {
          resolve(JSON.parse(said));
        } catch {
          resolve({ advice: "", blocks: false });
        }
      });
      child.stdin?.on("error", () => {});
      child.stdin?.end(JSON.stringify({ action, run, body, session, parent: parents.get(session), cwd: directory }));
    });
  }

  /** OpenCode does not wait for what an event starts, except through `dispose`. */
  function track(work?: Promise<unknown>): void {
    if (!work) return;
    underWay.add(work);
    void work.finally(() => underWay.delete(work));
  }

  function callOf(tool: string, args: Record<string, unknown>): Call {
    return { tool, arguments: args, cwd: typeof args?.workdir === "string" ? args.workdir : undefined };
  }

  return {
    async "chat.message"({ sessionID }, { message, parts }) {
      const typed = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : []));
      await Promise.all(underWay);
      const memory = new Memory({ transport: (action, run, body) => hook(sessionID, action, run, body) });
      const run = await memory.start(typed.join("\n"), { id: message.id });
      runs.set(sessionID, run);
      if (!run.brief) return;
      // Parts are ordered by id.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}-hark`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: run.brief, synthetic: true });
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      if (!/ --block\b/.test(COMMAND)) return;
      const reply = await runs.get(sessionID)?.check(callOf(tool, args));
      if (!reply?.blocks) return;
      denied.add(callID);
      throw new DeadEnd(reply.advice);
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      // An MCP tool's result has content blocks in place of `output`.
      const { content, isError } = result as { content?: { type: string; text?: string }[]; isError?: boolean };
      const exit: number | null | undefined = result.metadata?.exit;
      const advice = await runs.get(sessionID)?.record({
        ...callOf(tool, args),
        id: callID,
        ok: !exit && !isError,
        unknown: exit === null,
        exit_code: exit ?? null,
        output: result.output ?? content?.map((block) => block.text ?? "").join("\n"),
      });
      if (!advice) return;
      const text = `\n\n<hark>\n${advice}\n</hark>`;
      if (content) content.push({ type: "text", text });
      else result.output += text;
    },

    async event({ event }) {
      if (event.type === "session.created") {
        const { id, parentID } = event.properties.info;
        if (parentID) parents.set(id, parentID);
        else track(hook(id, "open"));
      } else if (event.type === "session.compacted") {
        track(hook(event.properties.sessionID, "compact"));
      } else if (event.type === "session.idle") {
        track(runs.get(event.properties.sessionID)?.finish("unknown"));
      } else if (event.type === "message.part.updated") {
        // A tool that throws is reported nowhere else.
        const { part } = event.properties;
        if (part.type !== "tool" || part.state.status !== "error" || denied.has(part.callID)) return;
        const step = { ...callOf(part.tool, part.state.input), id: part.callID, ok: false, output: part.state.error };
        track(runs.get(part.sessionID)?.record(step));
      }
    },

    async dispose() {
      await Promise.all(underWay);
    },
  };
};
