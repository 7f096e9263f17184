"""What the integrations share: one invocation of an agent is one run."""

from hark.client.sdk.calls import ToolCall
from hark.client.sdk.memory import Memory
from hark.client.sdk.runs import REMEMBER_TOOL, possible_runs
from hark.client.sdk.values import Report, is_failure, report_of_result


class Invocation:
    """Within `with memory.run(...)` it is part of that run. Otherwise it opens and closes one of its own."""

    def __init__(self, memory: Memory, task: str) -> None:
        enclosing = [run for run in possible_runs(in_any_thread=False) if run._link is memory._link]
        self.owns_run = not enclosing
        self.run = enclosing[0] if enclosing else memory.run(task)
        self._is_open = False

    def open(self) -> None:
        if self.owns_run and not self._is_open:
            self._is_open = True
            self.run._open()

    def close(self, error: BaseException | None = None, summary: object = None) -> None:
        if self._is_open:
            self._is_open = False
            # That an agent answered does not say that the task was done.
            self.run.outcome = "failed" if error and is_failure(error) else "unknown"
            self.run.summary = str(summary) if summary and self.run._contents else None
            self.run._close(error)

    def call(self, tool: str, arguments: object) -> ToolCall | None:
        """None for Hark's own tool, which is no step."""
        if tool == REMEMBER_TOOL:
            return None
        self.run._watched_tools.add(tool)
        return ToolCall(self.run, tool, arguments)


def report_of(result: object, *, failed: bool) -> Report:
    return Report(False, result) if failed else report_of_result(result)
