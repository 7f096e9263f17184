"""Whether a later statement asks what one that failed did."""

from hark.domain.runs import Failure, FailureKind
from hark.learning.blame import bare_name, culprit
from hark.learning.calls import SqlCall
from hark.learning.edits.pieces import likeness, way_between, way_of_renaming
from hark.learning.edits.sql import is_small_change, renames, wrong_name
from hark.learning.links.link import Link
from hark.learning.parts import parts_of


def statement_link(failed: SqlCall, failure: Failure, later: SqlCall) -> Link | None:
    old, new = failed.statement, later.statement
    if not old or not new or (old.verb != new.verb and not old.is_lookup) or new.is_lookup != old.is_lookup:
        return None
    if wrong_name(failed, failure) in parts_of(later) or _spelled(failed) == _spelled(later):
        return Link(failed.call)
    wrong = bare_name(culprit(parts_of(failed), failure))
    rights = [right for name, right in renames(old, new, wrong) if name == wrong != right.lower()]
    right = max(rights, key=lambda name: likeness(wrong, name), default="")
    is_peek = bool(old.columns) and not new.columns and not new.functions
    renamed = [right if token.text == wrong else token.text for token in old.tokens]
    is_alike = likeness(wrong, right) > 0.65
    if right and (old.content & new.content or is_alike or renamed == [token.text for token in new.tokens]):
        is_sure = (is_alike or failure.kind is FailureKind.MISSING) and not is_peek
        return Link(later.call, way_of_renaming(wrong, right), is_sure)
    if is_peek or not is_small_change(old, new):
        return None
    is_qualified = bool(wrong) and old.content <= new.content and len(new.content - old.content) == 1
    return Link(later.call, way_between(failed.text, later.text), new.content <= old.content or is_qualified)


def _spelled(reading: SqlCall) -> str:
    return "".join(reading.text.lower().split()).rstrip(";")
