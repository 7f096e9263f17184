"""Makes request bodies that are redacted and within every limit of the interface. Hooks load this."""

import hashlib
import json

from hark.domain import limits
from hark.formats.printed_errors import line_to_send
from hark.formats.privacy import without_file_contents, without_quoted_contents
from hark.redaction import redact, redact_value, shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

NO_TASK = "(no task recorded)"
# Leaves room for the levels of the request around the arguments.
DEPTH = limits.JSON_DEPTH - 8
_ARGUMENT_BYTES = 400_000
_FOLDER_CHARACTERS = 1_000


def sanitized_text(text: str, limit: int) -> str:
    """A huge text is cut before it is redacted, with a margin, so that no secret is kept by halves."""
    if len(text) <= 4 * limit:
        return shorten(redact(text), limit)
    marker = f"\n[... {len(text)} characters in all ...]\n"
    half = (limit - len(marker)) // 2
    return redact(text[: 2 * limit])[:half] + marker + redact(text[-2 * limit :])[-half:]


def sanitized_name(name: str) -> str:
    """Two long names that differ stay different."""
    name = redact(name)
    if len(name) > limits.NAME_CHARACTERS:
        from hark.domain.values import digest

        return f"{name[: limits.NAME_CHARACTERS - 13]}~{digest(name)[:12]}"
    return name if name.strip() else "unnamed"


def sanitized_task(task: str) -> str:
    return sanitized_text(task, limits.TASK_CHARACTERS).strip() or NO_TASK


def sanitized_label(label: str) -> str:
    """An id or a revision, which matters only for equality."""
    if len(label) <= limits.NAME_CHARACTERS and redact(label) == label:
        return label
    return hashlib.sha256(label.encode(errors="replace")).hexdigest()


def call_body(tool: str, arguments: "Json", *, contents: bool, cwd: object = None) -> "Json":
    """`arguments` are JSON values. Without `contents`, the text of files is withheld."""
    if not contents:
        arguments = without_file_contents(tool, _cut(arguments, DEPTH, strings=False))
    fitted = redact_value(_cut(arguments, DEPTH, strings=True), limits.ARGUMENT_CHARACTERS)
    if len(text := json.dumps(fitted)) > _ARGUMENT_BYTES:
        fitted = {"input": shorten(text, limits.ARGUMENT_CHARACTERS)}
    folder = sanitized_text(cwd, _FOLDER_CHARACTERS) if cwd and isinstance(cwd, str) else None
    return present(tool=sanitized_name(tool), arguments=fitted, cwd=folder)


def step_body(
    step_id: str, tool: str, arguments: "Json", ok: bool, output: object, *, contents: bool, **details: object
) -> "Json":
    """Without `contents`, a call that worked keeps only the error line that it printed, if any.

    `details` are `cwd`, `unknown`, `error_code`, `exit_code`, `duration_ms` and `dollars`. A senseless one is
    left out.
    """
    text = _spelled(output)
    if text and ok and not contents:
        text = line_to_send(arguments, text)
    if text and not contents:
        text = without_quoted_contents(tool, _cut(arguments, DEPTH, strings=False), text)
    code, exit_code = details.get("error_code"), details.get("exit_code")
    return present(
        **call_body(tool, arguments, contents=contents, cwd=details.get("cwd")),
        id=sanitized_label(step_id),
        ok=ok,
        unknown=True if details.get("unknown") else None,
        output=sanitized_text(text, limits.OUTPUT_CHARACTERS),
        error_code=None if code in (None, "") else sanitized_name(str(code)),
        exit_code=exit_code if type(exit_code) is int and abs(exit_code) < 2**31 else None,
        duration_ms=amount(details.get("duration_ms")),
        dollars=amount(details.get("dollars")),
    )


def amount(value: "Any") -> float | None:
    try:
        return float(value) if 0 <= float(value) <= 1e9 else None
    except (TypeError, ValueError, OverflowError):
        return None


def present(**fields: object) -> "Json":
    return {name: value for name, value in fields.items() if value is not None}


def _spelled(output: object) -> str:
    if output is None or isinstance(output, str):
        return output or ""
    # Redacted as a structure, in which a field's name gives its secret away.
    return json.dumps(redact_value(_cut(output, DEPTH, strings=True)), ensure_ascii=False)


def _cut(value: "Any", depth: int, *, strings: bool) -> "Any":
    if isinstance(value, str):
        is_huge = strings and len(value) > 4 * limits.ARGUMENT_CHARACTERS
        return sanitized_text(value, limits.ARGUMENT_CHARACTERS) if is_huge else value
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        return "[nested too deeply]"
    if isinstance(value, list):
        return [_cut(item, depth - 1, strings=strings) for item in value]
    return {name: _cut(item, depth - 1, strings=strings) for name, item in value.items()}


def memory_id_of(text: object) -> str:
    """Safe in a path."""
    from uuid import UUID

    from hark.domain.errors import BadInput

    try:
        return str(UUID(str(text)))
    except ValueError:
        raise BadInput("The id of a memory is a UUID.") from None
