"""Short ways to report a run."""


def report(agent, *calls, task="Fix the rounding of totals", learned=(), **start):
    """A call is a command, or (command, output, ok), or (tool, arguments, output, ok)."""
    run = agent.start(task, **start)
    run.answers = []
    for call in calls:
        parts = (call, "", True) if isinstance(call, str) else call
        tool, arguments, output, ok = (
            parts if len(parts) == 4 else ("bash", {"command": parts[0]}, *parts[1:])
        )
        run.answers.append(run.step(tool, arguments, ok=ok, output=output))
    run.finished = agent.api.post(
        f"/v1/runs/{run.id}/finish", {"outcome": "succeeded", "learned": list(learned)}
    )
    return run


def missing(program):
    return (program, f"bash: {program.split()[0]}: command not found", False)


def sql(query, output="", ok=True):
    return ("sql", {"query": query}, output, ok)


def texts(agent, kind, task="Something else altogether", **fields):
    return [entry["text"] for entry in agent.recall(task, **fields)[kind]]
