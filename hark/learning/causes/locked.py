"""Somebody else holds a lock."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="something else held a lock",
    teaches=Teaches.CURES,
    patterns=(
        r"deadlock|\bis locked\b|\block (?:wait|held|is held|timeout)|(?:get|obtain"
        r"|acquir\w+)(?: \w+){0,2} lock\b",
        r"could not serialize|restart transaction|(?:resource|server is|file) busy|\bEBUSY\b",
        r"used by another process|another \w+ process|unable to create \S+ file exists",
    ),
    codes=r"423|40001|40P01|55P03|1205|1213|.*(?:DEADLOCK|BUSY|(?<!B)LOCKED).*",
    examples={"database is locked": None, "fatal: Unable to create '/r/.git/index.lock': File exists": None},
)
