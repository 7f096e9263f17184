"""The kind of a failure and its subject, from its code and its error line."""

import re

from hark.domain.runs import FailureKind

_CODES = {
    FailureKind.TRANSIENT: r"408|423|425|429|50[234]|529|40001|40P01|55P03|57014|57P0\d|08\w{3}|53\d00|1205|1213"
    r"|E(?:TIMEDOUT|CONN\w+|AGAIN|AI_AGAIN|BUSY|PIPE|\w+UNREACH)|(?:SERVICE)?UNAVAILABLE|RESOURCE_?EXHAUSTED"
    r"|.*(?:TIME_?D?_?OUT|THROTTL|RATE_?LIMIT|TOO_?MANY_?REQ|DEADLINE|DEADLOCK|BUSY|LOCKED|CONNECTION).*",
    FailureKind.DENIED: r"40[137]|42501|28000|28P01|25006|1044|1045|1142|1143|1227|EACCES|EPERM|EROFS"
    r"|.*(?:DENIED|FORBIDDEN|UNAUTHORI[SZ]ED|UNAUTHENTICATED|PERMISSION|PRIVILEGE|NOT_?ALLOWED).*",
    FailureKind.MISSING: r"404|410|42P01|42703|42704|42883|3D000|3F000|42S02|42S22|1049|1054|1146|ENOENT|-32601"
    r"|.*(?:NOT_?FOUND|NO_?SUCH|UNDEFINED|NOT_?EXIST).*|MISSING",
    FailureKind.INVALID: r"40[05]|41[35]|422|42\w{3}|22\w{3}|1064|EINVAL|EISDIR|-3260[02]"
    r"|.*(?:INVALID|VALIDATION|SYNTAX|BAD_?REQUEST).*",
}
_CODE_PATTERNS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _CODES.items()}
EXIT_CODES = {124: FailureKind.TRANSIENT, 126: FailureKind.DENIED, 127: FailureKind.MISSING}

RATE_LIMITED = re.compile(r"(?i)rate.?limit|too many (?:requests|connections|clients)|too quickly|throttl")
_PHRASES = {
    FailureKind.TRANSIENT: RATE_LIMITED.pattern.removeprefix("(?i)")
    + r"|timed.?out|timeout(?:error|exception|expired)?\b|deadline exceeded|temporar(?:y|ily)|try again (?:later|in)"
    r"|service unavailable|bad gateway|overloaded|deadlock|\block(?:ed)?\b|could not serialize|restart transaction"
    r"|connection ?(?:was )?(?:reset|refused|closed|aborted|issue|error|lost)|reset by peer|socket hang up"
    r"|broken pipe|fetch failed|network (?:error|is unreachable)|(?:resource|server is) busy|gone away"
    r"|\bE(?:CONN[A-Z]+|AGAIN|BUSY)\b",
    FailureKind.DENIED: r"denied|forbidden|unauthori[sz]ed|not (?:authori[sz]ed|permitted)|permissionerror"
    r"|insufficient.(?:privilege|permission|scope)|must be (?:superuser|owner|a member)|read-only"
    r"|(?:not|n't) have (?:\w+ ){0,2}(?:permission|privilege|access)|authentication (?:failed|required)"
    r"|not allowed to|\bE(?:ACCES|PERM)\b",
    FailureKind.INVALID: r"required (?:property|argument|parameter|field)|(?:is|are|field) required|missing required"
    r"|validation|(?:unrecognized|unknown|unexpected|no such|illegal) (?:keyword )?(?:argument|option|flag|switch)",
    FailureKind.MISSING: r"not ?found|(?:not|n't) exist|no such|no module named|\bENOENT\b|not installed"
    r"|(?:cannot|can't|could not|couldn't|unable to) (?:find|locate)|invalid (?:object|column) name"
    r"|(?:unknown|undefined|unrecognized) (?:table|column|database|tool|function|command|configuration)"
    r"|is not an? \w+ command|missing script|no rule to make target|is not recognized as",
}
_PHRASE_PATTERNS = [(kind, re.compile(pattern, re.IGNORECASE)) for kind, pattern in _PHRASES.items()]
_MALFORMED = re.compile(r"(?i)invalid|syntax|malformed|unsupported|bad request|^usage:")
_CODE_IN_TEXT = re.compile(
    r"(?i)(?:^|\b(?:http(?:/[\d.]+)?|status|code|error|sqlstate|returned)\W{1,4})([45]\d\d|\d\d[\dP]\d\d)\b(?![./]\w)"
)
# A table called "timeouts" or an option --lock says nothing of the kind.
_NAMES = re.compile(
    r"""(?<!\w)(?:'[^'\s]*'|"[^"\s]*"|`[^`\s]*`|--?[a-z][\w-]*)|(?<!\S)(?=\S*[a-z])(?=\S*(?:[/_]|-\d))\S+"""
)

_NAME = r"""(?:['"`‘“]([^'"`’”]{1,200})['"`’”]|([^\s'"`,;:()]{1,200}(?:://[^\s'"`,;()]{1,200})?))"""  # noqa: RUF001
_THING = (
    r"(?:table|relation|view|column|schema|database|function|sequence|index|extension|module|package|file"
    r"|directory|path|command|tool|bucket|key|parameter|setting|role|branch|script|target|option|flag|resource)"
)
_ABSENT = r"(?:(?:was |is |could )?not (?:be )?found|does(?: not|n't) exist|is not installed)"
_SUBJECTS = [
    re.compile(
        pattern.replace("NAME", _NAME).replace("THING", _THING).replace("ABSENT", _ABSENT), re.IGNORECASE
    )
    for pattern in (
        r"command not found: NAME",
        r"(?<!\S)NAME: (?:command )?not found",
        r"no module named NAME",
        r"(?:cannot|can't|could not) (?:open|access|stat|read|remove|find)(?: THING)? NAME",
        r"(?:no such file or directory|permission denied)(?::|, \w+) (?=['\"/.~])NAME",
        r"(?<!\S)NAME: (?:no such file|permission denied|operation not permitted)",
        r"denied .{0,80}?\b(?:for|on|to) (?:materialized |foreign )?THING:? NAME",
        r"(?:unknown|undefined|unrecognized|no such|invalid|missing|no rule to make)"
        r"(?: configuration)? (?:THING|arguments?|object name|column name)s?(?: --(?= ))?:? NAME",
        r"(?<!\S)NAME is (?:a required|not an? \w+ command)",
        r"\bTHING NAME(?:\([^)]{0,100}\))?(?: of relation \S+)? ABSENT",
        r"(?<!\S)(?=['\"`]|\S*[\d_/.])NAME ABSENT",
        r"(?:ABSENT|denied|forbidden)(?: at| for| to| on)?:? (?=['\"`]|\S*[\d_/.]\w)NAME",
        r"\b(?:THING ABSENT|no such \w+): NAME",
        r"(?:denied|permission|privilege|authori[sz]ed).{0,60}?(?<!\S)(?=['\"`])NAME",
    )
]


def kind_of_code(code: str) -> FailureKind | None:
    code = re.sub(r"(?i)^http[_ ]?", "", code.strip()[:80]).replace(" ", "_")
    return next((kind for kind, pattern in _CODE_PATTERNS.items() if pattern.fullmatch(code)), None)


def kind_of_line(line: str, subject: str | None = None) -> FailureKind | None:
    if subject:
        line = re.sub(rf"(?<!\w){re.escape(subject)}(?!\w)", "it", line)
    plain = _NAMES.sub("it", line)
    coded = kind_of_code(code[1]) if (code := _CODE_IN_TEXT.search(line)) else None
    if coded is FailureKind.TRANSIENT:
        return coded
    said = next((kind for kind, pattern in _PHRASE_PATTERNS if pattern.search(plain)), None)
    return said or coded or (FailureKind.INVALID if _MALFORMED.search(plain) else None)


def subject_of(line: str) -> str | None:
    for pattern in _SUBJECTS:
        if found := pattern.search(line):
            subject = found[1] or found[2].rstrip(".!")
            if re.search(r"\w", subject) and subject.lower() not in ("error", "it", "the", "was", "is", "or"):
                return subject
    return None
