"""Turns a failed step into a kind, a subject and a fingerprint.

Only the error line counts. The rest of the output, and so any instruction in it, reaches no lesson.
"""

import re
from itertools import chain

from hark.domain.runs import Call, Failure, FailureKind, Result
from hark.learning.calls.arguments import words
from hark.learning.error_lines import UNFINISHED_WORK, clauses_of, error_line, lines_of
from hark.learning.fingerprints import fingerprint
from hark.learning.kinds import EXIT_CODES, RATE_LIMITED, kind_of_code, kind_of_line, subject_of
from hark.learning.reading import Reading

NO_OUTPUT = "no output"

_PEOPLE = r"user|human|operator|reviewer|approver|admin\w*|owner|person"
_REFUSAL = (
    rf"(?i)\b(?:{_PEOPLE})(?: has| have)? (?:does(?:n.t| not) want|did(?:n.t| not) "
    r"(?:approve|allow|confirm|want)|rejected|declined|refused|cancell?ed|denied|said\W{1,3}no\b|aborted|interrupted"
    r"|(?:chose|decided|asked|said) not to|skipped|vetoed|disapproved|dismissed|blocked|stopped)"
    r"|\b(?:rejected|declined|denied|refused|vetoed|cancell?ed) by (?:(?-i:[A-Z][a-z]+)\b|\S*@\w)"
    r"|\b(?:not|n't)(?: been)? approved\b|\bwebhook \S+ denied|\b(?:change|deploy\w*|code) freeze"
    r"|\b(?:rejected|declined|denied|refused|blocked|cancell?ed|interrupted|aborted|stopped|forbidden"
    r"|disallowed|prohibited|not (?:allowed|permitted|approved)) (?:by|due to|per|under) (?:[\w'-]+ ){0,3}"
    rf"(?:(?:{_PEOPLE})\b(?! request)|hook|polic(?:y|ies)|guardrail|sandbox|rule|classifier)"
    r"|\btool (?:use|call) was (?:rejected|denied|declined|blocked)|requested permissions? to|haven.t granted"
    r"|permission to use .{1,300} (?:has been|was) denied"
    r"|\b(?:requires?|needs?|awaiting) (?:\w+ ){0,2}approval|^\W*(?:error: )?(?:\w+ )?blocked:"
    r"|\bapproval (?:was |is )?(?:denied|rejected|required|declined)|\bPreToolUse\b|\bwas blocked\b"
    r"|\bhook (?:denied|blocked|declined)|\bpolicy (?:violation|denie[sd]|forbids|prohibits|blocks|does not)"
    r"|\bexplicit deny|\bprotected branch"
)
# In a program's output these are about its code, whatever their wording.
_BUG = r"(?:E +)?(?:Syntax|Indentation|Name|Type|Value|Key|Index|Attribute|Reference|Unicode\w+)Error\b"
_SERVICE_RULES = {
    FailureKind.DENIED: r"(?i)\b(?:cannot|can't|may not) be (?!processed|completed)\w+ed\b|not eligible",
    FailureKind.MISSING: r"(?i)not enough|insufficient|not available|out of stock|sold out",
}
# Services give these for a throttled call or an absent name as well as for a malformed call.
_CATCH_ALL_CODES = ("400", "42000", "-32602")
_NAMED_THING = r"(?i)(?:table|relation|module|file|path)(?:_?name)?$"


def read_failure(call: Call, result: Result) -> Failure:
    reading, lines = Reading(call), lines_of(result.output)
    if refusal := _refusal(lines) or _refusal([" ".join(words(result.error_code or ""))]):
        return Failure(result.kind or FailureKind.DENIED, fingerprint(refusal))
    # A Windows path is often quoted with its backslashes doubled.
    line = error_line(lines, from_program=bool(reading.script_name)).replace("\\\\", "\\")
    kind = result.kind or _coded_kind(result, line)
    if re.search(UNFINISHED_WORK, line) or (reading.script_name and re.match(_BUG, line)):
        return Failure(kind or FailureKind.UNKNOWN, fingerprint(line))

    subject, end = subject_of(line) or (None, None)
    said = kind_of_line(line, subject)
    if said and end and kind_of_line(line[:end], subject) is said:
        line = line[:end]
    kind = kind or said
    if kind is None and not reading.text_name and (ruled := _service_rule(reading, line)):
        return ruled
    if not line:
        status = result.error_code or (result.exit_code and f"exit code {result.exit_code}")
        line = f"{status}, {NO_OUTPUT}" if status else NO_OUTPUT
    if subject is None and kind in (FailureKind.MISSING, FailureKind.DENIED):
        subject = _implied_subject(reading, line)
        line = f"{line[:160]} ({subject})" if subject and subject not in line else line
    return Failure(kind or FailureKind.UNKNOWN, fingerprint(line, subject), subject)


def is_refusal(failure: Failure) -> bool:
    """A person said no, directly or through a hook or a policy."""
    return re.search(_REFUSAL, failure.fingerprint) is not None


def is_unfinished_work(failure: Failure) -> bool:
    return failure.kind is FailureKind.UNKNOWN and re.search(UNFINISHED_WORK, failure.fingerprint) is not None


def _refusal(lines: list[str]) -> str | None:
    for line in lines[:3] + lines[3:][-2:]:
        if re.search(_REFUSAL, line):
            line = re.sub(r"(?i)(permission to use \S+) .* ((?:has been|was) denied)", r"\1 \2", line)
            clause = next((clause for clause in clauses_of(line) if re.search(_REFUSAL, clause)), line)
            found = re.search(_REFUSAL, clause)
            return clause[max(0, found.end() - 160) :] if found else clause
    return None


def _coded_kind(result: Result, line: str) -> FailureKind | None:
    kind = kind_of_code(result.error_code or "") or EXIT_CODES.get(result.exit_code or 0)
    if result.error_code in _CATCH_ALL_CODES:
        return kind_of_line(line) or kind
    # Some services answer 403 when they mean 429.
    return FailureKind.TRANSIENT if kind is FailureKind.DENIED and re.search(RATE_LIMITED, line) else kind


def _implied_subject(reading: Reading, line: str) -> str | None:
    """A target of the call that the line mentions, or else the one table or file that the call names."""
    # "No match in a.txt" is not about a.txt.
    about = re.split(r" (?:in|inside|within|from) ", line)[0]
    mentioned = {word.rstrip(".:") for word in re.split(r"[\s'\"`,;()]+", about)}
    names = [leaf.value for leaf in reading.targets if len(leaf.value) > 3 or f"'{leaf.value}'" in line]
    names += [table for _, table in reading.statement.tables] if reading.statement else []
    named = [leaf.value for leaf in reading.targets if re.search(_NAMED_THING, leaf.name)]
    texts = [leaf for leaf in reading.leaves if isinstance(leaf.value, str)]
    only = named[0] if len(texts) == len(named) == 1 and not reading.text_name else None
    if reading.statement and len(reading.statement.tables) == 1 and "table or view does not" in line:
        only = reading.statement.tables[0][1]
    # "channel_not_found" is about the argument called channel.
    by_name = (leaf.value for leaf in reading.targets if line == f"{leaf.name}_not_found")
    return next(chain((name for name in names if name in mentioned), by_name), only)


def _service_rule(reading: Reading, line: str) -> Failure | None:
    """A service's own rule, said of one of the call's ids: "shipped order cannot be changed"."""
    kind = next((kind for kind, pattern in _SERVICE_RULES.items() if re.search(pattern, line)), None)
    if kind is None:
        return None
    ids = [leaf for leaf in reading.targets if re.search(r"\d", leaf.value)]

    def is_said(phrase: list[str]) -> bool:
        return bool(phrase) and f" {' '.join(phrase)} " in f" {' '.join(words(line))} "

    by_value = (leaf for leaf in ids if leaf.value in line.split())
    by_prefix = (leaf for leaf in ids if len(leaf.value) > 8 and is_said(words(leaf.value)))
    by_name = (leaf for leaf in ids if words(leaf.name)[-1:] == ["id"] and is_said(words(leaf.name)[:-1]))
    named = next(chain(by_value, by_prefix, by_name), None)
    return Failure(kind, fingerprint(line), named.value) if named else None
