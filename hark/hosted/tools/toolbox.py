"""The one toolset. Whatever a tool does, it comes back as a result, in time and without secrets."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from hark.domain.deadlines import in_time
from hark.domain.errors import BadInput, HarkError, ToolError
from hark.domain.runs import Call, FailureKind, Result
from hark.domain.values import JsonObject
from hark.domain.workflows import ToolSpec
from hark.hosted.tools.cancellation import current_cancellation
from hark.hosted.tools.vault import Vault
from hark.redaction import redact, redact_value

_CLOSE_SECONDS = 5
# A tool is told to stop a little early, so that its own account of a timeout arrives first.
_SHARE_OF_TIMEOUT = 0.9
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    # Takes the arguments and the seconds it has. Returns text or JSON, or raises `ToolError`.
    run: Callable[[JsonObject, float], Any]
    seconds: float | None = None
    # Tries the connection without calling the tool, and says what it reached.
    probe: Callable[[float], str] | None = None


class Toolbox:
    def __init__(
        self, tools: Sequence[Tool], vault: Vault, closers: Sequence[Callable[[], None]] = ()
    ) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            if self._tools.setdefault(tool.spec.name, tool) is not tool:
                raise BadInput(f"Two tools are named {tool.spec.name}. Rename one.")
        self._vault = vault
        self._closers = list(closers)

    @property
    def specs(self) -> Sequence[ToolSpec]:
        return [tool.spec for tool in self._tools.values()]

    def execute(self, call: Call, timeout: float) -> Result:
        tool = self._tools.get(call.tool)
        if tool is None:
            message = f"There is no such tool. Choose from: {', '.join(self._tools)}."
            return Result(False, message, "unknown_tool", kind=FailureKind.INVALID)
        seconds = min(timeout, tool.seconds or timeout)
        return self._attempt(lambda share: tool.run(call.arguments, share), seconds, tool.spec.writes)

    def probe(self, name: str, timeout: float) -> Result | None:
        """None for a tool that has no connection to try."""
        probe = self._tools[name].probe
        return None if probe is None else self._attempt(probe, timeout, writes=False)

    def close(self) -> None:
        closers, self._closers = self._closers, []
        for closer in closers:
            # A tool that timed out may still hold what the closer needs.
            closed = in_time(closer, _CLOSE_SECONDS) or (lambda: None)
            try:
                closed()
            except BaseException as error:
                _log.warning("Closing a workflow's tools failed: %s", self._failure(error).output)

    def _attempt(self, work: Callable[[float], Any], seconds: float, writes: bool) -> Result:
        started = time.monotonic()
        cancelled = current_cancellation().signal
        rendered = partial(copy_context().run, lambda: self._render(work(seconds * _SHARE_OF_TIMEOUT)))
        outcome = in_time(rendered, seconds, unless=cancelled)
        try:
            result = Result(True, outcome()) if outcome else self._failure(timed_out(seconds))
        except BaseException as error:
            result = self._failure(error)
        if writes and result.error_code in ("timeout", "connection_lost"):
            result = replace(
                result, output=f"{result.output}\nThe write may have happened. Look before repeating it."
            )
        return replace(result, duration_ms=(time.monotonic() - started) * 1000)

    def _render(self, value: Any) -> str:
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if isinstance(value, str):
            return redact(self._vault.scrub(value))
        plain = to_jsonable_python(value, bytes_mode="hex", inf_nan_mode="strings", fallback=str)
        return json.dumps(redact_value(self._vault.scrub_value(plain)), ensure_ascii=False)

    def _failure(self, error: BaseException) -> Result:
        stated = error if isinstance(error, ToolError) else _translated(error)
        kind = next((kind for kind in FailureKind if kind == stated.kind), None)
        if stated.kind and kind is None:
            _log.warning(
                "A tool's error has the kind %r. Choose from: %s.", stated.kind, ", ".join(FailureKind)
            )
        return Result(
            ok=False,
            output=redact(self._vault.scrub(str(stated.message))),
            error_code=None if stated.code is None else redact(self._vault.scrub(str(stated.code))),
            exit_code=stated.exit_code,
            kind=kind,
        )


def timed_out(seconds: float, detail: str = "") -> ToolError:
    message = f"The call timed out after {seconds:.3g} s.\n{detail}".strip()
    return ToolError(message, kind="transient", code="timeout")


def _translated(error: BaseException) -> ToolError:
    if isinstance(error, HarkError):
        return ToolError(error.message, kind="transient" if error.status == 503 else None, code=error.code)
    kinds = {
        PermissionError: "denied",
        FileNotFoundError: "missing",
        TimeoutError: "transient",
        ConnectionError: "transient",
    }
    try:
        text = str(error)
    except Exception:
        text = ""
    return ToolError(
        f"{type(error).__name__}: {text}".removesuffix(": "),
        kind=next((kind for cause, kind in kinds.items() if isinstance(error, cause)), None),
        code=getattr(error, "sqlstate", None),
    )
