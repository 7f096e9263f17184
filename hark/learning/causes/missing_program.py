"""A program is not installed, or is not on the PATH."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.SPECIFIC,
    says="the program was not found",
    about=(Facet.PROGRAM,),
    local=True,
    general=True,
    missing="program",
    patterns=(
        r"command not found: NAME",
        r"(?<!\S)NAME: command not found",
        r"sh: (?:\d+: )?NAME: not found",
        r"(?<!\S)NAME is not recognized as [^,]{0,40}",
        r"^env: NAME: no such file",
        r"(?<!\S)NAME: executable file not found",
    ),
    codes=r"(?:exit )?127",
    examples={
        "zsh: command not found: pnpm": "pnpm",
        "sh: 1: tsc: not found": "tsc",
        "grep : The term 'grep' is not recognized as the name of a cmdlet": "grep",
    },
)
