"""A run of somebody's own agent."""

import json
import os
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, Self, TypeVar, get_args
from uuid import uuid4

from hark.client.sdk.link import Link, off_the_loop
from hark.client.sdk.values import is_failure, plain
from hark.domain import limits
from hark.domain.errors import BadInput, HarkError
from hark.formats import advice
from hark.formats.repositories import relative_cwd, repository_root
from hark.formats.sanitize import amount, call_body, present, sanitized_text, step_body
from hark.formats.terms import terms_seen

Outcome = Literal["succeeded", "failed", "unknown"]
OnWarning = Literal["advise", "block"]
Function = TypeVar("Function", bound=Callable[..., Any])
Folder = str | os.PathLike[str] | None

REMEMBER_TOOL = "hark_remember"
_HOW_TO_ANSWER = f"Answer with the {REMEMBER_TOOL} tool, if you have it."
_KEPT_OUTPUTS = 200
_KEPT_CHARACTERS = 50_000


@dataclass(frozen=True)
class Advice:
    """What Hark has to say about a call. `text` is all of it, worded for a model.

    A `warning` comes before a call and a `recovery` after a failure. A `reminder` is know-how that bears on
    the call, and an `ask` a request to say what was learned: these two have no `lesson_id`.
    """

    kind: Literal["warning", "recovery", "reminder", "ask"]
    lesson_id: str
    text: str
    # What worked, each `{"tool", "arguments"}`.
    calls: list[dict[str, Any]] = field(default_factory=list)
    # The run blocks on warnings, and this one is of a dead end and not of a passing fault.
    blocks: bool = False

    def __str__(self) -> str:
        return self.text


class DeadEnd(HarkError):
    """Raised in place of a call that Hark warned against, when warnings block."""

    code = "dead_end"
    advice: Advice


class Run:
    """Made by `Memory.run`, and entered with `with` or `async with`. Hark's trouble never raises from it."""

    def __init__(
        self, link: Link, start: dict[str, Any], on_warning: OnWarning, contents: bool, cwd: Folder = None
    ) -> None:
        self.id = str(uuid4())
        # For the agent's prompt. Empty when memory has nothing to say, or is away.
        self.brief = ""
        # The know-how in the brief, each `{"id", "text"}`.
        self.recipes: list[dict[str, str]] = []
        self.facts: list[dict[str, str]] = []
        self.held_out = False
        # Where calls work unless they name a folder of their own.
        self.cwd = cwd
        self.on_warning = on_warning
        # Every warning and recovery so far.
        self.advice: list[Advice] = []
        self.summary: str | None = None
        self.dollars: float | None = None
        self._outcome: Outcome | None = None
        self._link, self._start, self._contents = link, start, contents
        self._thread: int | None = None
        self._outer: Run | None = None
        # The latest outputs, whole, which show whether a fact is backed.
        self._outputs: deque[str] = deque(maxlen=_KEPT_OUTPUTS)
        self._unread: deque[str] = deque()
        # The tools that a framework's integration records, and `hark.tool` therefore does not.
        self._watched_tools: set[str] = set()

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

    def check(
        self, tool: str, arguments: Mapping[str, object] | None = None, *, cwd: Folder = None
    ) -> Advice | None:
        """Ask before a call. What to do about a warning is the caller's to decide."""
        with self._link.guarded():
            given = _arguments(arguments)
            call = call_body(str(tool), given, contents=self._contents, cwd=self._folder(cwd, given))
            verdict = self._link.outbox.ask(f"/v1/runs/{self.id}/check", call, "verdict", self.id)
            if verdict and verdict["verdict"] == "avoid":
                lesson = verdict["lesson"]
                blocks = self.on_warning == "block" and not lesson.get("passing")
                text = advice.warning_text(lesson)
                return self._kept(Advice("warning", lesson["id"], text, lesson["instead"], blocks))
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
        cwd: Folder = None,
        unknown: bool = False,
    ) -> Advice | None:
        """Report a call that was made. `unknown`: it was cancelled, or nobody knows how it ended.

        A failure comes back with its recovery if one is known, also when only its output shows it.
        """
        with self._link.guarded():
            given, result = _arguments(arguments), plain(output)
            text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
            self._outputs.append(text[:_KEPT_CHARACTERS])
            step = step_body(
                uuid4().hex,
                str(tool),
                given,
                bool(ok),
                result,
                contents=self._contents,
                error_code=error_code,
                exit_code=exit_code,
                duration_ms=duration_ms,
                dollars=dollars,
                cwd=self._folder(cwd, given),
                unknown=unknown,
            )
            recorded = self._link.send(self.id, "step", step) or {}
            text = advice.step_text(recorded, _HOW_TO_ANSWER)
            if found := recorded.get("recovery"):
                return self._kept(Advice("recovery", found["lesson_id"], text, found["calls"]))
            if text:
                return Advice("ask" if recorded.get("ask") else "reminder", "", text)
        return None

    def learned(self, text: str, *, replaces: str | None = None) -> list[dict[str, str]]:
        """State what later runs should know. `replaces` is the id of a fact that no longer holds.

        Gives the facts, each `{"id", "text", "state"}`; none while the text waits in the spool.
        """
        if not (stated := sanitized_text(str(text), limits.SUMMARY_CHARACTERS).strip()):
            raise BadInput("The fact is empty. Say what later runs should know.")
        with self._link.guarded():
            seen = terms_seen(stated, list(self._outputs))
            body = present(id=str(uuid4()), text=stated, seen=seen, replaces=replaces and str(replaces))
            return list((self._link.send(self.id, "fact", body) or {}).get("facts", ()))
        return []

    def unread(self) -> str:
        """Takes the advice that wrapped tools could not add to their results. Show it to the model."""
        texts = []
        with suppress(IndexError):
            while True:
                texts.append(self._unread.popleft())
        return "\n\n".join(texts)

    async def acheck(
        self, tool: str, arguments: Mapping[str, object] | None = None, *, cwd: Folder = None
    ) -> Advice | None:
        return await off_the_loop(partial(self.check, tool, arguments, cwd=cwd))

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
                self.recipes, self.facts = list(opening.get("recipes", ())), list(opening.get("facts", ()))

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

    def _folder(self, stated: Folder, arguments: Mapping[str, Any]) -> str | None:
        named = stated or next(
            (a for name in ("cwd", "workdir") if isinstance(a := arguments.get(name), str)), ""
        )
        if not (named or self.cwd):
            return None
        folder = Path(self.cwd or "", named)
        if not folder.is_absolute():
            return str(folder)
        return relative_cwd(str(folder), repository_root(os.fspath(self.cwd or os.curdir)))

    def _kept(self, given: Advice) -> Advice:
        self.advice.append(given)
        return given


_CURRENT: ContextVar[Run | None] = ContextVar("hark_run", default=None)
_OPEN: list[Run] = []


def possible_runs(*, in_any_thread: bool = True) -> list[Run]:
    """The run of this context. In a plain thread, which inherits none: those that other threads have open."""
    if run := _CURRENT.get():
        return [run]
    runs = list(_OPEN) if in_any_thread else []
    return [] if any(run._thread == threading.get_ident() for run in runs) else runs


def _arguments(arguments: object) -> dict[str, Any]:
    read = plain({} if arguments is None else arguments)
    return read if isinstance(read, dict) else {"input": read}
