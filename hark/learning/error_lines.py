"""Picks the one line of a failed step's output that says what went wrong."""

import json
import re
from collections.abc import Callable

from hark.learning.calls.arguments import leaves
from hark.learning.causes import Rank, all_causes

_LONGEST = 400
_LINES_AT_EACH_END = 40
_EXCEPTION = r"(?:E +)?[\w.]*(?:Error|Exception|Exit|Interrupt|NotExist|Configured)(?::|$)"
DIAGNOSTIC = r"(?i)\S{1,200}(?: line \d+| )?: |.{0,30}\b(?:error|fatal|err!|failed)"
_NOISE = (
    r"(?i)exit code:? -?\d+$|\+ |At line:\d|.*complete log of this run|\W*$|(?:\w*warning|hint|note"
    r"|detail|context|line \d+):|at \S.*\d\)?$"
    r"|Msg \d+, Level \d+, State \d+(?:, \w+ \w+)*$"
    r"|.*SQL compilation error:(?: error line \d+ at position \d+)?$"
)
# A response's status line and headers, where a JSON body follows.
_HTTP_HEAD = r"^(HTTP(?:/[\d.]+)? [45]\d\d\b[^\r\n:]{0,40}+)(?:\r?\n[\w-]{1,60}: .*+){0,60}+\s*\n(?=[{\[])"
_TAGS = r"</?(?:tool_use_error|error|output|stderr|stdout)>"
_CLAUSE_END = r"(?<=[\w'\"`)])(?:[.!] +(?=[A-Z<\[(])|; | -- (?!'|\w+$)|\.$)"


def lines_of(output: str) -> list[str]:
    """The lines at each end that say something."""
    output = re.sub(r"\x1b\[[\d;]*m", "", output)
    body = re.sub(r"^Exit code \d+\n", "", output)
    body = re.sub(_HTTP_HEAD, r"\1: ", body)
    lines = re.sub(_TAGS, "", _json_message(body) or output).strip().split("\n")
    if len(lines) > 2 * _LINES_AT_EACH_END:
        lines = lines[:_LINES_AT_EACH_END] + lines[-_LINES_AT_EACH_END:]
    tidy = (" ".join(line[:_LONGEST].split()).strip("= ") for line in lines)
    return [line for line in tidy if not re.match(_NOISE, line)]


def clauses_of(line: str) -> list[str]:
    return [clause for clause in re.split(_CLAUSE_END, line) if clause] or [line]


def error_line(lines: list[str], rank_of: Callable[[str], Rank], *, from_program: bool) -> str:
    """Only its first telling clause: what follows is advice, or somebody's instructions."""

    def tells(line: str) -> bool:
        return rank_of(line) < Rank.LAST

    clauses = clauses_of(_telling_line(lines, tells, from_program))
    return next(filter(tells, clauses[:4] if len(clauses) > 1 else ()), clauses[0])


def _telling_line(lines: list[str], tells: Callable[[str], bool], from_program: bool) -> str:
    """A tool leads with its error. A program prints as it goes, and ends with it."""
    causes = all_causes()
    has_traceback = any(line.startswith(("Traceback (", 'File "', "E ")) for line in lines)
    exceptions = [line for line in reversed(lines) if has_traceback and re.match(_EXCEPTION, line)]
    if summary := next(filter(causes["unfinished_work"].is_said_in, reversed(lines[-6:])), None):
        # Tests that could not reach their database, or lacked a variable, say nothing of the code.
        is_outside = exceptions and (
            causes["service_down"].is_said_in(exceptions[0])
            or causes["unset_variable"].subject_in(exceptions[0])
        )
        return exceptions[0] if is_outside else summary
    if exceptions:
        return exceptions[0]
    deepest = (line for line in reversed(lines) if line.startswith("Caused by: ") and tells(line))
    if (cause := next(deepest, None)) and not tells(lines[0]):
        return cause.removeprefix("Caused by: ")
    diagnostics = [line for line in lines if re.match(DIAGNOSTIC, line)]
    if from_program:
        likely = (diagnostics[:-9:-1] or lines[:-4:-1]) + lines[:2]
        # A usage text only follows the complaint.
        likely.sort(key=lambda line: line.lower().startswith("usage:"))
    else:
        leads = diagnostics[:1] == lines[:1] and not "".join(lines[:1]).endswith(":")
        likely = lines[: 1 if leads else 8] + diagnostics[:5]
    return next(filter(tells, likely), likely[0] if likely else "")


def _json_message(output: str) -> str | None:
    """The message of an error that came as JSON, after a short preamble at most."""
    start = re.match(r"[^\n{\[]{0,80}?(?:^|: |(?<=\b[45]\d\d) )(?=\{\s*\"|\[\s*\{)", output)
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
                preamble = " ".join([start[0].strip(": "), *codes, *places]).strip()
                return f"{preamble}: {leaf.value}" if preamble else leaf.value
    return None
