"""Diagnoses a failed step once: its cause, its subject and its fingerprint.

Only the error line counts. The rest of the output, and so any instruction in it, reaches no lesson.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from hark.domain.runs import Call, Failure, FailureKind, Result
from hark.formats.complaints import last_complaint
from hark.formats.printed_errors import own_error
from hark.learning.calls import PlainCall, Reading, ShellCall, SqlCall, read_call
from hark.learning.calls.arguments import words
from hark.learning.causes import Rank, all_causes, cause_of
from hark.learning.error_lines import DIAGNOSTIC, clauses_of, error_line, lines_of
from hark.learning.fingerprints import STATUS, fingerprint
from hark.redaction.personal import mask_personal

_REFUSALS = ("refused", "forbidden_by_policy")
_FALLBACKS = {
    FailureKind.DENIED: "denied",
    FailureKind.MISSING: "missing_thing",
    FailureKind.INVALID: "malformed",
    FailureKind.TRANSIENT: "outage",
    FailureKind.UNKNOWN: "unknown",
}
# Services give these for a throttled call or an absent name as well as for a malformed call.
_CATCH_ALL_CODES = ("400", "42000", "-32602")
# A table called "timeouts" or an option --lock says nothing of the cause.
_NAMES = re.compile(
    r"""(?<!\w)(?:'[^'\s]*'|"[^"\s]*"|`[^`\s]*`|--?[a-z][\w-]*)|(?<!\S)(?=\S*[a-z])(?=\S*(?:[/_]|-\d))\S+"""
)
_SPOKEN = re.compile(
    r"(?i)^(?:no|nope|stop|wait|hold on|actually|hmm+)\b[,.!]|^(?:please |do not |don'?t |not (?:now|yet))"
    r"|\b(?:I['\u2019][dm]|I (?:want|need|said|prefer|think|don'?t)|let'?s|(?:can|could) (?:you|we))\b"
)
_NAMED_THING = r"(?i)(?:table|relation|module|file|path)(?:_?name)?$"


class _Diagnosis(NamedTuple):
    cause: str
    subject: str | None = None
    # Where the line has said what it has to say.
    end: int | None = None


def read_failure(call: Call, result: Result) -> Failure:
    reading, lines = read_call(call), lines_of(result.output)
    if refusal := _refusal([*lines[:3], *lines[3:][-2:], " ".join(words(result.error_code or ""))]):
        return Failure(result.kind or FailureKind.DENIED, fingerprint(refusal[1]), cause=refusal[0])

    def rank_of(line: str) -> Rank:
        return all_causes()[next(_diagnoses(reading, line)).cause].rank

    # A Windows path is often quoted with its backslashes doubled.
    line = error_line(lines, rank_of, from_program=isinstance(reading, ShellCall)).replace("\\\\", "\\")
    if isinstance(reading, ShellCall) and rank_of(line) is Rank.LAST:
        line = _better_line(reading, result.output, line, rank_of)
    found = _diagnose(reading, result, line)
    if _is_spoken(reading, result, lines, found):
        return Failure(FailureKind.DENIED, "refused in a person's own words", cause="refused")
    kind = result.kind or all_causes()[found.cause].kind
    subject, line = found.subject, line[: found.end]
    if not line:
        status = result.error_code or (_exit_code(result) and f"exit code {_exit_code(result)}")
        line = f"{status}, no output" if status else "no output"
    if subject is None and kind in (FailureKind.MISSING, FailureKind.DENIED):
        subject = _implied_subject(reading, line)
        line = f"{line[:160]} ({subject})" if subject and subject not in line else line
    return Failure(kind, fingerprint(line, subject), subject, found.cause)


def _better_line(reading: ShellCall, output: str, line: str, rank_of: Callable[[str], Rank]) -> str:
    """In place of one that names no cause: the line that would have been read behind a pipe."""
    printed = own_error({"command": reading.text}, output) or ""
    clause = clauses_of(printed)[0]
    # The complaint of one command of many may stand far from either end.
    if rank_of(clause) < Rank.LAST and clause.startswith(tuple(f"{c.name}:" for c in reading.commands)):
        return clause
    is_unreadable = next(_diagnoses(reading, line)).cause == "unreadable"
    complaint = None if is_unreadable or last_complaint(line) else last_complaint(output)
    if not complaint or (printed and printed != complaint):
        return line
    return error_line(lines_of(complaint), rank_of, from_program=True) or line


def is_refusal(failure: Failure) -> bool:
    """A person said no, directly or through a hook or a policy."""
    return failure.cause in _REFUSALS


def is_unfinished_work(failure: Failure) -> bool:
    return failure.cause in ("unfinished_work", "unwritten_code", "failed_task")


def describe_failure(failure: Failure) -> str:
    """In Hark's own words. With one short name of the error's at most, it can go into any brief."""
    says, subject = cause_of(failure).says, mask_personal(failure.subject or "")
    return f"{says} ({subject})" if re.fullmatch(r"[\w./@&+-]{1,40}", subject) else says


def _refusal(lines: list[str]) -> tuple[str, str] | None:
    for line in lines:
        line = re.sub(r"(?i)(permission to use \S+) .* ((?:has been|was) denied)", r"\1 \2", line)
        for name in _REFUSALS:
            said = all_causes()[name].is_said_in
            if said(line):
                return name, next(filter(said, clauses_of(line)), line)
    return None


def _is_spoken(reading: Reading, result: Result, lines: list[str], found: _Diagnosis) -> bool:
    """A client passes on what a person typed in place of a result, with no code and in no program's form."""
    if result.ok or result.error_code or result.kind or _exit_code(result) or not 0 < len(lines) < 4:
        return False
    if any(re.match(DIAGNOSTIC, line) for line in lines) or result.output.lstrip()[:1] in "<{[":
        return False
    is_unexplained = isinstance(reading, ShellCall) and all_causes()[found.cause].rank is Rank.LAST
    return is_unexplained or _SPOKEN.search(lines[0]) is not None


def _exit_code(result: Result) -> int | None:
    stated = re.match(r"(?i)\s*exit code:? (\d{1,3})\b", result.output[:40])
    return result.exit_code or (int(stated[1]) if stated else None)


def _diagnose(reading: Reading, result: Result, line: str) -> _Diagnosis:
    """A kind that the adapter states comes first, then a code, then the text."""
    code = re.sub(r"(?i)^http[_ ]?", "", (result.error_code or "").strip()[:80]).replace(" ", "_")
    coded = _coded(code) or _coded(f"exit {_exit_code(result)}")
    kind = result.kind or (all_causes()[coded].kind if coded else None)
    for found in _diagnoses(reading, line):
        cause = all_causes()[found.cause]
        # Some services answer 403 when they mean 429 or 401.
        overrules = code in _CATCH_ALL_CODES or (kind is FailureKind.DENIED and cause.rank is Rank.PASSING)
        if kind in (None, cause.kind) or (overrules and not result.kind and cause.rank is not Rank.LAST):
            return found
    is_coded = coded and all_causes()[coded].kind is kind
    return _Diagnosis(coded if coded and is_coded else _FALLBACKS[kind or FailureKind.UNKNOWN])


def _coded(code: str) -> str | None:
    return next((name for name, cause in all_causes().items() if cause.has_code(code)), None)


def _diagnoses(reading: Reading, line: str) -> Iterator[_Diagnosis]:
    """Each cause that fits the line, best first, and at last `unknown`."""
    causes = all_causes()
    subjects = {name: named for name, cause in causes.items() if (named := cause.subject_in(line))}
    plain = line
    for subject, _ in subjects.values():
        plain = re.sub(rf"(?<![\w@]){re.escape(subject)}(?!\w)", "it", plain)
    plain = _NAMES.sub("it", plain)
    # The whole message may be a code, such as channel_not_found.
    status = re.search(STATUS, line) or re.fullmatch(r"(\w+_\w+)", line)
    coded = _coded(status[1]) if status else None
    for name, cause in causes.items():
        if name in subjects:
            found = _Diagnosis(name, *subjects[name])
        elif name == coded or cause.is_said_in(plain if Rank.PASSING <= cause.rank < Rank.LAST else line):
            found = _Diagnosis(name, _record_in(reading, line) if cause.only_if else None)
        else:
            continue
        if cause.only_if is None or cause.only_if(reading, found.subject or ""):
            yield found
    yield _Diagnosis("unknown")


def _implied_subject(reading: Reading, line: str) -> str | None:
    """A target of the call that the line mentions, or else the one table or file that the call names."""
    # "No match in a.txt" is not about a.txt.
    about = re.split(r" (?:in|inside|within|from) ", line)[0]
    mentioned = {word.rstrip(".:") for word in re.split(r"[\s'\"`,;()]+", about)}
    statement = reading.statement if isinstance(reading, SqlCall) else None
    tables = [table for _, table in statement.tables] if statement else []
    names = [leaf.value for leaf in reading.targets if len(leaf.value) > 3 or f"'{leaf.value}'" in line]
    named = [leaf.value for leaf in reading.targets if re.search(_NAMED_THING, leaf.name)]
    texts = [leaf for leaf in reading.leaves if isinstance(leaf.value, str)]
    only = named[0] if len(texts) == len(named) == 1 and not reading.text_name else None
    if len(tables) == 1 and "table or view does not" in line:
        only = tables[0]
    # "channel_not_found" is about the argument called channel.
    by_name = (leaf.value for leaf in reading.targets if line == f"{leaf.name}_not_found")
    return next(chain((name for name in (*names, *tables) if name in mentioned), by_name), only)


def _record_in(reading: Reading, line: str) -> str | None:
    """The id that the line speaks of: by itself, by its prefix, or by its argument's name."""
    ids = [leaf for leaf in reading.targets if re.search(r"\d", leaf.value)]

    def is_said(phrase: list[str]) -> bool:
        return bool(phrase) and f" {' '.join(phrase)} " in f" {' '.join(words(line))} "

    by_value = (leaf for leaf in ids if leaf.value in line.split())
    by_prefix = (leaf for leaf in ids if len(leaf.value) > 8 and is_said(words(leaf.value)))
    by_name = (leaf for leaf in ids if words(leaf.name)[-1:] == ["id"] and is_said(words(leaf.name)[:-1]))
    named = next(chain(by_value, by_prefix, by_name), None)
    return named.value if named and isinstance(reading, PlainCall) else None
