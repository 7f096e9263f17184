// Runs the example twice with a scripted model, and prints all that the model was sent each time.

import { MockLanguageModelV3 } from "ai/test";
import { answer } from "./agent.js";

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

async function warehouse(query: string): Promise<string> {
  if (query.includes("countries")) throw Object.assign(new Error('relation "countries" does not exist'), { code: "42P01" });
  return "Peru";
}

for (const column of ["name", "count(*)"]) {
  const queries = [`SELECT ${column} FROM countries`, `SELECT ${column} FROM country`];
  const model = new MockLanguageModelV3({
    doGenerate: async () => {
      const query = queries.shift();
      const call = { type: "tool-call", toolCallId: `${queries.length}`, toolName: "sql", input: JSON.stringify({ query }) } as const;
      const finishReason = { unified: query ? "tool-calls" : "stop", raw: undefined } as const;
      return { content: [query ? call : { type: "text", text: "Peru" }], finishReason, usage, warnings: [] };
    },
  });
  const text = await answer("Which countries do we ship to?", model, warehouse);
  console.log(JSON.stringify({ text, heard: model.doGenerateCalls.map(({ prompt }) => JSON.stringify(prompt)) }));
}
