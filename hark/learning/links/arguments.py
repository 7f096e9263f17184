"""Whether a later call of a tool, or of another tool, does the job of one that failed."""

import re
from dataclasses import replace

from hark.domain.runs import Call, Failure, FailureKind
from hark.learning.blame import culprit
from hark.learning.calls import Activity, HttpCall, PlainCall, Reading
from hark.learning.calls.arguments import Leaf, is_name, spelling, vocabulary
from hark.learning.edits.arguments import is_content, without_own_values
from hark.learning.edits.pieces import likeness, pieces, stem, way_between
from hark.learning.links.link import Link, Match, correction, does_nothing, is_named, is_same_request
from hark.learning.parts import Facet, parts_of

_SEARCHES = vocabulary("list search glob grep ls stat info find")
_CLEAR_KINDS = (FailureKind.DENIED, FailureKind.MISSING)


def argument_link(failed: Reading, failure: Failure, later: Reading) -> Link | None:
    switched_on = (name for name, value in later.call.arguments.items() if value is True)
    if does_nothing(name for name in switched_on if not failed.call.arguments.get(name)):
        return None
    is_completed = (
        failure.kind is FailureKind.INVALID and later.call.arguments.keys() > failed.call.arguments.keys()
    )
    if _said(failed.call) == _said(later.call) and not is_completed:
        # Text that was written afresh may itself have been the cure.
        is_same = parts_of(failed)[0] == parts_of(later)[0] or failure.kind is FailureKind.MISSING
        return Link(failed.call) if is_same or failure.cause == "out_of_order" else None
    match = _match(failed, failure, later)
    requests = [each.request for each in (failed, later) if isinstance(each, HttpCall)]
    if not match or (len(requests) == 2 and not is_same_request(requests[0], failure, requests[1])):
        return None
    worked = without_own_values(failed.call, later.call)
    if any(
        worked.arguments.get(name) == f"<{name}>" and not is_content(name, value)
        for name, value in failed.call.arguments.items()
    ):
        # "Give another value" is no advice.
        return None
    wrong = (name for name, value in failed.call.arguments.items() if value == failure.subject)
    renamed = {
        name: worked.arguments[name]
        for name in wrong
        if worked.arguments.get(name) not in (None, failure.subject)
    }
    if renamed and failure.kind is FailureKind.MISSING:
        # Only the name was wrong.
        worked = replace(worked, arguments={**failed.call.arguments, **renamed})
    return Link(worked, way_between(_said(failed.call), _said(worked)), match is Match.SURE)


def _said(call: Call) -> str:
    return spelling({name: value for name, value in call.arguments.items() if not is_content(name, value)})


def _settings(reading: Reading) -> list[Leaf]:
    text = [Leaf((reading.text_name,), reading.text)] if reading.text_name else []
    return [*text, *(leaf for leaf in reading.leaves if not is_content(leaf.name, leaf.value))]


def _match(failed: Reading, failure: Failure, later: Reading) -> Match:
    old, new = _settings(failed), _settings(later)
    had, have = (pieces(*(str(leaf.value).lower() for leaf in each)) for each in (old, new))
    paths = {leaf.path for leaf in new}
    lost = [leaf for leaf in old if leaf.path in paths and not pieces(str(leaf.value).lower()) <= have]
    is_invalid = failure.kind is FailureKind.INVALID
    if len(lost) > 1 or (old and not have & had and not is_invalid and not lost):
        return Match.NONE
    if lost:
        wrong = str(lost[0].value)
        right = max(
            (str(leaf.value) for leaf in new if leaf.path == lost[0].path), key=lambda it: likeness(wrong, it)
        )
        if wrong == failure.subject and not is_invalid:
            return correction(wrong, right, failure)
        is_record = failure.kind in _CLEAR_KINDS and re.search(r"\d{3}", wrong) and not failed.text_name
        return Match.likely_if(is_invalid or len(old) > 1 or (likeness(wrong, right) > 0.6 and not is_record))
    brought = have - had - {"true", "false"}
    if failure.cause == "missing_path" and brought:
        return (
            Match.SURE
            if any(stem(str(leaf.value)) == stem(failure.subject or "") for leaf in new)
            else Match.NONE
        )
    before, after = (pieces(*(name for leaf in each for name in leaf.path)) for each in (old, new))
    return Match.sure_if(
        not brought or (is_named(failure, after - before) and not re.search(r"\d", "".join(brought)))
    )


def tool_link(failed: Reading, failure: Failure, later: Reading, *, is_next: bool) -> Link | None:
    """Looking at a thing does not do the job of changing it, nor the reverse; nor is a search a read."""
    is_opposite = {failed.activity, later.activity} == {Activity.LOOKS, Activity.WRITES}
    is_file = isinstance(failed, PlainCall) and bool(failed.paths) and failed.activity is Activity.WRITES
    if (
        is_opposite
        or is_file
        or _searches(later) > _searches(failed)
        or failure.kind is FailureKind.TRANSIENT
    ):
        return None
    aims, others = ({each.text, *(leaf.value for leaf in each.targets)} - {""} for each in (failed, later))
    is_note = not others and any(
        isinstance(leaf.value, str) and not is_name(leaf.value) for leaf in later.leaves
    )
    is_detour = is_next and failure.kind in _CLEAR_KINDS and not is_note and failure.cause != "missing_path"
    if not (aims & others or is_detour):
        return None
    worked = without_own_values(failed.call, later.call, any_text=not aims & others)
    blamed = culprit(parts_of(failed), failure)
    is_sure = bool(others) and others <= aims and (blamed is None or blamed.facet is Facet.TOOL)
    return Link(worked, way_between("", f"{worked.tool} {' '.join(worked.arguments)}"), is_sure)


def _searches(reading: Reading) -> bool:
    return isinstance(reading, PlainCall) and not _SEARCHES.isdisjoint(reading.verbs)
