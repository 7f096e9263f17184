// An agent for the Vercel AI SDK, with Hark's memory. docs/typescript.md says how to install the client.

import { generateText, type LanguageModel, stepCountIs, tool } from "ai";
import { Memory } from "hark-client";
import { z } from "zod";

const memory = new Memory({ skill: "analyst", workflow: "reports", environment: "warehouse" });

export function answer(question: string, model: LanguageModel, execute: (query: string) => Promise<string>) {
  return memory.run(question, async (run) => {
    const result = await generateText({
      model,
      system: `Answer from the warehouse.\n\n${run.brief}`,
      prompt: question,
      stopWhen: stepCountIs(10),
      tools: {
        sql: tool({
          description: "Runs a query.",
          inputSchema: z.object({ query: z.string() }),
          execute: run.tool("sql", ({ query }: { query: string }) => execute(query)),
        }),
        remember: tool({
          description: "Tells Hark what the next run should know. Use it when Hark asks.",
          inputSchema: z.object({ text: z.string() }),
          execute: ({ text }) => run.learned(text).then(() => "Noted."),
        }),
      },
    });
    return result.text;
  });
}
