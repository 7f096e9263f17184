"""The rules that turn steps into lessons: plain functions, with no database and no language model.

docs/lessons.md describes them.
"""

from hark.learning.calls import read_call
from hark.learning.describing import describe_call
from hark.learning.failures import is_refusal, read_failure
from hark.learning.identity import before_any_way_round
from hark.learning.keys import call_keys, recovery_keys, script_keys, step_keys
from hark.learning.outcomes import Status, StepReading, read_step
from hark.learning.safety import is_safe
from hark.learning.verdicts import choose_recovery, choose_warning, judge
from hark.learning.votes import derive

# Raise it whenever the same steps would give other claims or keys: stored memory is then derived again.
VERSION = 2

__all__ = [
    "VERSION",
    "Status",
    "StepReading",
    "before_any_way_round",
    "call_keys",
    "choose_recovery",
    "choose_warning",
    "derive",
    "describe_call",
    "is_refusal",
    "is_safe",
    "judge",
    "read_call",
    "read_failure",
    "read_step",
    "recovery_keys",
    "script_keys",
    "step_keys",
]
