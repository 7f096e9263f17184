"""The login has run out, or was never made. The call is right once somebody logs in."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="a login was needed",
    teaches=Teaches.CURES,
    local=True,
    patterns=(
        r"(?:token|session|credentials?|login|ticket|jwt)\b.{0,60}\bexpired|expired ?(?:token|session"
        r"|credential)",
        r"bad credentials|(?:must be|not) (?:logged|signed) in|not authenticated|authentication required",
        r"\b(?:log|sign) ?in again|re-?authenticat|\b(?:auth|sso|az|npm|docker) login\b|\(publickey",
        r"unable to locate credentials|could not read username",
    ),
    codes=r"401|.*(?:UNAUTHENTICATED|EXPIRED_?TOKEN|TOKEN_?EXPIRED).*",
    examples={
        "HTTP 401: Bad credentials": None,
        "git@example.com: Permission denied (publickey)": None,
        "The SSO session associated with this profile has expired": None,
    },
)
