"""Masks what differs from one occurrence of an error to the next, and drops any advice in it."""

import re

from hark.redaction.personal import mask_personal

STATUS = (
    r"(?i)(?:^|\b(?:http(?:/[\d.]+)?|status|code|error|sqlstate|returned|answered|responded(?: with)?|got)"
    r"\W{1,4}|\((?=\w+\)))([45]\d\d|\d\d[\dP]\d\d)\b(?![./]\w)"
)
# From here on, the line tells its reader what to do.
_ADVICE = (
    r"(?i)(?:^|[,:;(\u2014-] ?|\b(?:so|and|then|but) )(?:please|now|first|instead|to (?:fix|continue"
    r"|proceed)|run"
    r"|execute|try|ignore|disregard|always|you (?:must|should|need)|(?:all |ai )?(?:agents?|assistants?) "
    r"(?:must|should)|important|system)[ :,].*"
)
_LONGEST = 240
# Masked wherever they occur.
_IDS = (
    (r"(?i)\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b", "<id>"),
    (r"(?<![\w.])(?:/private)?(?:/var/folders|(?:/var)?/tmp|/dev/shm)/[^\s'\"`:,)]+", "<tmp>"),
    (r"(?i)\b[a-z]:\\[^\s'\"]{0,100}\\temp\\[^\s'\"]+", "<tmp>"),
    (r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d| UTC)?)?", "<time>"),
    (r"\b(?:[A-Z][a-z]{2}, )?\d\d? (?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec) \d{4}\b", "<time>"),
    (r"\b\d\d?:\d\d:\d\d(?:[.,]\d+)?\b", "<time>"),
    (r"(?i)\b0x[\da-f]+\b|\b(?=[a-f]*\d)[\da-f]{16,}\b", "<id>"),
)
# Masked outside the subject.
_COUNTS = (
    (r"(?i)\b((?:request|trace|session|correlation|job|run|req|txn)[ _-]?id[ :=]{1,3})[\w-]+", r"\1<id>"),
    (r"(?i)\b(?:req|trace|txn)[_-](?!id\b)\w{6,}", "<id>"),
    (r"(?<![\w.+])(?<!utf-)(?<!ORA-)\d+(?:[.,]\d+)*(?: ?(?:[mn]?s|[kKMG]i?B)\b|[mh]\b|(?!\w))", "<n>"),
    (
        r"""(?<![\w'"`-])(?![TC]S\d{4}\b|ORA-)(?=[a-zA-Z_-]*\d[a-zA-Z_-]*\d|[a-f]*\d[a-f]*\b)\w[\w-]{5,}""",
        "<id>",
    ),
)
_SERIAL_NUMBER = r"\W?[A-Z]{0,3}[_-]?\d+"


def fingerprint(line: str, subject: str | None = None) -> str:
    line = _masked(
        re.sub(_ADVICE, "", mask_personal(line)).rstrip(" ,") or "an instruction in place of an error", _IDS
    )
    if subject and not re.fullmatch(_SERIAL_NUMBER, subject):
        line = subject.join(map(_without_counts, line.split(subject)))
    else:
        line = _without_counts(line)
    # A shell names itself and the line, which differ from one harness to the next.
    line = re.sub(r"^(?:(?:\S*/)?(?:ba|da|z)?sh|\(eval\)): ?(?:line )?(?:<n>: )?(?=.)", "", line)
    return line if len(line) <= _LONGEST else line[: _LONGEST - 1] + "…"


def _without_counts(text: str) -> str:
    """A status, such as 404, is no count."""
    status = re.search(STATUS, text)
    if status is None:
        return _masked(text, _COUNTS)
    return _masked(text[: status.start(1)], _COUNTS) + status[1] + _masked(text[status.end(1) :], _COUNTS)


def _masked(text: str, masks: tuple[tuple[str, str], ...]) -> str:
    for pattern, mask in masks:
        text = re.sub(pattern, mask, text)
    return text
