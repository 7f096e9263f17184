"""The code at hand is not right yet: its tests fail, it does not compile, or a merge is half done."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.UNKNOWN,
    rank=Rank.OWN_WORK,
    says="tests or checks failed",
    teaches=Teaches.CURES,
    patterns=(
        r"(?<![\w.])[1-9]\d* (?:tests? )?(?:fail|failed|failing|failures?)(?:,| in |$| ?=| \(| \|)",
        r"\d+ problems? \(|^Found \d+ errors?\b|^\d+ issues?:|^AssertionError\b",
        r"(?-i:^(?:--- )?FAIL\b|^FAILED (?:\(|\S+::))|\btests? (?:finished|result: FAILED|failed)",
        r"\bTests run: .{1,40}(?:Failures|Errors): [1-9]|\bThere (?:are|were) (?:test failures"
        r"|failing tests)",
        r"\berror(?:\[E\d+\]| [TC]S\d+)|^error: could not compile|\bcannot find symbol",
        r"\.\w{1,5}:\d+(?::\d+)?: error:|\.go:\d+:\d+: (?!no required|missing|cannot find)",
        r"^CONFLICT \(|^Automatic merge failed|^error: could not apply",
    ),
    examples={
        "1 failed, 3 passed in 0.2s": None,
        "./a.go:3:2: undefined: foo": None,
        "Automatic merge failed": None,
    },
)
