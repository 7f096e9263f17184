"""What Claude Code's events mean for a run. No answer is "allow", which would skip a permission prompt."""

import os
import re

from hark.client.destination import Destination
from hark.client.hooks.records import Health, Session
from hark.client.outbox import Outbox, timeout_setting
from hark.domain import limits
from hark.formats import advice, privacy
from hark.formats.sanitize import (
    call_body,
    present,
    sanitized_name,
    sanitized_task,
    sanitized_text,
    step_body,
)
from hark.redaction import clean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

_INSIST = (
    "If you have reason to expect it to work now, make the same call again: it will not be stopped twice."
)
# How long an event may spend on what earlier ones left in the spool. At a stop, nobody is waiting.
_CATCH_UP_SECONDS = {"UserPromptSubmit": 0.5, "PostToolUse": 0.2, "PostToolUseFailure": 0.2, "Stop": 1.0}
# Claude Code gives this event 1.5 s.
_SESSION_END_SECONDS = 1.0


class Options:
    block = False
    contents = False
    environment = ""


class Hook:
    def __init__(self, event: "Json", options: Options, health: Health) -> None:
        self._event, self._options, self._health = event, options, health
        self._name = self._text("hook_event_name")
        self._session = Session(self._text("session_id"))
        self._troubled = False
        timeout = timeout_setting()
        if self._name == "SessionEnd":
            timeout = min(timeout, _SESSION_END_SECONDS)
        self._outbox = Outbox(Destination(), timeout, self._on_trouble)
        # A slow server may delay a turn's beginning and end, but not each of its calls.
        if "ToolUse" in self._name:
            self._outbox.resting_until = health.resting_until(self._outbox.destination.name)

    def answer(self) -> "Json | None":
        handle = {
            "SessionStart": self._on_session_start,
            "UserPromptSubmit": self._on_prompt,
            "PreToolUse": self._before_call,
            "PostToolUse": self._after_call,
            "PostToolUseFailure": self._after_call,
            "Stop": self._on_stop,
            "SessionEnd": self._finish_current,
        }.get(self._name)
        if handle is None:
            return None
        answer = handle()
        if self._name in _CATCH_UP_SECONDS and not self._troubled:
            self._outbox.catch_up(_CATCH_UP_SECONDS[self._name])
        if self._outbox.delivered:
            self._health.note_recorded()
            if not self._troubled:
                self._health.forget_trouble()
        return answer

    def _on_session_start(self) -> None:
        """After a reboot, this has the local server up by the time that the first prompt is typed."""
        from hark.client.launching import revive_server

        self._session.forget_old_sessions()
        if not self._outbox.destination.url:
            revive_server(self._outbox.destination.home)

    def _on_prompt(self) -> "Json | None":
        prompt_id = self._text("prompt_id")
        run_id = privacy.claude_code_run_id(self._text("session_id"), prompt_id or os.urandom(16).hex())
        # An interrupted turn has no stop.
        if (previous := self._session.current()[0]) != run_id:
            self._finish(previous)
        task = privacy.claude_code_task(self._text("prompt"))
        opening = self._start(run_id, task, named=bool(prompt_id))
        brief = opening["brief"] if opening and isinstance(opening["brief"], str) else ""
        return {"additionalContext": brief[: 2 * limits.BRIEF_CHARACTERS]} if brief else None

    def _before_call(self) -> "Json | None":
        run_id = self._run_id()
        call = call_body(self._text("tool_name"), self._arguments(), contents=self._options.contents)
        verdict = self._outbox.ask(f"/v1/runs/{run_id}/check", call, "verdict", run_id)
        if not verdict or verdict["verdict"] != "avoid":
            return None
        lesson = verdict["lesson"]
        text = advice.warning_text(lesson)
        # A subagent has not read what another was told.
        if not self._session.mark("told", run_id, self._text("agent_id"), lesson["id"]):
            return None
        if self._options.block and lesson.get("sure") is True:
            return {"permissionDecision": "deny", "permissionDecisionReason": f"{text}\n{_INSIST}"}
        return {"additionalContext": text}

    def _after_call(self) -> "Json | None":
        ok = self._name == "PostToolUse"
        error = self._text("error").removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
        if self._event.get("is_interrupt") is True or error.startswith(privacy.CLAUDE_CODE_CANCELLED):
            return None
        exited = re.match(r"Exit code (-?\d{1,4})\b", error) if error else None
        step = step_body(
            self._text("tool_use_id") or os.urandom(16).hex(),
            self._text("tool_name"),
            self._arguments(),
            ok,
            self._event.get("tool_response") if ok else error,
            contents=self._options.contents,
            exit_code=exited and int(exited[1]),
            duration_ms=self._event.get("duration_ms"),
        )
        recorded = self._outbox.send(self._run_id(), "step", step)
        recovery = recorded and recorded.get("recovery")
        return {"additionalContext": advice.recovery_text(recovery)} if recovery else None

    def _on_stop(self) -> None:
        tasks = self._event.get("background_tasks")
        # A subagent that is still at work gets advice only while its run is open.
        delegated = isinstance(tasks, list) and any(
            isinstance(task, dict) and task.get("agent_type") and task.get("status") == "running"
            for task in tasks
        )
        if not delegated and not self._text("agent_id"):
            self._finish_current()

    def _finish_current(self) -> None:
        self._finish(self._session.current()[0])

    def _finish(self, run_id: str) -> None:
        if not run_id or self._session.has("finished", run_id):
            return
        # The last message often quotes files. A stop does not say whether the task was done.
        summary = self._text("last_assistant_message") if self._options.contents else ""
        body = present(outcome="unknown", summary=sanitized_text(summary, limits.SUMMARY_CHARACTERS) or None)
        self._outbox.send(run_id, "finish", body)
        self._session.mark("finished", run_id)

    def _run_id(self) -> str:
        """The run of this event's prompt, which is started here if the hooks did not see the prompt."""
        current, named = self._session.current()
        prompt_id = self._text("prompt_id")
        if current and not (prompt_id and named):
            return current
        run_id = privacy.claude_code_run_id(self._text("session_id"), prompt_id)
        if run_id != current and not self._session.has("started", run_id):
            self._finish(current)
            self._start(run_id, "", named=True)
        return run_id

    def _start(self, run_id: str, task: str, *, named: bool) -> "Json | None":
        from hark.client.hooks.revision import revision_of

        cwd = clean(self._text("cwd")) or os.getcwd()  # noqa: PTH109
        scope = {
            "skill": privacy.CLAUDE_CODE_SKILL,
            "workflow": privacy.CLAUDE_CODE_WORKFLOW,
            "environment": sanitized_name(self._options.environment or privacy.repository_environment(cwd)),
        }
        revision = revision_of(privacy.repository_root(cwd))
        body = {"id": run_id, "scope": scope, "task": sanitized_task(task), "revision": revision}
        opening = self._outbox.send(run_id, "start", body)
        self._session.set_current(run_id, named)
        self._session.mark("started", run_id)
        return opening

    def _on_trouble(self, error: Exception) -> None:
        self._troubled = True
        self._health.note_trouble(error, self._outbox.destination.name, self._outbox.resting_until)

    def _arguments(self) -> "Json":
        given = self._event.get("tool_input")
        return given if isinstance(given, dict) else {} if given is None else {"input": given}

    def _text(self, field: str) -> str:
        value = self._event.get(field)
        return value if isinstance(value, str) else ""
