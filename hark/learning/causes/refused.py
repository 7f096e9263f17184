"""A person said no. The call did not run, and whatever works next may be a way round."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

_PEOPLE = r"(?:user|human|operator|reviewer|approver|admin\w*|owner|person)"

CAUSE = Cause(
    kind=FailureKind.DENIED,
    rank=Rank.NOT_RUN,
    says="a person refused it",
    teaches=Teaches.NOTHING,
    patterns=(
        rf"\b{_PEOPLE}(?: has| have)? (?:does(?:n.t| not) want|did(?:n.t| not) (?:approve|allow|confirm|want)"
        r"|rejected|declined|refused|cancell?ed|denied|said\W{1,3}no\b|aborted|interrupted"
        r"|(?:chose|decided|asked|said) not to|skipped|vetoed|disapproved|dismissed|blocked|stopped)",
        r"\b(?:rejected|declined|denied|refused|vetoed|cancell?ed) by (?:(?-i:[A-Z][a-z]+)\b|\S*@\w)",
        r"\b(?:rejected|declined|denied|refused|blocked|cancell?ed|interrupted|aborted|stopped|not approved) "
        rf"by (?:[\w'-]+ ){{0,3}}{_PEOPLE}\b(?! request)",
        r"\b(?:not|n't)(?: been)? approved\b|\btool (?:use|call) was (?:rejected|denied|declined|blocked)",
        r"requested permissions? to|haven.t granted|\bapproval (?:was |is )?(?:denied|rejected|declined)",
    ),
    examples={
        "The user doesn't want to proceed with this tool use": None,
        "Declined by Alice": None,
        "exec command rejected by user": None,
    },
)
