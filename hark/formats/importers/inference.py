"""Reads failure from a tool's output, for formats that have no error flag.

A false failure can teach a false lesson, so only an output that announces itself as an error counts. One
that merely mentions an error, as a log, a search or a source file does, is a success.
"""

import re
from dataclasses import replace

from hark.domain.runs import Result
from hark.domain.values import JsonObject
from hark.formats.importers.values import exit_code_of, name_in, object_in, structure_in, text_of
from hark.formats.printed_errors import went_to_background
from hark.formats.privacy import CLAUDE_CODE_CANCELLED

# How harnesses state an exit code, above the command's own output.
_EXIT_HEADER = re.compile(
    r"\A(?:(?:Chunk ID|Wall time): [^\n]{0,80}\n){0,2}"
    r"(?:exit[ _]code:? ?|process exited with code |<returncode>|command failed with exit code )"
    r"(-?\d{1,4})\b",
    re.IGNORECASE,
)
_EXIT_FOOTER = re.compile(r"\[(?:The c|C)ommand (?:finished|completed) with exit code (-?\d{1,4})\.?\]\Z")
_ERROR_OPENING = re.compile(
    r"""(?: (?i:error|fatal|exception) (?:\ ?[(\[]?\w{0,8}\d[)\]]?(?:\ \(\w{1,8}\))?)? :\ ?+
            (?!(?i:none|null|false|0|no\ errors?)\.?\s*$)\s*\S
      | (?i:error\ (?:executing|calling|invoking|running|while|occurred)\b|an\ error\ occurred\b)
      | (?:\w{1,40}\.){0,6}[A-Z]\w{0,60}(?:Error|Exception)(?::\ |\(['"])
      | Traceback\ \(most\ recent\ call\ last\):
      | <tool_use_error> | MCP\ error\ -?\d | Failed\ to\ [a-z] | (?i:permission|access)\ denied\b
      | (?:/usr)?(?:/bin/)?(?:ba|z|da)?sh:\ [^\n]{0,200}(?:not\ found|Permission\ denied|No\ such\ file)
    )""",
    re.VERBOSE,
)
EXIT_FIELDS = ("exit_code", "exitCode", "returncode", "return_code")
# An object with other fields is a record about an error, such as a job's status, and not the tool's own.
_ERROR_FIELDS = {"error", "errors", "message", "code", "status", "status_code", "type", "detail", "details"}


def inferred_result(output: str) -> Result:
    text = output.strip()
    structure = structure_in(text)
    if isinstance(structure, dict):
        return _from_object(structure, output)
    exit_code = _stated_exit_code(text)
    if exit_code is not None:
        return Result(exit_code == 0, output, exit_code=exit_code, inferred=True)
    return Result(not _ERROR_OPENING.match(output.lstrip("\r\n")[:500]), output, inferred=True)


def flagged_result(ok: bool, output: str) -> Result:
    """The source says whether the call worked; the text may still hold a failure's exit code."""
    return Result(ok, output, exit_code=None if ok else _stated_exit_code(output.strip()))


def with_unknown_outcome(result: Result) -> Result:
    """A call that was cancelled or went to the background has neither worked nor failed."""
    opening = result.output[:200].removeprefix("<tool_use_error>")
    is_unknown = went_to_background(opening) if result.ok else opening.startswith(CLAUDE_CODE_CANCELLED)
    return replace(result, unknown=True) if is_unknown else result


def _stated_exit_code(text: str) -> int | None:
    match = _EXIT_HEADER.match(text) or _EXIT_FOOTER.search(text[-80:])
    return int(match[1]) if match else None


def _from_object(fields: JsonObject, output: str) -> Result:
    holder = {**object_in(fields.get("metadata")), **fields}
    exit_code = exit_code_of(name_in(holder, *EXIT_FIELDS))
    streams = [text_of(fields[name]) for name in ("output", "stdout", "stderr") if name in fields]
    if exit_code is not None and streams:
        return Result(exit_code == 0, "\n".join(filter(None, streams)), exit_code=exit_code, inferred=True)
    flag = fields.get("isError", fields.get("is_error"))
    if isinstance(flag, bool):
        return Result(not flag, text_of(fields.get("content")) or output, inferred=True)
    error = fields.get("error") or fields.get("errors")
    refused = fields.get("success") is False or fields.get("ok") is False
    only_error = fields.keys() <= _ERROR_FIELDS and bool(error or fields.get("status") == "error")
    if not (refused or only_error):
        return Result(True, output, inferred=True)
    return Result(False, output, error_code=name_in({**fields, **object_in(error)}, "code"), inferred=True)
