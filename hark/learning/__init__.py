"""The rules that turn steps into lessons: plain functions, with no database and no language model.

docs/lessons.md describes them.
"""

from hark.learning.describing import describe_call
from hark.learning.failures import is_refusal, read_failure
from hark.learning.identity import before_any_way_round
from hark.learning.keys import call_keys, recovery_keys, script_keys, step_keys
from hark.learning.safety import is_safe
from hark.learning.verdicts import choose_recovery, choose_warning, judge
from hark.learning.votes import derive

__all__ = [
    "before_any_way_round",
    "call_keys",
    "choose_recovery",
    "choose_warning",
    "derive",
    "describe_call",
    "is_refusal",
    "is_safe",
    "judge",
    "read_failure",
    "recovery_keys",
    "script_keys",
    "step_keys",
]
