"""A run of somebody's own agent."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from types import TracebackType
from typing import Any, Literal, Self, TypeVar, get_args
from uuid import uuid4

from hark.client.sdk.link import Link, off_the_loop
from hark.client.sdk.values import is_failure, plain
from hark.domain import limits
from hark.domain.errors import BadInput, HarkError
from hark.formats import advice
from hark.formats.sanitize import amount, call_body, present, sanitized_text, step_body

Outcome = Literal["succeeded", "failed", "unknown"]
OnWarning = Literal["advise", "block"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Advice:
    """A warning before a call, or a recovery after a failure. `text` is worded for a model."""

    kind: Literal["warning", "recovery"]
    lesson_id: str
    text: str
    # What worked, each `{"tool", "arguments"}`.
    calls: list[dict[str, Any]] = field(default_factory=list)

    def __str__(self) -> str:
        return self.text


class DeadEnd(HarkError):
    """Raised in place of a call that Hark warned against, when warnings block."""

    code = "dead_end"
    advice: Advice


class Run:
    """Made by `Memory.run`, and entered with `with` or `async with`. Hark's trouble never raises from it."""

    def __init__(self, link: Link, start: dict[str, Any], on_warning: OnWarning, contents: bool) -> None:
        self.id = str(uuid4())
        # For the agent's prompt. Empty when memory has nothing to say, or is away.
        self.brief = ""
        self.held_out = False
        self.on_warning = on_warning
        # Every warning and recovery so far.
        self.advice: list[Advice] = []
        self.summary: str | None = None
        self.dollars: float | None = None
        self._outcome: Outcome | None = None
        self._link, self._start, self._contents = link, start, contents
        self._thread: int | None = None
        self._outer: Run | None = None

    @property
    def outcome(self) -> Outcome | None:
        """Unless it is set, a block that ends normally has succeeded and one that raises has failed."""
        return self._outcome

    @outcome.setter
    def outcome(self, outcome: Outcome) -> None:
        if outcome not in get_args(Outcome):
            raise BadInput(f'outcome is {outcome!r}. Use "succeeded", "failed" or "unknown".')
        self._outcome = outcome

    def tool(self, function: Function) -> Function:
        """The tool, tied to this run whichever thread calls it. It keeps any options of `hark.tool`."""
        from hark.client.sdk.wrapping import tied

        return tied(function, self)

    def check(self, tool: str, arguments: Mapping[str, object] | None = None) -> Advice | None:
        """Ask before a call. What to do about a warning is the caller's to decide."""
        with self._link.guarded():
            call = call_body(str(tool), _arguments(arguments), contents=self._contents)
            verdict = self._link.outbox.ask(f"/v1/runs/{self.id}/check", call, "verdict", self.id)
            if verdict and verdict["verdict"] == "avoid":
                lesson = verdict["lesson"]
                return self._kept(
                    Advice("warning", lesson["id"], advice.warning_text(lesson), lesson["instead"])
                )
        return None

    def record(
        self,
        tool: str,
        arguments: Mapping[str, object] | None = None,
        *,
        ok: bool,
        output: object = "",
        error_code: str | int | None = None,
        exit_code: int | None = None,
        duration_ms: float | None = None,
        dollars: float | None = None,
    ) -> Advice | None:
        """Report a call that was made. A failure comes back with its recovery, if one is known."""
        with self._link.guarded():
            step = step_body(
                uuid4().hex,
                str(tool),
                _arguments(arguments),
                bool(ok),
                plain(output),
                contents=self._contents,
                error_code=error_code,
                exit_code=exit_code,
                duration_ms=duration_ms,
                dollars=dollars,
            )
            recorded = self._link.send(self.id, "step", step)
            if found := recorded and recorded.get("recovery"):
                return self._kept(
                    Advice("recovery", found["lesson_id"], advice.recovery_text(found), found["calls"])
                )
        return None

    async def acheck(self, tool: str, arguments: Mapping[str, object] | None = None) -> Advice | None:
        return await off_the_loop(partial(self.check, tool, arguments))

    async def arecord(
        self, tool: str, arguments: Mapping[str, object] | None = None, *, ok: bool, **details: Any
    ) -> Advice | None:
        return await off_the_loop(partial(self.record, tool, arguments, ok=ok, **details))

    def __enter__(self) -> Self:
        self._claim()
        self._open()
        return self._make_current()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._leave()
        self._close(error)

    async def __aenter__(self) -> Self:
        self._claim()
        await off_the_loop(self._open)
        return self._make_current()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._leave()
        await off_the_loop(partial(self._close, error))

    def _claim(self) -> None:
        if self._thread is not None:
            raise BadInput("A run is entered once. Call `memory.run(task)` again for another.")
        self._thread = threading.get_ident()

    def _open(self) -> None:
        self._link.connect()
        with self._link.guarded():
            opening = self._link.send(self.id, "start", {"id": self.id, **self._start})
            if opening and isinstance(opening["brief"], str):
                self.brief = opening["brief"][: 2 * limits.BRIEF_CHARACTERS]
                self.held_out = opening.get("held_out") is True

    def _close(self, error: BaseException | None) -> None:
        ending = "succeeded" if error is None else "failed" if is_failure(error) else "unknown"
        with self._link.guarded():
            summary = (
                None if self.summary is None else sanitized_text(str(self.summary), limits.SUMMARY_CHARACTERS)
            )
            body = present(outcome=self._outcome or ending, summary=summary, dollars=amount(self.dollars))
            self._link.send(self.id, "finish", body)

    def _make_current(self) -> Self:
        self._outer = _CURRENT.get()
        _CURRENT.set(self)
        _OPEN.append(self)
        return self

    def _leave(self) -> None:
        # No token: a generator or a fixture may leave the block in another context than it entered.
        if _CURRENT.get() is self:
            _CURRENT.set(self._outer)
        self._outer = None
        with suppress(ValueError):
            _OPEN.remove(self)

    def _kept(self, given: Advice) -> Advice:
        self.advice.append(given)
        return given


_CURRENT: ContextVar[Run | None] = ContextVar("hark_run", default=None)
_OPEN: list[Run] = []


def possible_runs() -> list[Run]:
    """The run of this context. In a plain thread, which inherits none: those that other threads have open."""
    if run := _CURRENT.get():
        return [run]
    runs = list(_OPEN)
    return [] if any(run._thread == threading.get_ident() for run in runs) else runs


def _arguments(arguments: object) -> dict[str, Any]:
    read = plain({} if arguments is None else arguments)
    return read if isinstance(read, dict) else {"input": read}
