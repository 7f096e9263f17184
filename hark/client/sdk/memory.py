"""The memory of one scope."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args
from uuid import UUID, uuid4

from hark.client.destination import Destination
from hark.client.outbox import timeout_setting
from hark.client.sdk.link import Link
from hark.client.sdk.runs import Folder, OnWarning, Run
from hark.domain.errors import BadInput
from hark.formats.sanitize import (
    memory_id_of,
    present,
    sanitized_label,
    sanitized_name,
    sanitized_task,
    sanitized_text,
)
from hark.redaction import redact

AnyTool = TypeVar("AnyTool")

_NOTE_CHARACTERS = 2_000
_DESCRIPTION_CHARACTERS = 1_000


class Memory:
    """Make one and share it among threads and tasks. Making it touches neither the network nor the disk.

    Lessons hold within a scope: the agent's `skill`, its `workflow`, and the `environment` that its tools act
    on. `url` and `key` default to HARK_URL and HARK_API_KEY; without a URL the local server is used.
    `timeout` is the most seconds that Hark may add before a call, and again after it. Without `contents`,
    the text of files and the output of successful calls are not sent. What only one `machine` lacks, such
    as a program, is said to that machine alone.
    """

    def __init__(
        self,
        skill: str,
        workflow: str = "default",
        environment: str = "default",
        *,
        url: str | None = None,
        key: str | None = None,
        on_warning: OnWarning = "advise",
        timeout: float | None = None,
        contents: bool = True,
        machine: str | None = None,
    ) -> None:
        names = {"skill": skill, "workflow": workflow, "environment": environment}
        for field, name in names.items():
            if not isinstance(name, str) or not name.strip():
                raise BadInput(f'{field} should be a name, such as "support" or "staging".')
        if timeout is not None and not 0 < timeout <= 3600:
            raise BadInput("timeout should be a number of seconds, above 0 and up to 3,600.")
        self.scope: Mapping[str, str] = {field: sanitized_name(name) for field, name in names.items()}
        self._on_warning = _checked(on_warning)
        self._contents = contents
        self._machine = machine
        self._link = Link(Destination(url, key), timeout or timeout_setting())

    def run(
        self,
        task: str,
        *,
        revision: str | None = None,
        on_warning: OnWarning | None = None,
        user: str | None = None,
        machine: str | None = None,
        cwd: Folder = None,
        conversation: str | None = None,
        parent_run_id: str | UUID | None = None,
    ) -> Run:
        """`revision` is the environment's. A new one makes its dead ends due for another try.

        What the run does for a `user` is shown to that user alone. Runs of one `conversation` are told each
        thing once, so name it only if earlier briefs stay in the model's context.
        """
        start = present(
            **self._about(task, user, machine),
            revision=_label(revision or None),
            conversation=_label(conversation),
            parent_run_id=None if parent_run_id is None else _run_id(parent_run_id),
        )
        return Run(self._link, start, _checked(on_warning or self._on_warning), self._contents, cwd)

    def recall(self, task: str, *, user: str | None = None) -> str:
        """The brief that a run would get. Records nothing."""
        self._link.connect()
        with self._link.guarded():
            recalled = self._link.outbox.ask("/v1/recall", self._about(task, user), "brief")
            if recalled and isinstance(recalled["brief"], str):
                return recalled["brief"]
        return ""

    def best_tools(self, task: str, tools: Iterable[AnyTool], limit: int = 3) -> list[AnyTool]:
        """The best of these for the task, best first. All of them when Hark is away, so that none is missed.

        A tool is a function, or an object or a dict with a `name` and a `description`.
        """
        offered = list(tools)
        if type(limit) is not int or limit < 1:
            raise BadInput("limit should be a whole number, 1 or more.")
        if not offered:
            return []
        described = [_described(tool) for tool in offered]
        self._link.connect()
        with self._link.guarded():
            by_name = {entry["name"]: tool for entry, tool in zip(described, offered, strict=True)}
            body = {
                "scope": self.scope,
                "task": sanitized_task(str(task)),
                "tools": described,
                "limit": min(limit, len(offered)),
            }
            # The first time, every description is embedded.
            if ranked := self._link.outbox.ask("/v1/tools/best", body, "tools", may_be_slow=True):
                return [by_name[entry["name"]] for entry in ranked["tools"]] or offered
        return offered

    def note(self, text: str, *, author: str = "agent") -> str:
        """Add a statement that later briefs quote as its author's, never as evidence. Gives its id."""
        if not (stated := sanitized_text(str(text), _NOTE_CHARACTERS).strip()):
            raise BadInput("The note is empty. Say what later runs should know.")
        note_id = str(uuid4())
        self._link.connect()
        with self._link.guarded():
            body = {"id": note_id, "scope": self.scope, "text": stated, "author": sanitized_name(author)}
            self._link.send(note_id, "note", body)
        return note_id

    def invalidate(self, memory_id: str, reason: str) -> None:
        """Take a memory of any kind out of use. Raises a `HarkError` if it fails."""
        self._destination().request(
            "POST", f"/v1/memories/{memory_id_of(memory_id)}/invalidate", {"reason": redact(reason)}
        )

    def hold_out(self, share: float) -> None:
        """Give no memory to this share of runs, for `hark impact`. Raises a `HarkError` if it fails."""
        self._destination().request("POST", "/v1/holdout", {"scope": self.scope, "share": share})

    def flush(self, timeout: float = 10) -> bool:
        """Deliver what waits in the spool, before a container is thrown away. True if nothing is left."""
        return self._link.flush(timeout)

    def _about(self, task: str, user: str | None, machine: str | None = None) -> dict[str, Any]:
        machine = _label(machine or self._machine)
        return present(scope=self.scope, task=sanitized_task(str(task)), user=_label(user), machine=machine)

    def _destination(self) -> Destination:
        self._link.connect()
        return self._link.outbox.destination


def _label(value: object) -> str | None:
    return None if value in (None, "") else sanitized_label(str(value))


def _run_id(value: object) -> str:
    try:
        return str(UUID(str(value)))
    except ValueError:
        raise BadInput("parent_run_id should be the `id` of another run.") from None


def _checked(on_warning: OnWarning) -> OnWarning:
    if on_warning not in get_args(OnWarning):
        raise BadInput(f'on_warning is {on_warning!r}. Use "advise" or "block".')
    return on_warning


def _described(tool: Any) -> dict[str, str]:
    if isinstance(tool, Mapping):
        fields = tool.get("function", tool)  # OpenAI nests them
        name, description = fields.get("name"), fields.get("description")
    else:
        recorded_as = getattr(getattr(tool, "_hark_tool", tool), "name", None)
        name = recorded_as or getattr(tool, "__name__", None)
        description = getattr(tool, "description", None) or inspect.getdoc(tool)
    if not isinstance(name, str):
        raise BadInput(f"A {type(tool).__name__} has no name. Pass functions, or things with a `name`.")
    return {
        "name": sanitized_name(name),
        "description": redact(str(description or ""))[:_DESCRIPTION_CHARACTERS],
    }
