"""A test imports the module that it is named for, which has yet to be written."""

import re

from hark.domain.runs import FailureKind
from hark.learning.calls import Reading
from hark.learning.causes._cause import Cause, Rank, Teaches


def _is_under_test(reading: Reading, module: str) -> bool:
    name = re.escape(re.split(r"[./]", re.sub(r"\.[jt]sx?$", "", module))[-1])
    is_own = "." in module or "/" in module
    return is_own and re.search(rf"\btest_{name}\b|\b{name}[._](?:test|spec)\b", reading.text) is not None


CAUSE = Cause(
    kind=FailureKind.UNKNOWN,
    rank=Rank.OWN_WORK,
    says="the code under test was not written yet",
    teaches=Teaches.NOTHING,
    patterns=(r"(?:no module named|cannot find module|failed to resolve import) NAME",),
    only_if=_is_under_test,
    examples={"ModuleNotFoundError: No module named 'shop.cart'": "shop.cart"},
)
