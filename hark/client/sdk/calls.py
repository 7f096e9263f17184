"""One tool call within a run: ask before it, record what it did, and word the advice for the model."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hark.client.sdk.runs import Advice, DeadEnd, Run
from hark.client.sdk.values import Report, plain, report_of_error


class ToolCall:
    def __init__(self, run: Run, tool: str, arguments: object) -> None:
        self.run = run
        self._tool = tool
        # Read now, as the tool may change them.
        self._arguments = plain(arguments)
        self._warning: Advice | None = None
        self._began = time.perf_counter()

    def begin(self) -> DeadEnd | None:
        """Gives the reason when the call is not to be made."""
        self._warning = self.run.check(self._tool, self._arguments)
        self._began = time.perf_counter()
        if not (self._warning and self._warning.blocks):
            return None
        blocked = DeadEnd(f"The call was not made. {self._warning.text}")
        blocked.advice = self._warning
        return blocked

    def end(self, read: Callable[[], Report]) -> str:
        """Gives all that the model is to be told with the call's result, which is usually nothing."""
        duration_ms = round((time.perf_counter() - self._began) * 1000, 3)
        with self.run._link.guarded():
            report = read()
            advice = self.run.record(self._tool, self._arguments, **vars(report), duration_ms=duration_ms)
            is_recovered = advice is not None and advice.kind == "recovery"
            warning = None if report.ok or is_recovered else self._warning
            return "\n\n".join(each.text for each in (warning, advice) if each)
        return ""

    def raised(self, error: BaseException) -> str:
        """As `end`, and the advice also becomes a note on the exception."""
        if advice := self.end(lambda: report_of_error(error)):
            with self.run._link.guarded():
                error.add_note(advice)
        return advice


def with_advice(text: str, advice: str) -> str:
    return f"{text}\n\n{advice}" if advice else text


def advised_result(result: Any, advice: str) -> Any | None:
    """A successful result with the advice, or None when a program that reads it might break on that."""
    if type(result) is dict:
        return {**result, "hark": advice}
    if type(result) is not str:
        return None
    with suppress(ValueError, RecursionError):
        is_object = isinstance(parsed := json.loads(result), dict)
        return json.dumps({**parsed, "hark": advice}, ensure_ascii=False) if is_object else None
    return with_advice(result, advice)
