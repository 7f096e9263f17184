"""Something else that the call names is not there: a record, a branch, a bucket, a package."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

_THING = (
    r"(?:schema|database|sequence|index|extension|module|package|command|bucket|key|parameter|setting|role"
    r"|branch|resource|queue|topic|collection|repository|project)"
)

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.GENERAL,
    says="it was not found",
    about=(Facet.TABLE, Facet.TARGET, Facet.ENTRY, Facet.PATH),
    patterns=(
        r"(?:satisfies the requirement|no matching distribution found for|pathspec|bad revision) NAME",
        r"ambiguous argument NAME: unknown revision",
        r"(?<!\S)NAME(?:: not found| is not in this registry| does not appear to be)",
        rf"(?:unknown|undefined|unrecognized|no such)(?: configuration)? {_THING}:? (?!or )NAME",
        rf"\b{_THING} NAME ABSENT",
        r"(?<!\S)(?=['\"`]|\S*[\d_/.])NAME ABSENT",
        r"ABSENT(?: at| for| to| on)?:? (?=['\"`]|\S*[\d_/.]\w)NAME",
        rf"\b(?:{_THING} ABSENT|no such \w+): NAME",
        r"not ?found|(?:not|n't) exist|no such|not installed|is missing|not be found|\bno \w+ could be found",
        r"(?:cannot|can't|could not|couldn't|unable to) (?:find|locate)",
    ),
    codes=r"404|410|42704|3D000|3F000|1049|MISSING|.*(?:NOT_?FOUND|NO_?SUCH|UNDEFINED|NOT_?EXIST).*",
    examples={
        "bucket logs-a not found": "logs-a",
        "fatal: bad revision 'main'": "main",
        "404 Not Found": None,
    },
)
