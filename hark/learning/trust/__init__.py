"""Trust by form: why a piece of advice is held until a person approves it, or None.

Advice passes only in a form that is known to be harmless. docs/safety.md describes the forms.
"""

from hark.learning.trust.context import Context
from hark.learning.trust.credentials import before_any_way_round, changes_identity, may_be_refusal
from hark.learning.trust.effects import Hold
from hark.learning.trust.facts import why_sentence_held
from hark.learning.trust.recipes import why_call_held, why_commands_held
from hark.learning.trust.recoveries import why_recovery_held

__all__ = [
    "Context",
    "Hold",
    "before_any_way_round",
    "changes_identity",
    "may_be_refusal",
    "why_call_held",
    "why_commands_held",
    "why_recovery_held",
    "why_sentence_held",
]
