"""A program needs an environment variable that is not set."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.OWN_WORK,
    says="a variable was not set",
    local=True,
    general=True,
    patterns=(
        r"environment variable(?: not found| not set| is missing)?:? (?=\W?(?-i:[A-Z][A-Z\d_]{2,})\b)NAME",
        r"(?<!\S)(?=\W?(?-i:[A-Z][A-Z\d_]{2,})\b)NAME(?: env\w*(?: var\w*)?)?:? "
        r"(?:(?:is )?not set|must be set|is unset|unbound variable)",
        r"^(?:E +)?KeyError: (?='(?-i:[A-Z]+_[A-Z\d_]+)')NAME",
    ),
    examples={
        "error: Environment variable not found: DATABASE_URL": "DATABASE_URL",
        "KeyError: 'APP_ENV'": "APP_ENV",
        "Makefile:4: *** STAGE is not set": "STAGE",
    },
)
