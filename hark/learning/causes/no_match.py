"""A search or a comparison answered no. For such programs, exit status 1 is an answer."""

from hark.domain.runs import FailureKind
from hark.learning.calls import Reading, ShellCall
from hark.learning.calls.arguments import vocabulary
from hark.learning.causes._cause import Cause, Rank, Teaches

_QUESTIONS = vocabulary("grep egrep fgrep rg ag diff cmp test [ which command type pgrep lsof xargs")


def _asks(reading: Reading, _: str) -> bool:
    last = reading.commands[-1:] if isinstance(reading, ShellCall) else ()
    return any(
        command.name in _QUESTIONS or command.entry in (("git", "grep"), ("git", "diff")) for command in last
    )


CAUSE = Cause(
    kind=FailureKind.UNKNOWN,
    rank=Rank.LAST,
    says="nothing matched",
    teaches=Teaches.NOTHING,
    patterns=(r"^(?!(?:\S*/)?(?:[ef]?grep|rg|ag|diff|xargs|fatal|\w*sh|\(eval\)):)",),
    only_if=_asks,
    examples={"": None},
)
