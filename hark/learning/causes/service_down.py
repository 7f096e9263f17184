"""Nothing answers at the address. It may only need starting."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="a service was not running",
    teaches=Teaches.CURES,
    local=True,
    patterns=(
        r"connection ?(?:was )?(?:refused|issue|error|failed)|\bECONNREFUSED\b|fetch failed|actively refused",
        r"(?:unable to|failed to|could(?:n't| not)|can(?:'t|not)) (?:connect|reach)|no route to host",
        r"connection to (?:server |\S+ (?:\S+ )?was refused)(?!.*FATAL)|\bis (?:the [\w ]{1,30}|not) running",
    ),
    codes=r"08\w{3}|ECONN\w+|E\w+UNREACH|.*CONNECTION.*",
    examples={
        'connection to server at "localhost", port 5432 failed: Connection refused': None,
        "Cannot connect to the Docker daemon at unix:///var/run/docker.sock": None,
    },
)
