"""The rules that turn steps into lessons: plain functions, with no database and no language model.

docs/lessons.md describes them.
"""

from hark.memory.rules.describing import describe_call
from hark.memory.rules.failures import is_refusal, read_failure
from hark.memory.rules.identity import before_any_way_round
from hark.memory.rules.keys import call_keys, recovery_keys, script_keys, step_keys
from hark.memory.rules.safety import is_safe
from hark.memory.rules.verdicts import choose_recovery, choose_warning, judge
from hark.memory.rules.votes import derive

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
