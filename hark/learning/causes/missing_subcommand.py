"""A program has no such subcommand, script or target here."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.SPECIFIC,
    says="there is no such subcommand, script or target",
    about=(Facet.ENTRY,),
    patterns=(
        r"(?:unknown|unrecognized|no such|invalid|missing) (?:sub)?(?:command|script|task|target):? NAME",
        r"(?:no rule to make target|script not found|no task(?: named)?|invalid choice:"
        r"|not contain recipe) NAME",
        r"(?:command|task|script) (?=['\"`])NAME ABSENT",
        r"(?<!\S)NAME is not an? \w+ command",
    ),
    examples={
        'npm error Missing script: "lint"': "lint",
        "make: *** No rule to make target 'test'": "test",
        "error: unrecognized subcommand 'bun'": "bun",
    },
)
