"""A program's own code raised an error, whatever words its message has."""

from hark.domain.runs import FailureKind
from hark.learning.calls import ShellCall
from hark.learning.causes._cause import Cause, Rank

CAUSE = Cause(
    kind=FailureKind.UNKNOWN,
    rank=Rank.OWN_WORK,
    says="the program crashed",
    patterns=(
        r"(?-i:^(?:E +)?(?:Syntax|Indentation|Name|Type|Value|Key|Index|Attribute|Reference"
        r"|Unicode\w+)Error\b"
        r"(?!: '[A-Z]+_[A-Z\d_]+'))",
    ),
    only_if=lambda reading, _: isinstance(reading, ShellCall),
    examples={"ValueError: user not found": None},
)
