"""Whether a later call does the job of one that failed, and whether one run is enough to believe so."""

from hark.domain.runs import Failure
from hark.learning.calls import Reading, ShellCall, SqlCall
from hark.learning.links.arguments import argument_link, tool_link
from hark.learning.links.link import Link, is_named
from hark.learning.links.shell import script_link
from hark.learning.links.sql import statement_link

__all__ = ["Link", "is_named", "link_between"]


def link_between(failed: Reading, failure: Failure, later: Reading, *, is_next: bool) -> Link | None:
    if isinstance(failed, ShellCall):
        return script_link(failed, failure, later) if isinstance(later, ShellCall) else None
    if isinstance(later, ShellCall):
        return None
    if failed.call.tool != later.call.tool:
        return tool_link(failed, failure, later, is_next=is_next)
    if isinstance(failed, SqlCall) and isinstance(later, SqlCall) and failed.text != later.text:
        return statement_link(failed, failure, later)
    return argument_link(failed, failure, later)
