"""Picks the one line of a failed step's output that says what went wrong."""

import json
import re

from hark.learning.calls.arguments import leaves
from hark.learning.kinds import kind_of_line

_N = r"(?:\d+|<n>)"
# The code at hand is not right yet: its tests fail, or it does not compile.
UNFINISHED_WORK = (
    r"(?<![\w.])(?:[1-9]\d*|<n>) (?:tests? )?(?:failed|failing|failures?)(?:,| in |$| ?=| \()|^FAILED \("
    rf"|{_N} problems? \(|^Found {_N} errors?\b"
    r"|^(?:--- )?FAIL\b|\b[Tt]ests? (?:finished|result: FAILED|failed)|^AssertionError\b|^FAILED \S+::"
    r"|\bTests run: .{1,40}(?:Failures|Errors): (?:[1-9]|<n>)"
    r"|\bThere (?:are|were) (?:test failures|failing tests)"
    r"|\berror(?:\[E\d+\]| [TC]S\d+)|^error: could not compile|\bcannot find symbol"
    rf"|\.\w{{1,5}}:{_N}(?::{_N})?: error:|\.go:{_N}:{_N}: (?!no required|missing|cannot find)"
)
_LONGEST = 400
_LINES_AT_EACH_END = 40
_EXCEPTION = r"(?:E +)?[\w.]*(?:Error|Exception|Exit|Interrupt|NotExist|Configured)(?::|$)"
_DIAGNOSTIC = r"(?i)\S{1,200}(?: line \d+)?: |.{0,30}\b(?:error|fatal|err!|failed)"
_NOISE = (
    r"(?i)exit code:? -?\d+$|\W*$|(?:\w*warning|hint|note|detail|context|line \d+):|at \S.*\d\)?$"
    r"|.*SQL compilation error:(?: error line \d+ at position \d+)?$"
)
_TAGS = r"</?(?:tool_use_error|error|output|stderr|stdout)>"
_CLAUSE_END = r"(?<=[\w'\"`)])(?:[.!] +(?=[A-Z<\[(])|; | -- (?!')|\.$)"


def lines_of(output: str) -> list[str]:
    """The lines at each end that say something."""
    lines = re.sub(_TAGS, "", _json_message(output) or output).strip().split("\n")
    if len(lines) > 2 * _LINES_AT_EACH_END:
        lines = lines[:_LINES_AT_EACH_END] + lines[-_LINES_AT_EACH_END:]
    tidy = (" ".join(line[:_LONGEST].split()).strip("= ") for line in lines)
    return [line for line in tidy if not re.match(_NOISE, line)]


def clauses_of(line: str) -> list[str]:
    return [clause for clause in re.split(_CLAUSE_END, line) if clause] or [line]


def error_line(lines: list[str], *, from_program: bool) -> str:
    """Only its first telling clause: what follows is advice, or somebody's instructions."""
    clauses = clauses_of(_telling_line(lines, from_program))
    if len(clauses) == 1 or re.search(UNFINISHED_WORK, clauses[0]):
        return clauses[0]
    return next((clause for clause in clauses[:4] if kind_of_line(clause)), clauses[0])


def _telling_line(lines: list[str], from_program: bool) -> str:
    """A tool leads with its error. A program prints as it goes, and ends with it."""
    if summary := next((line for line in reversed(lines[-6:]) if re.search(UNFINISHED_WORK, line)), None):
        return summary
    has_traceback = any(line.startswith(("Traceback (", 'File "', "E ")) for line in lines)
    exceptions = (line for line in reversed(lines) if has_traceback and re.match(_EXCEPTION, line))
    if exception := next(exceptions, None):
        return exception
    causes = (line for line in reversed(lines) if line.startswith("Caused by: ") and kind_of_line(line))
    if (cause := next(causes, None)) and not kind_of_line(lines[0]):
        return cause.removeprefix("Caused by: ")
    diagnostics = [line for line in lines if re.match(_DIAGNOSTIC, line)]
    if from_program:
        likely = (diagnostics[:-9:-1] or lines[:-4:-1]) + lines[:1]
    else:
        leads = diagnostics[:1] == lines[:1] and not "".join(lines[:1]).endswith(":")
        likely = lines[: 1 if leads else 8] + diagnostics[:5]
    return next((line for line in likely if kind_of_line(line)), likely[0] if likely else "")


def _json_message(output: str) -> str | None:
    """The message of an error that came as JSON, after a short preamble at most."""
    start = re.match(r"[^\n{\[]{0,80}?(?:^|: )(?=\{\s*\"|\[\s*\{)", output)
    if not start:
        return None
    try:
        found = list(leaves({"": json.loads(output[start.end() :])}))
    except (ValueError, RecursionError):
        return None
    for names in (
        ("message", "msg", "stderr"),
        ("error", "errors", "errormessages", "detail", "text", "output"),
    ):
        for leaf in found:
            if leaf.name.lower() in names and isinstance(leaf.value, str) and leaf.value.strip():
                places = [str(other.value) for other in found if other.name in ("path", "loc")][:3]
                codes = [str(other.value) for other in found if other.name in ("status", "code")][:1]
                preamble = " ".join([start[0].strip(), *codes, *places]).strip()
                return f"{preamble}: {leaf.value}" if preamble else leaf.value
    return None
