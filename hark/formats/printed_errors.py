"""Finds the error that a call printed although it "worked": behind a pipe, a `;` or `curl -s`.

Clients run this where the output is, and the server runs it on what they send, so a line that it finds is
found again when it stands alone. Hooks load this: keep its imports light.
"""

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

_LONGEST_LINE = 400
_LONGEST_BODY = 4_000
_LINES_AT_EACH_END = 150

# No line can match the patterns below without one of these, and most output has none.
_HINTS = (
    *("error", "err!", "fail", "fatal", "not ", "no ", "denied", "invalid", "unknown", "unrecog", "illegal"),
    *(
        "exception",
        "cannot",
        "can't",
        "unable",
        "http/",
        "http ",
        "usage:",
        "***",
        "panic",
        "refused",
        "missing",
    ),
    *("background", "false", "detail", "message", "must ", "require", "curl: (", "err_", "improperly"),
    *("forbidden", "unauthorized", "bad ", "unavailable", '"status'),
)
_BACKGROUND = r"Command (?:running in|was (?:moved|sent) to the) background"
_COMPLAINT = (
    r"(?i:not found|no such|permission denied|not permitted|cannot |can't |could not|couldn't|unable to"
    r"|invalid |illegal |unknown |unrecognized|missing |is not |not a |does not exist|refused|error\b"
    r"|failed\b|no module named|unbound variable|must be|is required|requires )"
)
# Most telling first: a cause says more than the summary that follows it.
_ERRORS = (
    # The shell itself, or PowerShell.
    r"(?:\S{0,40}/)?(?:-?(?:ba|z|da|k|fi)?sh|\(eval\)|env)(?::\d+)?: .*"
    r"(?:not found|[Pp]ermission denied|[Nn]o such file|syntax error|unbound variable|no matches)"
    r"|.{1,200} is not recognized as (?:an internal|(?:the |a )?name of a cmdlet)",
    # A runtime's last word.
    r"(?:E {2,})?(?:\w{1,40}\.){0,6}(?:[A-Z]\w{0,60})?(?:Error|Exception|ImproperlyConfigured)"
    r"(?: \[\w+\])?: +\S|panic: |thread '.{1,80}' panicked",
    # A program's own diagnostic.
    r"(?:\[[\w:.-]{1,40}\] )?(?:[\w./-]{1,60}:? )?(?:ERROR|FATAL|ERR!|ERR_\w+)\b:? +[^\s=]"
    r"|(?:[\w./-]{1,160} ?: )?(?:[Ee]rror|[Ff]atal)(?: ?[(\[]?\w{0,8}\d[)\]]?)?: +(?!None|null|0\b)\S"
    r"|(?:Parse|Runtime|Binder|Catalog|Parser) [Ee]rror\b|Error (?:from server|response from daemon|parsing)"
    r"|An error occurred \(|npm error |curl: \(\d+\) |make(?:\[\d+\])?: \*\*\* (?!\[)"
    rf"|(?![Ww]arn|note|hint|info|debug|fix|feat|test|docs|chore)[a-z/.][\w./+-]{{0,80}}(?<!\.md)(?<!\.txt)"
    rf"(?<!\.log): (?!warning|line \d+: warning)(?:.{{0,200}}?[: ])?{_COMPLAINT}",
    # A web server's own page.
    r"(?:<(?:head><)?title>)?[45]\d\d (?i:(?:page )?not found|forbidden|unauthorized|bad request|bad gateway"
    r"|method not allowed|service unavailable|internal server error)(?:</title>.*)?$",
    # A compiler's.
    r"[\w./-]{1,200}\.\w{1,5}(?::\d+(?::\d+)?:|\(\d+,\d+\):) (?:fatal )?error\b",
    # A test run's or a task runner's verdict.
    r"(?:--- )?FAIL(?:ED)?(?:$|[:\s])|[= ]*(?:Tests?:? +)?[1-9]\d* (?:tests? )?(?:fail(?:ed|ing)?|errors?)"
    r"(?:,| in |$| \||\.$)|Found [1-9]\d* errors?\b|make(?:\[\d+\])?: \*\*\* |test result: FAILED"
    r"|(?:\[\w+\] )?BUILD FAIL(?:ED|URE)\b|\[ERROR\] Failed to execute goal",
)
_HTTP_STATUS = r"HTTP(?:/[\d.]+)? ([1-5]\d\d)\b"
# Tests print errors on purpose. A verdict that they passed outweighs what came before it.
_PASSED = (
    r"[= ]*(?:\d+ passed(?!.*\b(?:failed|errors?)\b)|0 fail$|OK$|PASS$|ok\s+\S+\s+[\d(]|Tests?:? +\d+ passed)"
)
_ERROR_FIELDS = frozenset(
    {"error", "errors", "message", "msg", "code", "status", "status_code", "statusCode", "type", "title"}
    | {"detail", "details", "hint", "reason", "ok", "success", "error_description", "documentation_url"}
    | {"request_id", "requestId", "path", "timestamp", "instance", "error_code", "docs"}
)
_VIEWERS = frozenset(
    {
        "cat",
        "head",
        "tail",
        "less",
        "nl",
        "grep",
        "egrep",
        "rg",
        "ag",
        "sed",
        "awk",
        "cut",
        "sort",
        "uniq",
        "wc",
    }
    | {"ls", "find", "tree", "cd", "echo", "printf", "diff", "pwd", "true", "tr", "xargs", "bat"}
)
_SAY_NOTHING = ("cd", "echo", "true")
_HISTORY = (
    r"git (?:-C \S+ |--no-pager )*(?:log|show|diff|grep|blame)\b|gh (?:pr diff|run view)\b"
    r"|journalctl|(?:docker|kubectl|podman)\b.* logs\b"
)


def printed_error(output: str) -> str | None:
    """The one line that shows that something failed or went to the background, if there is one."""
    return _first(_error_lines(output))


def own_error(arguments: "Mapping[str, Any]", output: str) -> str | None:
    """`printed_error`, less what the call only quotes: the lines of a file that it showed or searched."""
    command = _script_in(arguments)
    if command is None:
        # Any other tool returns its error as its whole answer.
        answer = output.strip()
        return printed_error(answer) if answer.count("\n") < 3 or answer[:1] == "{" else None
    commands = _commands(_unquoted(command), r"[;|\n]|&&")
    if not all(map(_only_shows, commands)):
        return printed_error(_with_status_line(command, output))
    return _first(line for line in _error_lines(output) if _is_about(commands, command, line))


def likely_error(arguments: "Mapping[str, Any]", output: str) -> str | None:
    """A complaint of no known form, where the exit status is not the program's and no file is shown."""
    script = _script_in(arguments) or ""
    bare = _unquoted(script).strip()
    if not re.search(r"[;|]", bare) or re.search(r"<<|\s(?:--help|-h|help)\b", bare):
        return None
    pipelines = _commands(bare, r"[;\n]|&&|\|\|")
    if any(_only_shows(words) and words[0] not in _SAY_NOTHING for words in pipelines):
        return None
    from hark.formats.complaints import last_complaint

    line = last_complaint(output)
    # What a script echoes is its author's remark.
    return line if line and line not in script else None


def line_to_send(arguments: "Mapping[str, Any]", output: str) -> str:
    """All that leaves the machine of a successful call's output."""
    return own_error(arguments, output) or likely_error(arguments, output) or ""


def _script_in(arguments: "Mapping[str, Any]") -> str | None:
    command = arguments.get("command", arguments.get("cmd"))
    if isinstance(command, list):
        return " ".join(map(str, command))
    return command if isinstance(command, str) else None


def _commands(script: str, separator: str) -> "list[list[str]]":
    return [words for part in re.split(separator, script) if (words := part.split())]


def _only_shows(words: "list[str]") -> bool:
    return words[0] in _VIEWERS or re.match(_HISTORY, " ".join(words)) is not None


def _with_status_line(script: str, output: str) -> str:
    """What `curl -w` prints last, in any format, is put first, as `curl -i` would."""
    if "%{http_code}" not in script and "%{response_code}" not in script:
        return output
    before, _, last = output.rstrip().rpartition("\n")
    status = re.search(r"(?:^|(?<=[\s=:}\]]))([45]\d\d)(?:$|\s(?=\S*$))", last[-_LONGEST_BODY:])
    if status is None or re.match(_HTTP_STATUS, output) or re.search(r"\b[123]\d\d$", last):
        return output
    return f"HTTP {status[1]}\n\n{before or last[: max(last.rfind('}'), last.rfind(']')) + 1]}"


def _is_about(commands: "list[list[str]]", script: str, line: str) -> bool:
    """One of these viewers printed the line, or the shell did about one of their words."""
    speaker, _, said = line.removeprefix("/usr").removeprefix("/bin/").partition(":")
    programs = [words[0].rpartition("/")[2] for words in commands]
    if speaker in ("sh", "bash", "zsh", "(eval)"):
        return any(len(part) > 1 and part in script for part in map(str.strip, said.split(":")))
    rejected = re.search(r"(?:argument|option|flag) '(-[\w-]+)'", said)
    if rejected and rejected[1] in script.split():
        return True
    return (
        speaker in programs
        or ("git" in programs and speaker == "fatal")
        or speaker.startswith("Error from server")
    )


def went_to_background(output: str) -> bool:
    return re.match(_BACKGROUND, output.lstrip()[:80]) is not None


def _first(lines: "Iterator[str]") -> str | None:
    return next((line[:_LONGEST_LINE] for line in lines), None)


def _unquoted(command: str) -> str:
    return re.sub(r"'[^']*'|\"[^\"]*\"", "''", command[:16_000])


def _error_lines(output: str) -> "Iterator[str]":
    lines = output.strip().split("\n")
    if len(lines) > 2 * _LINES_AT_EACH_END:
        lines = lines[:_LINES_AT_EACH_END] + lines[-_LINES_AT_EACH_END:]
    if went_to_background(output):
        yield lines[0].partition(" with ID")[0]
    plain = [re.sub(r"\x1b\[[\d;]*m", "", line[:_LONGEST_BODY]).rstrip() for line in lines]
    hinted = [
        (place, line) for place, line in enumerate(plain) if any(map(line.lower().__contains__, _HINTS))
    ]
    if not hinted:
        return
    passed = max((place for place, line in enumerate(plain) if re.match(_PASSED, line)), default=-1)
    statuses = [line for _, line in hinted if re.match(_HTTP_STATUS, line)]
    refused = next((line for line in statuses if line.split()[1] >= "400"), "")
    if passed < 0:
        for body in _error_bodies("\n".join(plain), bool(refused)):
            yield f"{refused}: {body}" if refused and body not in refused else refused or body
        if refused:
            yield _with_plain_body(refused, plain)
    for rank, pattern in enumerate(_ERRORS):
        found = [
            line
            for place, line in hinted
            if (place > passed or rank in (0, len(_ERRORS) - 1))
            and re.match(
                pattern,
                line[:_LONGEST_LINE].lstrip() if rank != 2 else line[:_LONGEST_LINE].removeprefix(" "),
            )
        ]
        # Of a chain of exceptions, the last is the one that was raised.
        yield from (line.strip() for line in (reversed(found) if rank == 1 else found))


def _with_plain_body(status: str, lines: "list[str]") -> str:
    """A body of one line says what the status does not."""
    body = lines[lines.index("") + 1 :] if "" in lines else []
    is_told = len(body) == 1 and body[0][:1].isalpha() and body[0] not in status
    return f"{status}: {body[0]}" if is_told else status


def _error_bodies(text: str, refused: bool) -> "Iterator[str]":
    """JSON answers that are an error, each on one line. A record that has an error among its data is not."""
    decoder = json.JSONDecoder()
    for _, start in zip(
        range(50), re.finditer(r'(?m)(?:^(?:[\w ]{0,20}\d{3}:? )?|(?<=\}))(?=\{\s*")', text), strict=False
    ):
        try:
            body = decoder.raw_decode(text[start.end() : start.end() + _LONGEST_BODY])[0]
        except (ValueError, RecursionError):
            continue
        if refused or _is_error(body):
            yield json.dumps(body, ensure_ascii=False)


def _is_error(body: "dict[str, Any]") -> bool:
    if body.get("ok") is False or body.get("success") is False or body.get("isError") is True:
        return True
    status = str(body.get("status", body.get("statusCode", body.get("status_code", ""))))
    if next(iter(body)) in ("error", "errors") and not body.get("data") and "id" not in body:
        return bool(body.get("error") or body.get("errors"))
    if list(body) == ["detail"]:
        return not re.search(r"(?i)\b(?:ok|success|created|deleted|accepted)", str(body["detail"]))
    if not body.keys() <= _ERROR_FIELDS:
        return False
    said = str(body.get("detail") or body.get("message") or "")
    return bool(
        body.get("error")
        or body.get("errors")
        or re.fullmatch(r"[45]\d\d|error|fail(?:ed)?", status)
        or re.search(rf"{_COMPLAINT}|(?i:unauthori[sz]ed|forbidden|not authenticated|required)", said)
    )
