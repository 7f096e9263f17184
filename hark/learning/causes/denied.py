"""This user may not do that."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.DENIED,
    rank=Rank.DENIED,
    says="access was denied",
    about=(Facet.TABLE, Facet.TARGET, Facet.SCRIPT),
    patterns=(
        r"denied: table NAME",
        r"permission denied(?::|, \w+) (?=['\"/.~])NAME",
        r"access denied for (?!user )NAME(?=,)",
        r"denied .{0,80}?\b(?:for|on|to) (?:materialized |foreign )?(?:table|relation|view|column|schema"
        r"|database"
        r"|function|sequence|file|directory|path|bucket|parameter|role|branch|resource|repository"
        r"|project):? NAME",
        r"(?<!\S)NAME: (?:permission denied|operation not permitted)",
        r"(?:denied|forbidden)(?: at| for| to| on)?:? (?=['\"`]|\S*[\d_/.]\w)NAME",
        r"(?:denied|(?:no|not|n't) .{0,20}(?:permission|privilege"
        r"|authori[sz]ed)).{0,60}?(?<!\S)(?=['\"`])NAME",
        r"denied|forbidden|unauthori[sz]ed|not (?:authori[sz]ed|permitted)|permissionerror|read-only",
        r"insufficient.?(?:privilege|permission|scope)|must be (?:superuser|owner|a member)|\bE(?:ACCES"
        r"|PERM)\b",
        r"(?:not|n't) have (?:\w+ ){0,2}(?:permission|privilege|access)|authentication failed|not allowed to",
    ),
    codes=r"40[37]|42501|28000|28P01|104[45]|114[23]|1227|EACCES|EPERM|EROFS|exit 126"
    r"|.*(?:DENIED|FORBIDDEN|UNAUTHORI[SZ]ED|PERMISSION|PRIVILEGE|NOT_?ALLOWED).*",
    examples={
        "InsufficientPrivilege: permission denied for table payroll": "payroll",
        "cat: /etc/shadow: Permission denied": "/etc/shadow",
        "HTTP 403": None,
    },
)
