"""Turns a failed step into a kind, a subject and a fingerprint.

Only the error line counts. The rest of the output, and so any instruction in it, reaches no lesson.
"""

import json
import re
from itertools import chain

from hark.domain.runs import Call, Failure, FailureKind, Result
from hark.memory.rules.arguments import leaves, words
from hark.memory.rules.kinds import EXIT_CODES, RATE_LIMITED, kind_of_code, kind_of_line, subject_of
from hark.memory.rules.reading import Reading

NO_OUTPUT = "no output"
_LINE = 400
_FINGERPRINT = 240
_LINES_AT_EACH_END = 40

_REFUSAL = re.compile(
    r"(?i)\b(?:user|human|operator|reviewer|approver|admin\w*|owner|person)(?: has| have)? "
    r"(?:does(?:n.t| not) want|did(?:n.t| not) (?:approve|allow|confirm|want)|rejected|declined|refused|cancell?ed"
    r"|denied|said no|aborted|interrupted)"
    r"|\b(?:rejected|declined|denied|refused|blocked|cancell?ed|interrupted|aborted|stopped|forbidden|disallowed"
    r"|prohibited|not (?:allowed|permitted|approved)) (?:by|due to|per|under) (?:[\w'-]+ ){0,3}"
    r"(?:user|human|operator|reviewer|approver|admin\w*|owner|hook|polic(?:y|ies)|guardrail|sandbox|rule|classifier)"
    r"|\btool (?:use|call) was (?:rejected|denied|declined|blocked)|requested permissions? to|haven.t granted"
    r"|permission to use .{1,300} (?:has been|was) denied|\b(?:requires?|needs?|awaiting) (?:\w+ ){0,2}approval"
    r"|\bapproval (?:was |is )?(?:denied|rejected|required|declined)|\bPreToolUse\b|\bhook (?:denied|blocked|declined)"
    r"|\bpolicy (?:violation|denie[sd]|forbids|prohibits|blocks|does not allow)|\bexplicit deny|\bwas blocked\b"
)
_TESTS_FAILED = re.compile(
    r"(?<![\w.])(?:[1-9]\d*|<n>) (?:tests? )?(?:failed|failing|failures?)(?:,| in |$| ?=)|^FAILED \(|^(?:--- )?FAIL\b"
    r"|\btests? (?:finished|result: FAILED|failed)|^AssertionError\b|^FAILED \S+::"
)
_EXCEPTION = re.compile(r"(?:E +)?[\w.]*(?:Error|Exception|Exit|Interrupt|NotExist|Configured)(?::|$)")
# In a program's output these are about its code, whatever their wording.
_BUG = re.compile(r"(?:Syntax|Indentation|Name|Type|Value|Key|Index|Attribute|Reference)Error\b")
_DIAGNOSTIC = re.compile(r"(?i)\S{1,200}(?: line \d+)?: |.{0,30}\b(?:error|fatal|err!|failed)")
_NOISE = re.compile(
    r"(?i)exit code:? -?\d+$|\W*$|(?:\w*warning|hint|note|detail|context|line \d+):|at \S.*\d\)?$"
)
_TAGS = re.compile(r"</?(?:tool_use_error|error|output|stderr|stdout)>")
_SENTENCE_END = re.compile(r"(?<=[\w'\"`)][.!]) +(?=[A-Z<\[(])")
_RULES = {
    FailureKind.DENIED: re.compile(
        r"(?i)\b(?:cannot|can't|may not) be (?!processed|completed)\w+ed\b|not eligible"
    ),
    FailureKind.MISSING: re.compile(r"(?i)not enough|insufficient|not available|out of stock|sold out"),
}
_NAMED_THING = re.compile(r"(?i)(?:table|relation|module|file|path|file_?name)(?:_?name)?$")

# Masked wherever they occur.
_IDS = [
    (re.compile(pattern), mask)
    for pattern, mask in (
        (r"(?i)\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b", "<id>"),
        (r"(?<![\w.])(?:/private)?(?:/var/folders|(?:/var)?/tmp|/dev/shm)/[^\s'\"`:,)]+", "<tmp>"),
        (r"(?i)\b[a-z]:\\[^\s'\"]{0,100}\\temp\\[^\s'\"]+", "<tmp>"),
        (r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d| UTC)?)?", "<time>"),
        (r"\b\d\d?:\d\d:\d\d(?:[.,]\d+)?\b", "<time>"),
        (r"(?i)\b0x[\da-f]+\b|\b(?=[a-f]*\d)[\da-f]{16,}\b", "<id>"),
    )
]
# Masked outside the subject.
_COUNTS = [
    (re.compile(pattern), mask)
    for pattern, mask in (
        (r"(?i)\b((?:request|trace|session|correlation|job|run|req|txn)[ _-]?id[ :=]{1,3})[\w-]+", r"\1<id>"),
        (r"(?i)\b(?:req|trace|txn)[_-](?!id\b)\w{6,}", "<id>"),
        (r"(?<![\w.])\d+(?:[.,]\d+)*(?: ?(?:[mnµ]?s|[kKMG]i?B)\b|[mh]\b|(?!\w))", "<n>"),
        (r"""(?<![\w'"`-])(?=[a-zA-Z_-]*\d[a-zA-Z_-]*\d|[a-f]*\d[a-f]*\b)\w[\w-]{5,}""", "<id>"),
    )
]
_STATUS = re.compile(
    r"(?i)((?:^|(?:http|status|code|error|sqlstate|errno)\W{1,3})(?:[45]\d\d|\d\d[\dP]\d\d)\b)"
)


def read_failure(call: Call, result: Result) -> Failure:
    reading = Reading(call)
    lines = _lines(result.output)
    refusal = next((line for line in lines[:3] + lines[-2:] if _REFUSAL.search(line)), None)
    if refusal:
        return Failure(result.kind or FailureKind.DENIED, _fingerprint(_refusing_part(refusal), None))
    line = _sentence(_error_line(lines, from_program=bool(reading.script_name)))
    is_test = _TESTS_FAILED.search(line) is not None
    subject = None if is_test else subject_of(line)
    is_bug = is_test or (reading.script_name and _BUG.match(line))
    kind = result.kind or _stated_kind(result, line) or (None if is_bug else kind_of_line(line, subject))
    if not line:
        status = result.error_code or (result.exit_code and f"exit code {result.exit_code}")
        line = f"{status}, {NO_OUTPUT}" if status else NO_OUTPUT
    if kind is None and not reading.text_name and (ruled := _ruled_out(reading, line)):
        return Failure(ruled[0], _fingerprint(line, None), ruled[1])
    if subject is None and kind in (FailureKind.MISSING, FailureKind.DENIED):
        subject = _implied_subject(reading, line)
        line = f"{line[:160]} ({subject})" if subject and subject not in line else line
    return Failure(kind or FailureKind.UNKNOWN, _fingerprint(line, subject), subject)


def is_refusal(failure: Failure) -> bool:
    """A person said no, directly or through a hook or a policy."""
    return _REFUSAL.search(failure.fingerprint) is not None


def is_test_failure(failure: Failure) -> bool:
    return failure.kind is FailureKind.UNKNOWN and _TESTS_FAILED.search(failure.fingerprint) is not None


def _stated_kind(result: Result, line: str) -> FailureKind | None:
    kind = kind_of_code(result.error_code or "") or EXIT_CODES.get(result.exit_code or 0)
    # Some services answer 403 when they mean 429.
    is_throttled = kind is FailureKind.DENIED and RATE_LIMITED.search(line.replace("_", "__"))
    return FailureKind.TRANSIENT if is_throttled else kind


def _lines(output: str) -> list[str]:
    lines = _TAGS.sub("", _json_message(output) or output).strip().split("\n")
    if len(lines) > 2 * _LINES_AT_EACH_END:
        lines = lines[:_LINES_AT_EACH_END] + lines[-_LINES_AT_EACH_END:]
    tidy = (" ".join(line[:_LINE].split()).strip("= ") for line in lines)
    return [line for line in tidy if not _NOISE.match(line)]


def _json_message(output: str) -> str | None:
    """The message of an error that came as JSON, after a short preamble at most."""
    start = re.match(r"[^\n{\[]{0,80}?(?:^|: )(?=\{\s*\"|\[\s*\{)", output)
    if not start:
        return None
    try:
        found = list(leaves({"": json.loads(output[start.end() :])}))
    except (ValueError, RecursionError):
        return None
    for names in (("message", "msg", "stderr"), ("error", "errors", "detail", "text", "output")):
        for leaf in found:
            if leaf.name.lower() in names and isinstance(leaf.value, str) and leaf.value.strip():
                places = [str(other.value) for other in found if other.name in ("path", "loc")][:3]
                codes = [str(other.value) for other in found if other.name in ("status", "code")][:1]
                preamble = " ".join([start[0].strip(), *codes, *places]).strip()
                return f"{preamble}: {leaf.value}" if preamble else leaf.value
    return None


def _error_line(lines: list[str], from_program: bool) -> str:
    """A tool leads with its error. A program prints as it goes, and ends with it."""
    summary = next((line for line in reversed(lines[-6:]) if _TESTS_FAILED.search(line)), None)
    exception = next((line for line in reversed(lines) if _EXCEPTION.match(line)), None)
    has_traceback = any(line.startswith(("Traceback (", 'File "', "E ")) for line in lines)
    if summary or (exception and has_traceback):
        return summary or exception or ""
    if from_program:
        likely = [line for line in reversed(lines) if _DIAGNOSTIC.match(line)][:8] or lines[:-4:-1]
        likely += lines[:1]
    else:
        likely = lines[:1] if lines and _DIAGNOSTIC.match(lines[0]) and lines[0][-1] != ":" else lines[:8]
        likely = likely + [line for line in lines[1:] if _DIAGNOSTIC.match(line)][:4]
    return next((line for line in likely if kind_of_line(line)), likely[0] if likely else "")


def _sentence(line: str) -> str:
    """Up to the first sentence that says what went wrong. What follows is advice, or somebody's instructions."""
    sentences = _SENTENCE_END.split(line)
    if len(sentences) == 1:
        return line
    return next((sentence for sentence in sentences[:4] if kind_of_line(sentence)), sentences[0])


def _refusing_part(line: str) -> str:
    line = re.sub(r"(?i)(permission to use \S+) .* ((?:has been|was) denied)", r"\1 \2", line)
    sentence = next((part for part in _SENTENCE_END.split(line) if _REFUSAL.search(part)), line)
    found = _REFUSAL.search(sentence)
    return sentence[max(0, found.end() - 160) :] if found else sentence


def _implied_subject(reading: Reading, line: str) -> str | None:
    """A target of the call that the line mentions, or else the one table or file that the call names."""
    # "No match in a.txt" is not about a.txt.
    about = re.split(r" (?:in|inside|within|from) ", line)[0]
    mentioned = {word.rstrip(".:") for word in re.split(r"[\s'\"`,;()]+", about)}
    names = [leaf.value for leaf in reading.targets if len(leaf.value) > 3]
    names += [table for _, table in reading.statement.tables] if reading.statement else []
    named = [leaf.value for leaf in reading.targets if _NAMED_THING.search(leaf.name)]
    texts = [leaf for leaf in reading.leaves if isinstance(leaf.value, str)]
    only = named[0] if len(texts) == len(named) == 1 and not reading.text_name else None
    return next((name for name in names if name in mentioned), only)


def _ruled_out(reading: Reading, line: str) -> tuple[FailureKind, str] | None:
    """A service's own rule, said of one of the call's ids: "shipped order cannot be changed"."""
    kind = next((kind for kind, pattern in _RULES.items() if pattern.search(line)), None)
    ids = [leaf for leaf in reading.targets if re.search(r"\d", leaf.value)] if kind else []
    said = f" {' '.join(words(line))} "
    by_value = (leaf for leaf in ids if leaf.value in line.split())
    by_prefix = (leaf for leaf in ids if len(leaf.value) > 8 and f" {' '.join(words(leaf.value))} " in said)
    by_name = (
        leaf
        for leaf in ids
        if words(leaf.name)[-1:] == ["id"] and f" {' '.join(words(leaf.name)[:-1])} " in said
    )
    named = next(chain(by_value, by_prefix, by_name), None)
    return (kind, named.value) if kind and named else None


def _fingerprint(line: str, subject: str | None) -> str:
    line = _masked(line, _IDS)
    is_id = (
        not subject or re.fullmatch(r"\W?[a-zA-Z]{0,3}[_-]?\d+", subject) and not re.match(r"[a-z]", subject)
    )
    parts = [line] if is_id or not subject else line.split(subject)
    masked = (
        "".join(
            piece if place % 2 else _masked(piece, _COUNTS) for place, piece in enumerate(_STATUS.split(part))
        )
        for part in parts
    )
    # A shell names itself and the line, which differ from one harness to the next.
    line = re.sub(r"^\S*sh: (?:line )?(?:<n>: )?", "", (subject or "").join(masked))
    return line if len(line) <= _FINGERPRINT else line[: _FINGERPRINT - 1] + "…"


def _masked(text: str, masks: list[tuple[re.Pattern[str], str]]) -> str:
    for pattern, mask in masks:
        text = pattern.sub(mask, text)
    return text
