// The ways to connect an agent. Each snippet finds the server through HARK_URL and HARK_API_KEY.

const PYTHON = `import subprocess

import hark

memory = hark.Memory(skill="builder", workflow="tests", environment="laptop")


@hark.tool  # asks before each call, records it, and attaches a known recovery to a failure
def shell(command: str) -> str:
    return subprocess.check_output(command, shell=True, text=True)


with memory.run("List the project's files") as run:
    prompt = run.brief  # give this to your model
    shell("ls")`;

const MCP_OVER_HTTP = `{
  "mcpServers": {
    "hark": {
      "type": "http",
      "url": "\${HARK_URL}/mcp?environment=staging",
      "headers": {"Authorization": "Bearer \${HARK_API_KEY}"}
    }
  }
}`;

const MCP_ON_STDIO = `{"mcpServers": {"hark": {"command": "hark", "args": ["mcp", "--environment", "staging"]}}}`;

const TRACES = `export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="$HARK_URL/v1/traces"
export OTEL_EXPORTER_OTLP_TRACES_HEADERS="Authorization=Bearer%20$HARK_API_KEY"
export OTEL_RESOURCE_ATTRIBUTES="service.name=support,hark.environment=staging"`;

const CURL = `post() { curl -fsS "$HARK_URL/v1/$1" -H "Authorization: Bearer $HARK_API_KEY" -d "$2"; }

RUN=$(post runs '{"task": "Count the countries",
  "scope": {"skill": "analyst", "workflow": "reports", "environment": "staging"}}' | jq -r .id)
CALL='"tool": "sql", "arguments": {"query": "SELECT count(*) FROM countries"}'

post "runs/$RUN/check" "{$CALL}"
post "runs/$RUN/steps" "{$CALL"', "ok": false, "output": "no such table: countries"}'
post "runs/$RUN/finish" '{"outcome": "failed"}'`;

export const WAYS = [
  {
    name: "python",
    title: "Python",
    text: "Wrap your tools, and put each task in a run. It works beneath Pydantic AI, LangGraph or a plain loop. If Hark is away, calls go ahead.",
    snippets: [["agent.py", PYTHON]],
  },
  {
    name: "claude-code",
    title: "Coding agents",
    text: "This adds hooks to the project's settings, with no key in them. Each prompt gets a brief, and each failure its recovery.",
    snippets: [
      [
        "In your project, one of these",
        ["claude-code", "codex", "gemini-cli", "opencode"].map((name) => `hark connect ${name}`).join("\n"),
      ],
      [
        "For a team: share memory, and deny sure dead ends",
        `echo 'environment = "acme/shop"' > .hark.toml\nhark connect claude-code --block --accept`,
      ],
    ],
  },
  {
    name: "mcp",
    title: "MCP",
    text: "Any MCP client gets tools to recall, check, record and finish. The agent decides when to call them.",
    snippets: [
      ["Over HTTP", MCP_OVER_HTTP],
      ["On standard input and output", MCP_ON_STDIO],
    ],
  },
  {
    name: "opentelemetry",
    title: "OpenTelemetry",
    text: "Each trace of GenAI spans becomes a run. Turn on the capture of tool arguments and results. Traces only feed memory; advice comes back through the other ways.",
    snippets: [["For any OTLP/HTTP exporter", TRACES]],
  },
  {
    name: "http",
    title: "HTTP",
    text: "From any language: start a run, ask before a call, record what it did, and finish.",
    snippets: [["With curl and jq", CURL]],
  },
];
