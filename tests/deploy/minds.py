"""What the stand-in models say."""

import re

from tests.models.loopback.common import Say

NOVA, TITAN = "us.amazon.nova-micro-v1:0", "amazon.titan-embed-text-v2:0"
FIRST_GEMINI, SECOND_GEMINI = "gemini-3.5-flash-lite", "gemini-3.1-flash-lite"
_DIAGNOSIS = [("check_settings", {}), ("list_statements", {}), ("describe_table", {"table": "orders"})]


def competent(shown):
    """Makes each call of its plan that it is offered, then answers."""
    if "tick" in shown.tools:
        count = int(re.search(r"Count to (\d+)", shown.heard[0])[1])
        plan, summary = [("tick", {"number": n}) for n in range(1, count + 1)], f"`counted` reached {count}."
    else:
        plan, summary = [call for call in _DIAGNOSIS if call[0] in shown.tools], "`orders` lacks an index."
    if shown.turn < len(plan):
        return Say([plan[shown.turn]])
    return Say([("answer", {"summary": summary, "findings": [{"kind": "found", "steps": [len(plan)]}]})])


def all_working():
    embedders = dict.fromkeys((TITAN, "gemini-embedding-2"), lambda _: None)
    return dict.fromkeys((NOVA, FIRST_GEMINI, SECOND_GEMINI), competent) | embedders
