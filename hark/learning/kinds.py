"""The kind of a failure and its subject, from its code and its error line."""

import re
from functools import cache
from typing import NamedTuple

from hark.domain.runs import FailureKind

EXIT_CODES = {124: FailureKind.TRANSIENT, 126: FailureKind.DENIED, 127: FailureKind.MISSING}
RATE_LIMITED = (
    r"(?i:rate[ -]?limit|too many (?:requests|connections|clients)|too quickly|throttl|slow ?down"
    r"|(?:request ?limit|quota|rate|throughput) ?exceeded|exceeded (?:\w+ ){0,2}quota)"
)

# HTTP statuses, SQLSTATEs, MySQL and JSON-RPC numbers, errno names, and the names that SDKs use.
_CODES = {
    FailureKind.TRANSIENT: (
        r"408|423|425|429|50[234]|529|40001|40P01|55P03|57014|57P0\d|08\w{3}|53\d00|1205|1213"
        r"|E(?:TIMEDOUT|CONN\w+|AGAIN|AI_AGAIN|BUSY|PIPE|\w+UNREACH)|RESOURCE_?EXHAUSTED"
        r"|.*(?:TIME_?D?_?OUT|THROTTL|RATE_?LIMIT|TOO_?MANY_?REQ|DEADLINE|DEADLOCK|BUSY|(?<!B)LOCKED"
        r"|CONNECTION|UNAVAILABLE).*"
    ),
    FailureKind.DENIED: (
        r"40[137]|42501|28000|28P01|25006|1044|1045|1142|1143|1227|EACCES|EPERM|EROFS"
        r"|.*(?:DENIED|FORBIDDEN|UNAUTHORI[SZ]ED|UNAUTHENTICATED|PERMISSION|PRIVILEGE|NOT_?ALLOWED).*"
    ),
    FailureKind.MISSING: (
        r"404|410|42P01|42703|42704|42883|3D000|3F000|42S02|42S22|1049|1054|1146|ENOENT|-32601|127"
        r"|.*(?:NOT_?FOUND|NO_?SUCH|UNDEFINED|NOT_?EXIST).*|MISSING"
    ),
    FailureKind.INVALID: (
        r"40[05]|41[35]|422|42\w{3}|22\w{3}|1064|EINVAL|EISDIR|-3260[02]"
        r"|.*(?:INVALID|VALIDATION|SYNTAX|BAD_?REQUEST).*"
    ),
}
_PHRASES = {
    FailureKind.TRANSIENT: (
        rf"{RATE_LIMITED}|timed.?out|timeout(?:error|exception|expired)?\b|deadline exceeded"
        r"|temporar(?:ily|y (?:fail|error))|try again (?:later|in)|service unavailable|bad gateway"
        r"|overloaded|deadlock|\block(?:ed)?\b|could not serialize|restart transaction|reset by peer"
        r"|connection ?(?:was )?(?:reset|refused|closed|aborted|issue|error|lost)|socket hang up"
        r"|broken pipe|fetch failed|network (?:error|is unreachable)|(?:resource|server is) busy|gone away"
        r"|could not resolve host|name resolution|\bE(?:CONN[A-Z]+|AGAIN|AI_AGAIN|BUSY)\b"
        r"|(?:unable to|failed to|could(?:n't| not)|can(?:'t|not)) connect|no route to host"
        r"|retry (?:in|after)|still (?:running|in progress)"
        r"|no healthy upstream|code = unavailable|is (?:starting up|shutting down)"
        r"|used by another process|(?:closed the|lost) connection|connection to \S+ (?:\S+ )?was refused"
    ),
    FailureKind.DENIED: (
        r"denied|forbidden|unauthori[sz]ed|not (?:authori[sz]ed|permitted)|permissionerror"
        r"|insufficient.(?:privilege|permission|scope)|must be (?:superuser|owner|a member)|read-only"
        r"|(?:not|n't) have (?:\w+ ){0,2}(?:permission|privilege|access)|authentication (?:failed|required)"
        r"|not allowed to|\bE(?:ACCES|PERM)\b"
    ),
    FailureKind.INVALID: (
        r"required (?:property|argument|parameter|field)|(?:is|are|field) required|missing required"
        r"|(?:unrecognized|unknown|unexpected|no such|illegal) (?:keyword )?(?:argument|option|flag|switch)"
    ),
    FailureKind.MISSING: (
        r"not ?found|(?:not|n't) exist|no such|no module named|\bENOENT\b|not installed|is missing"
        r"|(?:cannot|can't|could not|couldn't|unable to) (?:find|locate)|invalid (?:object|column) name"
        r"|(?:unknown|undefined|unrecognized) (?:table|column|database|tool|function|command|configuration)"
        r"|is not an? \w+ command|missing script|no rule to make target|is not recognized as"
        r"|not be found|\bno \w+ could be found|did not match any file|cannot query field|unrecognized name"
        r"|invalid identifier|has no column"
    ),
}
_LOCK_FILE = r"\.lock\W{0,2}: File exists"
_MALFORMED = r"(?i)invalid|validation|syntax|ambiguous|malformed|unsupported|bad request|^usage:"
STATUS = (
    r"(?i)(?:^|\b(?:http(?:/[\d.]+)?|status|code|error|sqlstate|returned|answered|responded(?: with)?|got)"
    r"\W{1,4}|\((?=\w+\)))([45]\d\d|\d\d[\dP]\d\d)\b(?![./]\w)"
)
# A table called "timeouts" or an option --lock says nothing of the kind.
_NAMES = (
    r"""(?<!\w)(?:'[^'\s]*'|"[^"\s]*"|`[^`\s]*`|--?[a-z][\w-]*)"""
    r"|(?<!\S)(?=\S*[a-z])(?=\S*(?:[/_]|-\d))\S+"
)

_PARTS = {
    "NAME": (
        r"""(?:['"`\u2018\u201c]([^'"`\u2019\u201d]{1,200})['"`\u2019\u201d]"""
        r"""|([^\s'"`,;:()]{1,200}+(?:://[^\s'"`,;()]{1,200}+)?))"""
    ),
    "THING": (
        r"(?:table|relation|view|column|schema|database|function|sequence|index|extension|module|package|file"
        r"|directory|path|command|tool|bucket|key|parameter|setting|role|branch|script|target|option|flag"
        r"|resource|queue|topic|collection|repository|project)"
    ),
    "ABSENT": (
        r"(?:(?:was |is |could |can)?not (?:be )?found|does(?: not|n't) exist|is not installed|is missing)"
    ),
}
_SUBJECTS = (
    r"command not found: NAME",
    r"(?<!\S)NAME: (?:command )?not found",
    r"(?:no module named|satisfies the requirement|no matching distribution found for) NAME",
    r"(?:unrecognized name:|invalid identifier|has no column named|cannot query field|pathspec) NAME",
    r"(?<!\S)NAME is not (?:recognized as [^,]{0,40}|in this registry)",
    r"(?:not found|denied): table (\w[\w-]{0,60}:[\w.]{1,200})",
    r"column(?: reference)? NAME (?:in [a-z ]{1,20} )?is ambiguous",
    r"(?:cannot|can't|could not) (?:open|access|stat|read|remove|find)(?: THING)? (?!(?:an?|any) )NAME",
    r"(?:no such file or directory|permission denied)(?::|, \w+) (?=['\"/.~])NAME",
    r"(?<!\S)NAME: (?:no such file(?: or directory)?|permission denied|operation not permitted)",
    r"access denied for (?!user )NAME(?=,)",
    r"denied .{0,80}?\b(?:for|on|to) (?:materialized |foreign )?THING:? NAME",
    r"(?:unknown|undefined|unrecognized|no such|invalid|missing|no rule to make)(?: configuration)? "
    r"(?:arguments?|(?:object|column) name|THING)(?: --(?= ))?:? (?!or )NAME",
    r"(?<!\S)NAME is (?:a required \w+|not an? \w+ command)",
    r"\bTHING NAME(?:\([^)]{0,100}\))?(?: of relation \S+)? ABSENT",
    r"(?<!\S)(?=['\"`]|\S*[\d_/.])NAME ABSENT",
    r"(?:ABSENT|denied|forbidden)(?: at| for| to| on)?:? (?=['\"`]|\S*[\d_/.]\w)NAME",
    r"\b(?:THING ABSENT|no such \w+): NAME",
    r"(?:denied|permission|privilege|authori[sz]ed).{0,60}?(?<!\S)(?=['\"`])NAME",
)
_NO_SUBJECT = r"(?i)\W*|\w*error|it|the|was|is|or|connect|open|[45]\d\d|ENOENT|EACCES"


class Subject(NamedTuple):
    name: str
    # Where the line has said what it has to say about it.
    end: int


def kind_of_code(code: str) -> FailureKind | None:
    code = re.sub(r"(?i)^http[_ ]?", "", code.strip()[:80]).replace(" ", "_")
    return next((kind for kind, pattern in _CODES.items() if re.fullmatch(pattern, code, re.I)), None)


def kind_of_line(line: str, subject: str | None = None) -> FailureKind | None:
    if subject:
        line = re.sub(rf"(?<!\w){re.escape(subject)}(?!\w)", "it", line)
    coded = kind_of_code(code[1]) if (code := re.search(STATUS, line)) else None
    if re.fullmatch(r"\w+_\w+", line):
        # The whole message is a code, such as channel_not_found.
        coded = kind_of_code(line)
    if coded is FailureKind.TRANSIENT or re.search(_LOCK_FILE, line):
        return FailureKind.TRANSIENT
    plain = re.sub(_NAMES, "it", line)
    said = next((kind for kind, pattern in _PHRASES.items() if re.search(pattern, plain, re.I)), None)
    return said or coded or (FailureKind.INVALID if re.search(_MALFORMED, plain) else None)


def subject_of(line: str) -> Subject | None:
    for pattern in _subject_patterns():
        if found := pattern.search(line):
            name = found[1] or found[2].rstrip(".!")
            if not re.fullmatch(_NO_SUBJECT, name):
                return Subject(name, found.end())
    return None


@cache
def _subject_patterns() -> list[re.Pattern[str]]:
    """Compiled on the first failure, which keeps them out of a cold start."""
    return [
        re.compile(re.sub("|".join(_PARTS), lambda part: _PARTS[part[0]], text), re.I) for text in _SUBJECTS
    ]
