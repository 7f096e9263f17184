"""The rules that turn steps into lessons: plain functions, with no database and no language model.

docs/lessons.md describes them.
"""

from typing import TYPE_CHECKING

from hark.domain.lazy import on_first_use
from hark.learning.calls import read_call
from hark.learning.choosing import choose_recovery, warnings_for
from hark.learning.describing import describe_call
from hark.learning.failures import describe_failure, is_refusal, read_failure
from hark.learning.keys import call_keys, recovery_keys, script_keys, step_keys
from hark.learning.outcomes import Status, StepReading, read_step

if TYPE_CHECKING:
    from hark.learning.judging import judge
    from hark.learning.votes import derive
else:
    __getattr__ = on_first_use(__name__, "judging", "votes")

# Raise it whenever the same steps would give other claims or keys: stored memory is then derived again.
VERSION = 6

__all__ = [
    "VERSION",
    "Status",
    "StepReading",
    "call_keys",
    "choose_recovery",
    "derive",
    "describe_call",
    "describe_failure",
    "is_refusal",
    "judge",
    "read_call",
    "read_failure",
    "read_step",
    "recovery_keys",
    "script_keys",
    "step_keys",
    "warnings_for",
]
