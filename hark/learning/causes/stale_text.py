"""An editor did not find the text to replace. The cure is other text, which suits no other call."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.INVALID,
    rank=Rank.OWN_WORK,
    says="the text to replace was not there",
    teaches=Teaches.NOTHING,
    patterns=(
        r"string (?:to replace )?not found|no replacement was performed|no changes to make"
        r"|matches of the string",
        r"could not find (?:the string|old_?string)|failed to find (?:expected lines|context)",
    ),
    examples={"String to replace not found in file": None},
)
