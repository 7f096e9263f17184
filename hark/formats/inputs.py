"""Makes what a caller sent safe to keep: redacted, cleaned and bounded."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from hark.domain import limits
from hark.domain.errors import BadInput
from hark.domain.runs import Call, Origin, Result, Scope, Setting, Start
from hark.domain.values import digest
from hark.redaction import clean, redact, redact_value, shorten


def exact_name(field: str, name: str) -> str:
    """A name that is compared exactly is refused when it cannot be kept as it is, and never altered."""
    if not name.strip() or len(name) > limits.NAME_CHARACTERS:
        raise BadInput(f"{field} must have 1 to {limits.NAME_CHARACTERS} characters.")
    if clean(name) != name:
        raise BadInput(f"{field} holds a control character or a lone surrogate. Remove it.")
    if redact(name) != name:
        raise BadInput(f"{field} seems to hold a password or a token. Leave that out of the name.")
    return name


@lru_cache(maxsize=4_096)
def safe_scope(scope: Scope) -> Scope:
    exact_name("scope.skill", scope.skill)
    exact_name("scope.workflow", scope.workflow)
    exact_name("scope.environment", scope.environment)
    return scope


def safe_task(task: str) -> str:
    if len(task) > limits.TASK_CHARACTERS:
        raise BadInput(f"task has {len(task):,} characters. Shorten it to {limits.TASK_CHARACTERS:,}.")
    safe = redact(task)
    if not safe.strip():
        raise BadInput("task is empty. Say what the run is to do.")
    return safe


def safe_text(text: str, limit: int = limits.SUMMARY_CHARACTERS) -> str:
    return shorten(redact(text), limit)


def safe_label(text: str) -> str:
    """An id or a revision, which matters only for equality: kept if it can be, else as its digest."""
    keepable = len(text) <= limits.NAME_CHARACTERS and redact(text) == text
    return text if keepable else "sha256:" + digest(text)


def safe_origin(origin: Origin) -> Origin:
    machine, user, conversation = map(_optional_label, (origin.machine, origin.user, origin.conversation))
    return Origin(machine, user, origin.parent_run_id, conversation)


def safe_aliases(scope: Scope, aliases: Sequence[Scope]) -> list[Scope]:
    return [safe_scope(alias) for alias in dict.fromkeys(aliases) if alias != scope]


def safe_start(start: Start) -> Start:
    revision, skill_digest = (label and safe_label(label) for label in vars(start.setting).values())
    return replace(
        start,
        scope=safe_scope(start.scope),
        task=safe_task(start.task),
        setting=Setting(revision, skill_digest),
        origin=safe_origin(start.origin),
        aliases=safe_aliases(start.scope, start.aliases),
    )


def _optional_label(text: str | None) -> str | None:
    return safe_label(text) if text else None


def safe_call(call: Call) -> Call:
    tool = redact(call.tool)[: limits.NAME_CHARACTERS]
    if not tool.strip():
        raise BadInput("tool is empty. Name the tool that was called.")
    cwd = call.cwd and safe_text(call.cwd, limits.ARGUMENT_CHARACTERS)
    return Call(tool, redact_value(dict(call.arguments), limits.ARGUMENT_CHARACTERS), cwd)


def safe_result(result: Result, output_limit: int = limits.OUTPUT_CHARACTERS) -> Result:
    code = result.error_code and redact(result.error_code)[: limits.NAME_CHARACTERS]
    return replace(result, output=safe_text(result.output, output_limit), error_code=code)
