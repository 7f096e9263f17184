"""A program found no project in the folder where it was run."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.DENIED,
    says="it was run in the wrong folder",
    general=True,
    patterns=(
        r"not a git repository|no makefile found|no configuration file provided|not contain main module",
        r"go\.mod file not found|there is no POM|in (?:the )?current directory or any parent"
        r"|or any parent director",
        r"could(?: not|n't) (?:find|read|locate) (?:an? )?\W?(?:package\.json|Gemfile|pyproject\.toml)",
    ),
    examples={"fatal: not a git repository (or any of the parent directories): .git": None},
)
